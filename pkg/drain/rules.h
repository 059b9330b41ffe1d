#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "pkg/drain/budgets.h"
#include "pkg/drain/verdict.h"

namespace ebbway {

// A rule from the config. A pod must meet all of the conditions that are set.
struct UserRule {
  enum class Action : uint8_t { Block, Allow };

  Symbol name;
  Action action = Action::Block;
  std::vector<Symbol> namespaces;
  LabelSelector labels;
  LabelSelector annotations;
};

// The switches keep the names and defaults of cluster-autoscaler's flags.
struct DrainOptions {
  bool skip_nodes_with_system_pods = true;
  bool skip_nodes_with_local_storage = true;
  bool skip_nodes_with_custom_controller_pods = true;
  int64_t min_replica_count = 0;
  // After this age a kube-system pod stops blocking. Absent: never.
  std::optional<Duration> system_pod_timeout = std::chrono::hours{1};
  // Pods of lower priority are disregarded.
  int64_t expendable_priority_cutoff = -10;
  std::vector<UserRule> rules;
};

struct DrainContext {
  const Snapshot& snapshot;
  Time now;
  // Null asks for lasting reasons only, which leaves out spent budgets and unseen controllers.
  const RemainingBudgets* budgets = nullptr;
};

struct DrainRule {
  Symbol name;
  std::function<Verdict(const Pod&, const DrainContext&)> evaluate;
};

// cluster-autoscaler's rules with ours and the user's, in order of precedence.
std::vector<DrainRule> standardRules(const DrainOptions& options);

// Such a pod is recreated on its own node, so it needs no destination.
bool isDaemonSetPod(const Pod& pod);

// When Karpenter's do-not-disrupt stops protecting the pod: Time::max() for never, and empty if it
// protects nothing.
std::optional<Time> doNotDisruptEnd(const Pod& pod);

}  // namespace ebbway
