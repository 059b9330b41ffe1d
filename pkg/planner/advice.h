#pragma once

#include "pkg/planner/plan.h"

// The words of a blocker: what is wrong, whether waiting helps, and what to change.
namespace ebbway::planner {

// The object that people edit to change the pod, such as "Deployment shop/web".
std::string workloadOf(const Pod& pod, const Snapshot& snapshot);

// `context.budgets` is set.
Blocker adviseOnRule(const Verdict& verdict, const Pod& pod, const DrainContext& context,
                     const PlanOptions& options);

bool isLackOfRoom(ReasonCode code);

// What to change when this is why a pod fits nowhere.
std::string_view fixForMisfit(ReasonCode code);

}  // namespace ebbway::planner
