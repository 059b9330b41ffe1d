#include "pkg/executor/start.h"

#include <algorithm>
#include <ranges>

#include "pkg/api/well_known.h"
#include "pkg/drain/pleas.h"
#include "pkg/executor/obstacles.h"
#include "pkg/planner/planner.h"
#include "pkg/workloads/control_plane.h"

namespace ebbway::executor {
namespace {

using planner::WarningReason;

std::string whatBecomesOf(const Pod& pod, const Snapshot& snapshot, const DrainRequest& request) {
  if (request.evict_anyway) {
    return "--evict-anyway evicts it at once";
  }
  if (request.deadline) {
    return "The drain waits for it to end, and evicts it just before the deadline, or in time to "
           "keep its service up";
  }
  const std::optional<Duration> asked = waitAskedFor(pod, snapshot);
  const std::string_view otherwise = request.skip_blocked ? "puts the node off" : "stops";
  return fmt::format("The drain waits {} for it to end, and then {}",
                     formatDuration(asked.value_or(request.timeout)),
                     asked ? "evicts it" : otherwise);
}

void sayWhatIsWaitedOut(planner::Plan& plan, const Snapshot& snapshot,
                        const DrainRequest& request) {
  for (planner::NodePlan& node : plan.nodes) {
    for (planner::Warning& warning : node.warnings) {
      if (const Pod* pod = snapshot.find<Pod>(warning.pod);
          pod != nullptr && isWaitedOut(warning, request.plan.dry_runs, *pod)) {
        warning.message += ". " + whatBecomesOf(*pod, snapshot, request);
      }
    }
  }
}

void forbidHarm(planner::Plan& plan, const DrainRequest& request) {
  for (planner::NodePlan& node : plan.nodes) {
    std::erase_if(node.warnings, [&](const planner::Warning& warning) {
      if (!isForbidden(warning, request)) {
        return false;
      }
      node.blockers.push_back({.pod = warning.pod,
                               .reason = nameOf(warning.reason),
                               .message = warning.message,
                               .fix = "drain without --strict to accept that"});
      node.moves.clear();
      return true;
    });
  }
  for (std::vector<Symbol>& wave : plan.waves) {
    std::erase_if(wave, [&](const Symbol& name) {
      return !std::ranges::find(plan.nodes, name, &planner::NodePlan::name)->drainable();
    });
  }
  std::erase_if(plan.waves, [](const std::vector<Symbol>& wave) { return wave.empty(); });
}

// Such nodes go last, and in a rolling drain one by one.
void countOnPassing(planner::Plan& plan, planner::DrainStyle style, WarningReason reason,
                    const std::function<bool(const planner::Blocker&)>& may_pass) {
  for (planner::NodePlan& node : plan.nodes) {
    if (node.drainable() || !std::ranges::all_of(node.blockers, may_pass)) {
      continue;
    }
    for (planner::Blocker& blocker : std::exchange(node.blockers, {})) {
      node.warnings.push_back({blocker.pod, reason, std::move(blocker.message)});
    }
    if (style == planner::DrainStyle::Rolling || plan.waves.empty()) {
      plan.waves.emplace_back();
    }
    plan.waves.back().push_back(node.name);
  }
}

std::string howToFree(const Symbol& node, const Mark& mark) {
  if (isOfPlan(mark.run)) {
    return "leave the node out, or wait until that plan gives it back";
  }
  if (isOfResource(mark.run)) {
    return "leave the node out, or delete that NodeDrain";
  }
  return fmt::format("{} run `ebbway drain --abort {}`",
                     mark.isMember() ? "let that drain finish, or stop it and"
                                     : "leave the node out. If it will not be lost after all,",
                     node);
}

}  // namespace

Snapshot withoutOurHolds(Snapshot snapshot, const Marks& marks) {
  for (const auto& [name, mark] : marks) {
    if (mark.holds && snapshot.node(name) != nullptr) {
      auto node = std::make_shared<Node>(snapshot.node(name)->node());
      node->annotations =
          node->annotations.with(keys::kScaleDownDisabled, "").with(keys::kDoNotDisrupt, "");
      snapshot.put(std::move(node));
    }
  }
  return snapshot;
}

bool anyWorkerIsUpgraded(const Marks& marks, const Snapshot& snapshot) {
  return std::ranges::any_of(marks, [&](const auto& entry) {
    const NodeInfo* node = snapshot.node(entry.first);
    return infoOf(entry.second.phase).member && entry.second.emptied_at != Time{} &&
           (node == nullptr || !isControlPlane(*node));
  });
}

std::vector<Symbol> cordonedByOthers(const Snapshot& snapshot, const Marks& marks) {
  std::vector<Symbol> cordoned;
  snapshot.forEachNode([&](const NodeInfo& info) {
    const auto mark = marks.find(info.name());
    if (info.node().unschedulable &&
        (mark == marks.end() || !mark->second.cordons || mark->second.inherited)) {
      cordoned.push_back(info.name());
    }
  });
  return cordoned;
}

Start Start::of(const planner::Plan& plan, const Snapshot& snapshot, const DrainRequest& request) {
  Start start;
  for (const planner::NodePlan& node : plan.nodes) {
    if (node.drainable() ||
        (request.deadline && node.blockers.front().reason != planner::kOtherDrain)) {
      start.nodes.push_back(snapshot.node(node.name)->nodePtr());
    }
  }
  start.partial =
      request.style != planner::DrainStyle::Shrink && start.nodes.size() < plan.nodes.size();
  return start;
}

std::optional<Unfinished> unfinishedIn(const Marks& marks) {
  Unfinished unfinished;
  bool begun = false;
  for (const auto& [name, mark] : marks) {
    unfinished.nodes += mark.isMember() ? 1 : 0;
    begun = begun || (mark.isMember() && mark.begun);
    if (mark.phase == Phase::Waiting || mark.phase == Phase::Draining) {
      unfinished.left_to_drain.push_back(name);
    }
  }
  return begun ? std::optional{std::move(unfinished)} : std::nullopt;
}

Marks marksOf(std::string_view run, const Marks& all) {
  return {std::from_range,
          all | std::views::filter([&](const auto& entry) { return entry.second.run == run; })};
}

std::optional<planner::Blocker> rivalFor(const Symbol& node, const Marks& all,
                                         const DrainRequest& request) {
  const auto found = all.find(node);
  if (found == all.end() || found->second.run == request.run ||
      found->second.yieldsTo(request.deadline)) {
    return std::nullopt;
  }
  const Mark& mark = found->second;
  return planner::Blocker{
      .reason = planner::kOtherDrain,
      .clears_by_waiting = mark.isMember() && !mark.deadline && !isOfResource(mark.run),
      .message = fmt::format("{} belongs to {}{}{}, which {}", node, nameOfRun(mark.run),
                             mark.by.empty() ? "" : " of ", mark.by,
                             mark.isMember() ? "has not finished" : "holds it"),
      .fix = howToFree(node, mark) +
             ". With --deadline, a drain takes over a node that would be lost first"};
}

size_t skipUpgraded(std::vector<Symbol>& nodes, const Snapshot& snapshot, const Marks& all,
                    const DrainRequest& request) {
  return std::erase_if(nodes, [&](const Symbol& name) {
    const auto mark = all.find(name);
    return (mark != all.end() && mark->second.over && mark->second.run == request.run) ||
           (!request.revision.empty() &&
            snapshot.node(name)->node().annotations.get(kRevision) == request.revision);
  });
}

planner::DrainStyle waveStyleOf(const DrainRequest& request) {
  return request.style == planner::DrainStyle::Shrink ? planner::DrainStyle::Together
                                                      : request.style;
}

planner::Plan planDrain(planner::DrainStyle style, const Snapshot& snapshot, const Marks& marks,
                        std::span<const Symbol> nodes, const DrainRequest& request,
                        planner::PlanOptions options) {
  options.by_drain = true;
  options.urgent = request.deadline.has_value();
  options.canary = options.canary && !anyWorkerIsUpgraded(marks, snapshot);
  options.stay_cordoned = cordonedByOthers(snapshot, marks);
  planner::Plan plan = planner::planAs(style, snapshot, nodes, options);
  if (request.scale_up) {
    countOnPassing(plan, style, WarningReason::WaitsForNewNode, &planner::Blocker::lacks_room);
    plan.shortfall.reset();
  }
  if (request.strict) {
    forbidHarm(plan, request);
  }
  sayWhatIsWaitedOut(plan, snapshot, request);
  return plan;
}

planner::Plan planStart(planner::DrainStyle style, const Snapshot& snapshot, const Marks& all,
                        std::span<const Symbol> nodes, const DrainRequest& request) {
  std::vector<Symbol> free;
  std::vector<planner::NodePlan> claimed;
  Marks own = marksOf(request.run, all);
  for (const Symbol& name : nodes) {
    if (std::optional<planner::Blocker> claim = rivalFor(name, all, request)) {
      claimed.push_back({.name = name, .blockers = {*std::move(claim)}});
      continue;
    }
    free.push_back(name);
    // Its cordon will be ours.
    if (const auto mark = all.find(name); mark != all.end()) {
      own.try_emplace(name, Mark{.cordons = mark->second.cordons,
                                 .inherited = mark->second.cordonOutlasts(request.run)});
    }
  }
  planner::Plan plan = free.empty() ? planner::Plan{}
                                    : planDrain(style, withoutOurHolds(snapshot, own), own, free,
                                                request, request.plan);
  bool others_move = false;
  bool room_comes_back = false;
  for (const Mark& mark : all | std::views::values) {
    if (mark.run != request.run && mark.isMember() && mark.phase > Phase::Waiting &&
        mark.phase < Phase::Done) {
      others_move = true;
      room_comes_back = room_comes_back || mark.isOfUpgrade();
    }
  }
  if (others_move && style != planner::DrainStyle::Shrink) {
    countOnPassing(plan, style, WarningReason::WaitsForOtherDrain,
                   [&](const planner::Blocker& blocker) {
                     return blocker.clears_by_waiting || (blocker.lacks_room && room_comes_back);
                   });
  }
  plan.nodes.append_range(claimed);
  return plan;
}

}  // namespace ebbway::executor
