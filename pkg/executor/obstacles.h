#pragma once

#include <absl/container/flat_hash_map.h>

#include "pkg/executor/turns.h"

namespace ebbway::executor {

// Whether a drain waits for the pod to end, rather than do the harm that the warning tells of.
bool isWaitedOut(const planner::Warning& warning, const planner::DryRunAnswers& dry_runs,
                 const Pod& pod);

// Whether --strict refuses the harm. Waiting and steering avert the others.
bool isForbidden(const planner::Warning& warning, const DrainRequest& request);

// What the plan's rules say just now of the pods on the drained nodes.
struct Obstacles {
  // The step gets the waits that are about whole nodes.
  Obstacles(std::span<const Leavers> nodes, const DrainRequest& request, const Look& look);

  absl::flat_hash_map<ObjectKey, Wait> waits;
  // The harm that evicting a pod does.
  absl::flat_hash_map<ObjectKey, std::string> cautions;

 private:
  void noteHarm(const Leavers& leavers, const planner::Warning& warning,
                const DrainRequest& request, const Look& look);
};

}  // namespace ebbway::executor
