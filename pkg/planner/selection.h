#pragma once

#include <limits>

#include "pkg/planner/evacuation.h"

namespace ebbway::planner {

struct SelectionLimits {
  size_t most_nodes = std::numeric_limits<size_t>::max();
  // The nodes may keep no more pods down than a budget allows, nor take more of a workload that
  // has none than a wave may.
  bool within_budgets = false;
  Choice choice = Choice::Emptiest;
  // For improving on the first set that works.
  Work effort = 0;
};

struct Selection {
  std::vector<NodeId> nodes;
  Evacuation evacuation;

  // Drains the nodes in the simulation, with the scheduler's own choices unless they strand a pod.
  void carryOut(Simulation& simulation, const PodRules& rules, bool as_scheduled = true);
};

// As many of the candidates as can be drained together, earlier ones for preference. Leaves the
// simulation as it is.
Selection selectMost(Simulation& simulation, const PodRules& rules,
                     std::span<const NodeId> candidates, const SelectionLimits& limits);

// The first candidates that fill a wave, if the totals allow as many. Nothing shows that their pods
// fit.
std::vector<NodeId> firstFullWave(Simulation& simulation, const PodRules& rules,
                                  std::span<const NodeId> candidates,
                                  const SelectionLimits& limits);

// What draining a node takes from the cluster.
struct Demand {
  // Its own free room, and the room that its pods need elsewhere.
  Capacity capacity;
  // What is down at once, and the budgets under which pods only take turns.
  BudgetLedger evictions;
  BudgetLedger queued;

  static Demand of(const Simulation& simulation, const PodRules& rules, NodeId id);
};

}  // namespace ebbway::planner
