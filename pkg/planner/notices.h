#pragma once

#include <absl/container/flat_hash_map.h>

#include "pkg/planner/pod_rules.h"

namespace ebbway::planner {

// The warnings that depend on one pod, and not on what else a plan drains.
class Notices {
 public:
  // `rules` must outlive this object.
  explicit Notices(const PodRules& rules) : rules_(rules) {}

  // `blocked` says that a rule stops the pod's eviction.
  void about(const Pod& pod, const Node& node, const Exit& exit, bool blocked, NodePlan& plan);
  // They hold no room, but kubectl waits for their finalizers too.
  void aboutFinishedPods(NodePlan& plan) const;

 private:
  void aboutEviction(const Pod& pod, bool blocked, NodePlan& plan);
  void aboutReplacement(const Pod& pod, const Node& node, NodePlan& plan) const;
  void aboutStartingFirst(const Pod& pod, const Exit& exit, NodePlan& plan) const;
  void aboutPlatform(const Pod& pod, const Node& node, const Exit& exit, NodePlan& plan);
  const std::vector<Symbol>& strangeWebhooksIn(const Symbol& ns);

  const PodRules& rules_;
  // By namespace.
  absl::flat_hash_map<Symbol, std::vector<Symbol>> strange_webhooks_;
  // By label and workload: a value of the label that its pods may meet and have not run on.
  absl::flat_hash_map<std::pair<Symbol, const Workload*>, Symbol> untried_;
};

}  // namespace ebbway::planner
