#include "pkg/executor/obstacles.h"

#include <algorithm>
#include <ranges>

#include "pkg/drain/pleas.h"
#include "pkg/planner/harm.h"
#include "pkg/planner/judge.h"

namespace ebbway::executor {
namespace {

using planner::WarningReason;

WaitReason reasonFor(const planner::Blocker& blocker) {
  // A node that has gone silent may well come back.
  if (!blocker.clears_by_waiting && !blocker.pod.name.empty()) {
    return WaitReason::Blocked;
  }
  return blocker.budgets.empty() ? WaitReason::BlockedForNow : WaitReason::Budget;
}

}  // namespace

bool isWaitedOut(const planner::Warning& warning, const planner::DryRunAnswers& dry_runs,
                 const Pod& pod) {
  return warning.reason == WarningReason::JobFails ||
         warning.reason == WarningReason::AsksNotToMove ||
         (warning.reason == WarningReason::Outage && dry_runs.stopping.contains(pod.uid));
}

bool isForbidden(const planner::Warning& warning, const DrainRequest& request) {
  if (!request.strict) {
    return false;
  }
  return warning.reason == WarningReason::Outage || warning.reason == WarningReason::GangRestarts ||
         warning.reason == WarningReason::ReplacementDiffers ||
         warning.reason == WarningReason::UnknownFit ||
         (request.evict_anyway && (warning.reason == WarningReason::JobFails ||
                                   warning.reason == WarningReason::AsksNotToMove));
}

Obstacles::Obstacles(std::span<const Leavers> nodes, const DrainRequest& request,
                     const Look& look) {
  const Snapshot& snapshot = look.assumed();
  const std::vector<Symbol> names{std::from_range, nodes | std::views::transform(&Leavers::node)};
  planner::Judge judge{look.rules, names};
  std::vector<const Pod*> pods;
  for (const Leavers& each : nodes) {
    const planner::NodePlan plan = judge.next(*snapshot.node(each.node));
    for (const planner::Blocker& blocker : plan.blockers) {
      Wait wait{reasonFor(blocker), each.node, blocker.pod, blocker.message};
      // No plan has refused it, and named the fix.
      if (request.deadline && wait.reason == WaitReason::Blocked && !blocker.fix.empty()) {
        wait.message += ". Fix: " + blocker.fix;
      }
      if (blocker.pod.name.empty()) {
        look.step.waits.push_back(std::move(wait));
      } else {
        waits.try_emplace(blocker.pod, std::move(wait));
      }
    }
    for (const planner::Warning& warning : plan.warnings) {
      noteHarm(each, warning, request, look);
    }
    pods.append_range(each.pods | std::views::transform(&PodPtr::get));
  }
  for (const planner::Warning& warning : planner::HarmWatch{look.rules}.ofEvicting(pods)) {
    noteHarm(*std::ranges::find(nodes, snapshot.find<Pod>(warning.pod)->node_name, &Leavers::node),
             warning, request, look);
  }
}

void Obstacles::noteHarm(const Leavers& leavers, const planner::Warning& warning,
                         const DrainRequest& request, const Look& look) {
  const Pod* pod = look.assumed().find<Pod>(warning.pod);
  if (!pod) {
    return;
  }
  const auto hold = [&](WaitReason reason, std::string message, Time until = Time::max()) {
    waits.try_emplace(pod->key,
                      Wait{reason, leavers.node, pod->key, std::move(message)}.until(until));
  };
  const bool waited_out = isWaitedOut(warning, request.plan.dry_runs, *pod);
  if (waited_out && !request.evict_anyway) {
    const std::optional<Duration> asked = waitAskedFor(*pod, look.assumed());
    if (!asked) {
      hold(WaitReason::Harm, warning.reason == WarningReason::AsksNotToMove
                                 ? "it asks not to be moved: " + warning.message
                                 : warning.message);
    } else if (const Time until = leavers.cordoned_at + *asked; !look.step.reached(until)) {
      hold(WaitReason::AskedFor,
           fmt::format("it asks to be given {} before it is evicted", formatDuration(*asked)),
           until);
    }
  }
  // The turns judge the other outages, which a sibling may yet avert.
  if (isForbidden(warning, request) && (waited_out || warning.reason != WarningReason::Outage)) {
    hold(WaitReason::Blocked, warning.message + ", and --strict forbids that");
  }
  if (waited_out || warning.reason == WarningReason::ReplacementDiffers ||
      warning.reason == WarningReason::CannotStartFirst ||
      warning.reason == WarningReason::GangRestarts ||
      warning.reason == WarningReason::UnknownFit ||
      warning.reason == WarningReason::NotRecreated) {
    cautions.try_emplace(pod->key, warning.message);
  }
}

}  // namespace ebbway::executor
