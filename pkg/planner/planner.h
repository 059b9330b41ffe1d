#pragma once

#include <span>

#include "pkg/planner/plan.h"

// Simulates drains. The nodes must be in the snapshot, and each named once. Searches are bounded by
// counted work, not by time, so the same question always gets the same answer.
namespace ebbway::planner {

// Each node on its own, with the rest of the cluster as it is. Tightness is not looked at.
Plan planEach(const Snapshot& snapshot, std::span<const Symbol> nodes, const PlanOptions& options);

// All the nodes at once. One that is blocked stays cordoned and keeps its pods.
Plan planTogether(const Snapshot& snapshot, std::span<const Symbol> nodes,
                  const PlanOptions& options);

// As few waves as can be found that take no service down. After their wave nodes return,
// uncordoned, or are replaced.
Plan planRolling(const Snapshot& snapshot, std::span<const Symbol> nodes,
                 const PlanOptions& options);

// As many of the nodes as can go together for good. Only those count as drainable.
Plan planShrink(const Snapshot& snapshot, std::span<const Symbol> nodes,
                const PlanOptions& options);

// Whichever of those four the style names.
Plan planAs(DrainStyle style, const Snapshot& snapshot, std::span<const Symbol> nodes,
            const PlanOptions& options);

}  // namespace ebbway::planner
