#pragma once

#include "pkg/planner/evacuation.h"

namespace ebbway::planner {

using Wave = std::vector<NodeId>;

inline constexpr Work kRehearsalEffort = 5'000'000;

struct Risk {
  ObjectKey pod;
  NodeId from;
};

// Drains the waves again and again as kube-scheduler might, which takes pods as they come and never
// looks ahead. Returns the first pod that this strands. Leaves the simulation as it is.
std::optional<Risk> findRisk(Simulation& simulation, const PodRules& rules,
                             std::span<const Wave> waves, Work effort = kRehearsalEffort);

}  // namespace ebbway::planner
