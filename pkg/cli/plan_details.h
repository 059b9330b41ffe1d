#pragma once

#include "pkg/cli/plan_report.h"

// The moves, blockers and warnings of a plan, as text.
namespace ebbway::cli {

void printEveryRow(const PlanReport& report);
void printByWorkload(const PlanReport& report);

// That a node is needed for the others' pods is no finding.
bool isMerelyNeeded(const planner::Blocker& blocker, DrainStyle style);
// Two lines: what is wrong with `subject`, which may be empty, and what to do.
void printBlocker(const planner::Blocker& blocker, const std::string& subject);

}  // namespace ebbway::cli
