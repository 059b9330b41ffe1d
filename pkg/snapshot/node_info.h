#pragma once

#include <algorithm>
#include <span>
#include <vector>

#include "pkg/api/pod.h"
#include "pkg/base/cow.h"

namespace ebbway {

// A node with the pods that hold room on it, and their running totals.
class NodeInfo {
 public:
  const Node& node() const { return *node_; }
  const NodePtr& nodePtr() const { return node_; }
  const Symbol& name() const { return node_->name(); }
  // Bound and assumed pods, terminating ones included and finished ones not.
  std::span<const PodPtr> pods() const {
    return pods_.get() ? *pods_.get() : std::span<const PodPtr>{};
  }
  const Resources& requested() const { return requested_; }
  // The part of that which only some versions of kube-scheduler count.
  double disputedCpu() const { return disputed_cpu_; }
  double disputedMemory() const { return disputed_memory_; }
  // Changes with the node or any of its pods.
  size_t fingerprint() const { return stampOf(*node_) + pod_stamps_; }
  int pinnedPods() const { return pinned_pods_; }
  bool pinned() const { return pinned_pods_ > 0; }
  bool wouldBePinnedBy(const Pod& pod) const { return pod.pins(remover_); }
  // It runs more than the pods that every node has.
  bool inUse() const { return own_pods_ > 0; }
  // When those pods were created, on average.
  std::optional<double> meanBirthSeconds() const {
    return dated_pods_ > 0 ? std::optional{static_cast<double>(birth_seconds_) / dated_pods_}
                           : std::nullopt;
  }

  // Sums of Pod::scoredCpu and Pod::scoredMemory, as shares of what is allocatable.
  double cpuShareWith(MilliCpu extra) const {
    return (scored_cpu_ + static_cast<double>(extra)) * per_cpu_;
  }
  double memoryShareWith(Bytes extra) const {
    return (scored_memory_ + static_cast<double>(extra)) * per_byte_;
  }
  // The larger of the requested shares of CPU and memory, as the autoscaler measures use.
  double utilization() const {
    return std::max(static_cast<double>(requested_.cpu) * per_cpu_,
                    static_cast<double>(requested_.memory) * per_byte_);
  }

  // While there are pods, the remover must stay the same.
  void setNode(NodePtr node);
  void add(PodPtr pod);
  // The pod must be on this node.
  void remove(const Pod& pod);

 private:
  static size_t stampOf(const Object& object) {
    return combineHashes(std::hash<const Object*>{}(&object), object.version);
  }
  void count(const Pod& pod, int change);

  NodePtr node_;
  Resources requested_;
  double scored_cpu_ = 0;
  double scored_memory_ = 0;
  double per_cpu_ = 0;
  double per_byte_ = 0;
  // A copy of the node's, which saves scoring a cache miss.
  RuleSet remover_ = RuleSet::Autoscaler;
  int pinned_pods_ = 0;
  int own_pods_ = 0;
  int dated_pods_ = 0;
  int64_t birth_seconds_ = 0;
  size_t pod_stamps_ = 0;
  // Shared, so that copying every node of a cluster touches none of its pods.
  Cow<std::vector<PodPtr>> pods_;
  double disputed_cpu_ = 0;
  double disputed_memory_ = 0;
};

}  // namespace ebbway
