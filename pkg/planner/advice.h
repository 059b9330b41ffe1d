#pragma once

#include "pkg/drain/release.h"
#include "pkg/planner/plan.h"
#include "pkg/workloads/serving.h"

// The words of a blocker: what is wrong, whether waiting helps, and what to change.
namespace ebbway::planner {

// `context.budgets` is set. `run_by` is null unless a known operator runs the pod.
Blocker adviseOnRule(const Verdict& verdict, const Pod& pod, const DrainContext& context,
                     RuleSet rules, const OperatorRow* run_by);

// `edit`, unless an operator owns the budget and would undo it.
std::string fixForBudget(const PodDisruptionBudget& budget, const OperatorRow* run_by,
                         std::string_view edit);

Blocker adviseOnRelease(const Pod& pod, const Release& release, const Snapshot& snapshot);

}  // namespace ebbway::planner
