#pragma once

#include <absl/container/flat_hash_map.h>

#include <span>

#include "pkg/drain/chain.h"
#include "pkg/planner/plan.h"

namespace ebbway::planner {

// What a drain does to a pod, once nothing blocks it.
enum class Fate : uint8_t {
  // DaemonSet and mirror pods.
  Stays,
  // It leaves, and no replacement needs a place.
  Goes,
  Moves,
};

// How the nodes of a plan share disruption budgets.
enum class Pace : uint8_t {
  Alone,
  // Budgets have time to recover between nodes.
  InTurn,
  AtOnce,
};

// The taint that keeps pods off a node while it is drained.
const Symbol& drainTaint(RuleSet rules);

// One of the two rule sets: all that can be said about a drain without placing pods.
// The arguments must outlive this object.
class PodRules {
 public:
  PodRules(const Snapshot& snapshot, const PlanOptions& options);

  RuleSet ruleSet() const { return options_.rules; }
  Fate fateOf(const Pod& pod) const;
  // The pod that will need a place. It names a node if its controller's template does.
  Pod replacementOf(const Pod& pod) const;
  // The budget that evicting the pod draws on, or null.
  const PodDisruptionBudget* budgetDrawnBy(const Pod& pod) const;
  // For the replacement from an earlier wave of a pod that could go only because it was not Ready.
  std::optional<Blocker> blockerOnceReplaced(const Pod& pod) const;

  // With `for_good`, annotations that forbid removing a node count under either rule set.
  std::vector<NodePlan> judge(std::span<const Symbol> nodes, Pace pace,
                              bool for_good = false) const;

 private:
  bool isOrphanedDaemonSetPod(const Pod& pod) const;
  std::vector<Verdict> kubectlBlocks(const Pod& pod) const;
  Verdict evictionApiVerdict(const Pod& pod, const RemainingBudgets& budgets) const;
  void judgePod(const Pod& pod, RemainingBudgets& budgets, NodePlan& plan) const;
  void warnAbout(const Pod& pod, Fate fate, NodePlan& plan) const;

  const Snapshot& snapshot_;
  const PlanOptions& options_;
  DrainChain chain_;
  // By node. They hold no room, but kubectl waits for their finalizers too.
  absl::flat_hash_map<Symbol, std::vector<const Pod*>> finished_;
};

}  // namespace ebbway::planner
