#pragma once

#include <span>

#include "pkg/executor/mark.h"
#include "pkg/executor/request.h"

// What a run finds when it starts, and the plan that it goes by.
namespace ebbway::executor {

// The nodes that a run starts with, as they were when its plan was shown. None if it resumes.
struct Start {
  std::vector<NodePtr> nodes;
  // Blocked nodes were left out.
  bool partial = false;

  // Those that the plan can drain.
  static Start of(const planner::Plan& plan, const Snapshot& snapshot, const DrainRequest& request);
};

// A drain whose first wave has started, so that its nodes are fixed.
struct Unfinished {
  size_t nodes = 0;
  std::vector<Symbol> left_to_drain;
};

std::optional<Unfinished> unfinishedIn(const Marks& marks);
// The name of an unfinished drain other than this one.
std::optional<std::string> otherRunIn(const Marks& marks, std::string_view run);

// A run that was cut off early may have told autoscalers to keep nodes, which a shrink would heed.
Snapshot withoutOurHolds(Snapshot snapshot, const Marks& marks);

bool anyWorkerIsUpgraded(const Marks& marks, const Snapshot& snapshot);
std::vector<Symbol> cordonedByOthers(const Snapshot& snapshot, const Marks& marks);

// Which nodes a shrink frees is settled at the start, and from then on it is a plain drain.
planner::DrainStyle waveStyleOf(const DrainRequest& request);

bool isForbidden(const planner::Warning& warning, const DrainRequest& request);

// What --strict forbids counts as a blocker, and with --scale-up a mere lack of room does not.
planner::Plan planDrain(planner::DrainStyle style, const Snapshot& snapshot, const Marks& marks,
                        std::span<const Symbol> nodes, const DrainRequest& request,
                        planner::PlanOptions options);

}  // namespace ebbway::executor
