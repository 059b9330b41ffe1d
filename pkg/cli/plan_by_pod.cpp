#include <fmt/ranges.h>

#include <algorithm>
#include <map>

#include "pkg/cli/plan_details.h"

namespace ebbway::cli {
namespace {

using planner::NodePlan;
using planner::Plan;

void printFindings(const NodePlan& node, DrainStyle style) {
  if (node.warnings.empty() &&
      std::ranges::all_of(node.blockers, [&](const planner::Blocker& blocker) {
        return isMerelyNeeded(blocker, style);
      })) {
    return;
  }
  printHeading(node.name.view());
  for (const planner::Blocker& blocker : node.blockers) {
    printBlocker(blocker, blocker.pod.str());
  }
  for (const planner::Warning& warning : node.warnings) {
    printLine(
        fmt::format("  Warning: {}{}{} ({})", warning.pod, warning.pod.name.empty() ? "" : ": ",
                    warning.message, nameOf(warning.reason)),
        Tone::Doubtful);
  }
}

void printMoves(const Plan& plan, DrainStyle style) {
  std::map<Symbol, const NodePlan*> by_name;
  for (const NodePlan& node : plan.nodes) {
    by_name[node.name] = &node;
  }
  size_t number = 0;
  for (const std::vector<Symbol>& wave : plan.waves) {
    Table table{{"POD", "FROM", "TO"}};
    size_t moves = 0;
    for (const Symbol& name : wave) {
      for (const planner::Move& move : by_name.at(name)->moves) {
        table.add({{move.pod.str()}, {name.str()}, {move.to.str()}});
        ++moves;
      }
    }
    if (style == DrainStyle::Rolling) {
      printHeading(fmt::format("Wave {}: {}", ++number, fmt::join(wave, " ")));
    } else {
      printHeading(moves > 0 ? "Moves" : "No pod needs another node");
    }
    if (moves > 0) {
      table.print("  ");
    }
  }
}

void printPinningWorkloads(const Plan& plan) {
  const auto ranked = rankPinningWorkloads(plan);
  if (ranked.empty()) {
    return;
  }
  printHeading("Workloads that pin most nodes");
  Table table{{"WORKLOAD", "NODES", "ONLY BLOCKER ON", "REASONS"}};
  for (const planner::PinningWorkload& each : ranked) {
    table.add({{each.workload},
               {std::to_string(each.nodes)},
               {std::to_string(each.only_blocker_on)},
               {fmt::to_string(fmt::join(each.reasons, ", "))}});
  }
  table.print("  ");
}

}  // namespace

bool isMerelyNeeded(const planner::Blocker& blocker, DrainStyle style) {
  return style == DrainStyle::Shrink && blocker.reason == planner::kNoPlace &&
         blocker.pod.name.empty();
}

void printBlocker(const planner::Blocker& blocker, const std::string& subject) {
  printLine(fmt::format("  {}{}{} ({})", subject, subject.empty() ? "" : ": ", blocker.message,
                        blocker.reason),
            blocker.clears_by_waiting ? Tone::Doubtful : Tone::Bad);
  printLine(fmt::format("    Waiting {}. Fix: {}",
                        blocker.clears_by_waiting ? "can clear this" : "will not help",
                        blocker.fix));
}

void printEveryRow(const PlanReport& report) {
  printMoves(report.plan, report.style);
  for (const NodePlan& node : report.plan.nodes) {
    printFindings(node, report.style);
  }
  if (report.plan.nodes.size() > 1) {
    printPinningWorkloads(report.plan);
  }
}

}  // namespace ebbway::cli
