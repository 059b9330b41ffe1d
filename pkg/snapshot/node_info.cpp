#include "pkg/snapshot/node_info.h"

namespace ebbway {

void NodeInfo::setNode(NodePtr node) {
  node_ = std::move(node);
  remover_ = node_->remover;
  per_cpu_ = 1 / static_cast<double>(std::max<MilliCpu>(node_->allocatable.cpu, 1));
  per_byte_ = 1 / static_cast<double>(std::max<Bytes>(node_->allocatable.memory, 1));
}

void NodeInfo::count(const Pod& pod, int change) {
  scored_cpu_ += change * static_cast<double>(pod.scoredCpu());
  scored_memory_ += change * static_cast<double>(pod.scoredMemory());
  if (&pod.held() != &pod.spec->requests) {
    disputed_cpu_ += change * static_cast<double>(pod.spec->disputed_cpu);
    disputed_memory_ += change * static_cast<double>(pod.spec->disputed_memory);
  }
  pinned_pods_ += wouldBePinnedBy(pod) ? change : 0;
  pod_stamps_ += static_cast<size_t>(change) * stampOf(pod);
  if (pod.terminating() || pod.ownedBy(Kind::DaemonSet) || pod.isMirror()) {
    return;
  }
  own_pods_ += change;
  if (pod.created_at) {
    dated_pods_ += change;
    birth_seconds_ += change * ((*pod.created_at).time_since_epoch() / std::chrono::seconds{1});
  }
}

void NodeInfo::add(PodPtr pod) {
  requested_ += pod->held();
  count(*pod, 1);
  pods_.edit().push_back(std::move(pod));
}

void NodeInfo::remove(const Pod& pod) {
  std::vector<PodPtr>& pods = pods_.edit();
  const auto position = std::ranges::find(pods, &pod, &PodPtr::get);
  const PodPtr keep_alive = std::move(*position);
  pods.erase(position);

  // Sums this large have saturated or been rounded, so subtracting would not undo them.
  constexpr double kExactLimit = 9e15;
  if (requested_.saturated() || std::max(scored_cpu_, scored_memory_) > kExactLimit) {
    NodeInfo recounted;
    recounted.setNode(node_);
    for (const PodPtr& remaining : pods) {
      recounted.add(remaining);
    }
    *this = std::move(recounted);
    return;
  }
  requested_ -= pod.held();
  count(pod, -1);
}

}  // namespace ebbway
