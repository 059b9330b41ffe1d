#pragma once

#include "pkg/planner/selection.h"
#include "pkg/planner/whereabouts.h"

namespace ebbway::planner {

// When the nodes of gangs go. A member that lands on a node still to come restarts its gang again,
// so last is usually best.
enum class GangTurn : uint8_t { Last, First };

struct WaveRules {
  SelectionLimits limits;
  bool as_scheduled = true;
  // Whether any candidate holds a member of one.
  bool has_gangs = true;
  GangTurn gang_turn = GangTurn::Last;
};

struct NextWave {
  Selection selection;
  // Services that it cannot help setting up for an outage, by the nodes that their pods leave.
  size_t gatherings = 0;
  std::vector<const Workload*> restarted_gangs;
};

// Chooses a wave among the candidates, earlier ones for preference, and drains it in the
// simulation. It has no nodes if none can go.
NextWave drainNextWave(Simulation& simulation, const PodRules& rules,
                       const Whereabouts& whereabouts, std::span<const NodeId> candidates,
                       const WaveRules& how);

}  // namespace ebbway::planner
