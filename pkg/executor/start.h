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

  // Those that the plan can drain or, with a deadline, that are not another drain's.
  static Start of(const planner::Plan& plan, const Snapshot& snapshot, const DrainRequest& request);
};

// A drain whose first wave has started, so that its nodes are fixed.
struct Unfinished {
  size_t nodes = 0;
  std::vector<Symbol> left_to_drain;
};

Marks marksOf(std::string_view run, const Marks& all);
// Of one run's marks.
std::optional<Unfinished> unfinishedIn(const Marks& marks);
// Whose the node is, if it is not to be had for this request.
std::optional<planner::Blocker> rivalFor(const Symbol& node, const Marks& all,
                                         const DrainRequest& request);
// Takes out the nodes that an earlier run has upgraded, and returns how many they are.
size_t skipUpgraded(std::vector<Symbol>& nodes, const Snapshot& snapshot, const Marks& all,
                    const DrainRequest& request);

bool anyWorkerIsUpgraded(const Marks& marks, const Snapshot& snapshot);
std::vector<Symbol> cordonedByOthers(const Snapshot& snapshot, const Marks& marks);

// A run may have told autoscalers to keep nodes, which a shrink would heed.
Snapshot withoutOurHolds(Snapshot snapshot, const Marks& marks);

// Each stage of a shrink is a plain drain.
planner::DrainStyle waveStyleOf(const DrainRequest& request);

// What --strict forbids counts as a blocker, and with --scale-up a mere lack of room does not.
planner::Plan planDrain(planner::DrainStyle style, const Snapshot& snapshot, const Marks& marks,
                        std::span<const Symbol> nodes, const DrainRequest& request,
                        planner::PlanOptions options);

// The plan that says whether a run may start. Other drains' nodes are blocked, and what may pass
// once those drains have got on is not.
planner::Plan planStart(planner::DrainStyle style, const Snapshot& snapshot, const Marks& all,
                        std::span<const Symbol> nodes, const DrainRequest& request);

}  // namespace ebbway::executor
