#pragma once

#include <variant>

#include "pkg/planner/pod_rules.h"

namespace ebbway::planner {

// Adds what evicting the node's pods, and in an upgrade taking the node down, does to quorums,
// Services and the budgets of pods that stay. `pods` are the node's, in a fixed order.
void judgeFloors(const NodeInfo& node, std::span<const Pod* const> pods, const PodRules& rules,
                 NodePlan& plan);

// What follows from a loss that its floor does not hold against: a blocker, or the warning Outage.
std::variant<Blocker, Warning> consequenceOf(const Loss& loss, const Snapshot& snapshot);

}  // namespace ebbway::planner
