#include "pkg/executor/waves.h"

#include <algorithm>

#include "pkg/executor/room.h"
#include "pkg/executor/start.h"
#include "pkg/workloads/control_plane.h"

namespace ebbway::executor {
namespace {

// Of the blockers, one that waiting can clear, for then the drain may yet go on.
Wait firstObstacle(const planner::Plan& plan) {
  std::optional<Wait> lasting;
  for (const planner::NodePlan& node : plan.nodes) {
    if (node.drainable()) {
      continue;
    }
    const auto hard = std::ranges::find(node.blockers, false, &planner::Blocker::clears_by_waiting);
    const planner::Blocker& blocker = hard == node.blockers.end() ? node.blockers.front() : *hard;
    Wait wait{WaitReason::BlockedForNow, node.name, blocker.pod,
              fmt::format("{} ({}). Fix: {}", blocker.message, blocker.reason, blocker.fix)};
    if (blocker.clears_by_waiting) {
      return wait;
    }
    wait.reason = WaitReason::Blocked;
    lasting = lasting.value_or(wait);
  }
  return lasting.value();
}

}  // namespace

WaveChoice chooseWave(std::vector<Symbol> left, size_t most_nodes, const Marks& marks,
                      const planner::PodRules& rules, const DrainRequest& request) {
  const Snapshot& snapshot = rules.snapshot();
  // No worker may get ahead of a control-plane node that has to wait.
  const auto is_worker = [&](const Symbol& name) { return !isControlPlane(*snapshot.node(name)); };
  if (rules.style() == planner::DrainStyle::Rolling && !std::ranges::all_of(left, is_worker)) {
    std::erase_if(left, is_worker);
  }
  const bool has_gangs = std::ranges::any_of(
      left, [&](const Symbol& name) { return rules.holdsGang(*snapshot.node(name)); });
  planner::PlanOptions options = rules.options();
  options.max_unavailable = std::min(most_nodes, left.size());
  planner::Plan plan = planDrain(rules.style(), snapshot, marks, left, request, options);
  // A smaller wave, whose pods can move side by side, is quicker than steering them one by one.
  while (rules.style() == planner::DrainStyle::Rolling && !plan.waves.empty() &&
         plan.waves.front().size() > 1 && !has_gangs && isTight(rules, plan.waves.front())) {
    options.max_unavailable = plan.waves.front().size() * 2 / 3;
    planner::Plan smaller = planDrain(rules.style(), snapshot, marks, left, request, options);
    if (smaller.drainableCount() < plan.drainableCount()) {
      break;
    }
    plan = std::move(smaller);
  }
  if (plan.waves.empty()) {
    return {.obstacle = firstObstacle(plan)};
  }
  WaveChoice wave{plan.waves.front()};
  for (const planner::NodePlan& node : plan.nodes) {
    if (std::ranges::contains(wave.nodes, node.name)) {
      std::ranges::transform(node.moves, std::back_inserter(wave.destinations), &planner::Move::to);
    }
  }
  return wave;
}

}  // namespace ebbway::executor
