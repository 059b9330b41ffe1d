#pragma once

#include "pkg/executor/mark.h"
#include "pkg/executor/request.h"
#include "pkg/planner/pod_rules.h"

namespace ebbway::executor {

struct WaveChoice {
  std::vector<Symbol> nodes;
  // Where the plan sends their pods.
  std::vector<Symbol> destinations;
  // Why there is no wave.
  std::optional<Wait> obstacle;
};

// Plans afresh for the nodes that are left, which are not none, and takes the first wave.
WaveChoice chooseWave(std::vector<Symbol> left, size_t most_nodes, const Marks& marks,
                      const planner::PodRules& rules, const DrainRequest& request);

}  // namespace ebbway::executor
