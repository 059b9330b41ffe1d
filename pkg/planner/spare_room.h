#pragma once

#include "pkg/planner/rehearsal.h"

namespace ebbway::planner {

// Whether every pod is sure to find a place, in whatever order the pods come and wherever each is
// put. Most drains have that much room, and proving it costs about as much as one rehearsal. False
// proves nothing. Leaves the simulation as it is.
bool hasRoomToSpare(Simulation& simulation, const PodRules& rules, std::span<const Wave> waves,
                    Work effort = kRehearsalEffort);

}  // namespace ebbway::planner
