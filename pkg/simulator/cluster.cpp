#include "pkg/simulator/cluster.h"

#include <algorithm>

namespace ebbway::simulator {

size_t sampleSize(size_t nodes, size_t percentage) {
  constexpr size_t kFewestNodes = 100;
  if (percentage == 0) {
    percentage = 50 - std::min<size_t>(nodes / 125, 45);
  }
  return std::min(nodes, std::max(nodes * percentage / 100, kFewestNodes));
}

void SimulatedCluster::addNode(const NodePtr& node) {
  mustSucceed(snapshot_.addNode(node));
  nodes_.push_back(snapshot_.node(node->name()));
  free_gpus_.emplace_back().whole = node->allocatable.other(kNvidiaGpu);
}

bool SimulatedCluster::place(const Pod& pod) {
  // GPUs are checked here, because Kubernetes cannot count shares of one.
  static const PredicateSet predicates{
      PredicateSet{}.with("NodeAffinity").with("NodeResourcesFit").enabled, {kNvidiaGpu}};
  const PodFit fit{snapshot_, pod, predicates};
  const DeviceRequest request = DeviceRequest::of(pod, kNvidiaGpu);

  const size_t wanted = sampleSize(nodes_.size(), percentage_to_score_);
  std::vector<const NodeInfo*> sample;
  std::vector<const FreeDevices*> sample_gpus;
  sample.reserve(wanted);
  sample_gpus.reserve(wanted);
  size_t index = next_node_;
  for (size_t left = nodes_.size(); left > 0 && sample.size() < wanted; --left, ++index) {
    index = index < nodes_.size() ? index : 0;
    if (free_gpus_[index].holds(request) && fit.fits(*nodes_[index])) {
      sample.push_back(nodes_[index]);
      sample_gpus.push_back(&free_gpus_[index]);
    }
  }
  next_node_ = index;
  if (sample.empty()) {
    return false;
  }

  const Choice choice = (*placer_)({snapshot_, pod, sample, *random_, sample_gpus});
  const size_t chosen = sample_gpus[choice.node] - free_gpus_.data();
  FreeDevices& free = free_gpus_[chosen];
  free.take(request, choice.part.value_or(free.tightestPart(request)));
  const Symbol name = nodes_[chosen]->name();
  mustSucceed(snapshot_.addPod(pod, name));
  nodes_[chosen] = snapshot_.node(name);
  return true;
}

void SimulatedCluster::removePod(const ObjectKey& key) {
  const Symbol name = snapshot_.find<Pod>(key)->node_name;
  const auto node = std::ranges::find(nodes_, snapshot_.node(name));
  mustSucceed(snapshot_.removePod(key));
  *node = snapshot_.node(name);
}

bool SimulatedCluster::drain(size_t node) {
  SimulatedCluster trial = *this;
  mustSucceed(trial.snapshot_.removeNode(nodes_[node]->name()));
  trial.nodes_.erase(trial.nodes_.begin() + static_cast<ptrdiff_t>(node));
  trial.free_gpus_.erase(trial.free_gpus_.begin() + static_cast<ptrdiff_t>(node));
  if (!std::ranges::all_of(nodes_[node]->pods(),
                           [&](const PodPtr& pod) { return trial.place(replacementFor(*pod)); })) {
    return false;
  }
  *this = std::move(trial);
  return true;
}

}  // namespace ebbway::simulator
