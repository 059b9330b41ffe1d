#pragma once

#include <optional>

#include "pkg/cli/output.h"
#include "pkg/json/writer.h"
#include "pkg/planner/plan.h"

namespace ebbway::cli {

using planner::DrainStyle;

// A plan with what it takes to show it.
struct PlanReport {
  const Snapshot& snapshot;
  DrainStyle style;
  // Those that a flag names, or else the command's usual name for them.
  RuleSet rules;
  planner::Plan plan;
  // With --deleted. Its nodes are among those of `plan`, in the same order.
  std::optional<planner::Plan> once_deleted;
  std::vector<Kind> unchecked;

  // What the drainable nodes offer.
  Resources freed() const;
  std::vector<Symbol> drainableInOrder() const;
};

struct NodeUse {
  // Requested, of what is allocatable.
  int64_t cpu_percent = 0;
  int64_t memory_percent = 0;
  size_t pods = 0;

  static NodeUse of(const NodeInfo& info);
};

// "Ready" or "NotReady", and then perhaps ",cordoned" and ",virtual".
std::string statusOf(const Node& node);

void writeUnchecked(json::Writer& out, std::span<const Kind> kinds);
void writePlan(json::Writer& out, const PlanReport& report);
// A row for each node.
Table verdictTable(const PlanReport& report);
// Such as "Outage for 2 pods", over the drainable nodes. Empty if there is none.
std::string describeHarm(std::span<const planner::NodePlan> nodes);
// By workload or, if `wide`, by pod.
void printPlanAsText(const PlanReport& report, bool wide);

}  // namespace ebbway::cli
