#include "pkg/snapshot/node_info.h"

namespace ebbway {

void NodeInfo::setNode(NodePtr node) {
  node_ = std::move(node);
  per_cpu_ = 1 / static_cast<double>(std::max<MilliCpu>(node_->allocatable.cpu, 1));
  per_byte_ = 1 / static_cast<double>(std::max<Bytes>(node_->allocatable.memory, 1));
}

void NodeInfo::count(const Pod& pod) {
  requested_ += pod.held();
  scored_cpu_ += static_cast<double>(pod.scoredCpu());
  scored_memory_ += static_cast<double>(pod.scoredMemory());
  pinned_pods_ += pod.pinned ? 1 : 0;
}

void NodeInfo::add(PodPtr pod) {
  count(*pod);
  pods_.push_back(std::move(pod));
}

void NodeInfo::remove(const Pod& pod) {
  const auto position = std::ranges::find(pods_, &pod, &PodPtr::get);
  const PodPtr keep_alive = std::move(*position);
  pods_.erase(position);

  // Sums this large have saturated or been rounded, so subtracting would not undo them.
  constexpr double kExactLimit = 9e15;
  if (requested_.saturated() || std::max(scored_cpu_, scored_memory_) > kExactLimit) {
    requested_ = {};
    scored_cpu_ = scored_memory_ = pinned_pods_ = 0;
    for (const PodPtr& remaining : pods_) {
      count(*remaining);
    }
    return;
  }
  requested_ -= pod.held();
  scored_cpu_ -= static_cast<double>(pod.scoredCpu());
  scored_memory_ -= static_cast<double>(pod.scoredMemory());
  pinned_pods_ -= pod.pinned ? 1 : 0;
}

}  // namespace ebbway
