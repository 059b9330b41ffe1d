#include "pkg/cli/plan_report.h"

#include <algorithm>
#include <cmath>

namespace ebbway::cli {

Resources PlanReport::freed() const {
  Resources total;
  for (const planner::NodePlan& node : plan.nodes) {
    if (node.drainable()) {
      total += snapshot.node(node.name)->node().allocatable;
    }
  }
  return total;
}

std::vector<Symbol> PlanReport::drainableInOrder() const {
  std::vector<Symbol> names;
  if (style != DrainStyle::EachNode) {
    std::ranges::for_each(plan.waves, [&](const auto& wave) { names.append_range(wave); });
    return names;
  }
  for (const planner::NodePlan& node : plan.nodes) {
    if (node.drainable()) {
      names.push_back(node.name);
    }
  }
  return names;
}

std::string statusOf(const Node& node) {
  return fmt::format("{}{}{}", node.ready ? "Ready" : "NotReady",
                     node.unschedulable ? ",cordoned" : "", node.is_virtual ? ",virtual" : "");
}

NodeUse NodeUse::of(const NodeInfo& info) {
  const auto percent = [](int64_t part, int64_t whole) {
    return whole > 0 ? std::llround(100 * static_cast<double>(part) / static_cast<double>(whole))
                     : 0;
  };
  const Resources& allocatable = info.node().allocatable;
  return {percent(info.requested().cpu, allocatable.cpu),
          percent(info.requested().memory, allocatable.memory), info.pods().size()};
}

}  // namespace ebbway::cli
