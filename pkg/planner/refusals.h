#pragma once

#include <absl/container/flat_hash_set.h>

#include "pkg/planner/pod_rules.h"

namespace ebbway::planner {

// Blocks each of a node's pods whose replacement would not be made, or not be let in. `together`
// are the nodes that are drained in the same step.
void judgeReplacements(std::span<const Pod* const> pods, const PodRules& rules,
                       const absl::flat_hash_set<Symbol>& together, Quotas::Growth& growth,
                       NodePlan& plan);

}  // namespace ebbway::planner
