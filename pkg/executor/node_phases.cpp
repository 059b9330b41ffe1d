#include "pkg/executor/node_phases.h"

#include <algorithm>
#include <ranges>

#include "pkg/executor/volumes.h"

namespace ebbway::executor {
namespace {

// The scheduler has a watch of its own, which may be behind ours.
constexpr Duration kCordonLead{200};
// More often than this, some tool is set on keeping the node open.
constexpr int kMostCordonsLifted = 5;
constexpr Duration kShortestPoll{250};
constexpr Duration kLongestPoll = std::chrono::seconds{2};

Wait waitForWatch(const Symbol& node) {
  return {WaitReason::WatchLags, node, {}, "the watch has yet to show the node as it is"};
}

}  // namespace

NodePhases::NodePhases(const DrainRequest& request, NodeMarks& marks, const Snapshot& snapshot)
    : request_(request),
      marks_(marks),
      comebacks_(request),
      balancers_(marks, request.pace.load_balancer_wait),
      leases_(marks, snapshot, 2 * request.timeout + request.pace.settle) {
  Time newest_old_node = Time::max();
  for (auto& [name, mark] : marks.wanted()) {
    if (!infoOf(mark.phase).closed) {
      continue;
    }
    Track& track = tracks_[name];
    track.cordon_seen_at = Time{};
    track.uncordons = snapshot.uncordonsOf(name);
    track.attempted = isRolling() && mark.emptied_at != Time{};
    if (mark.phase == Phase::Draining || mark.phase == Phase::Emptied) {
      mark.phase = Phase::Draining;
    }
    if (track.attempted) {
      const Time by_our_clock = mark.emptied_at - std::chrono::seconds{1};
      newest_old_node = std::min(newest_old_node, mark.newest_node.value_or(by_our_clock));
    }
  }
  comebacks_.noteOldNodes(snapshot, newest_old_node);
}

NodePhases::Handler NodePhases::handlerOf(Phase phase) {
  static constexpr std::array<Handler, kPhases.size()> kHandlers{nullptr,
                                                                 &NodePhases::whileWaiting,
                                                                 &NodePhases::whileDraining,
                                                                 &NodePhases::whileEmptied,
                                                                 &NodePhases::whileUpgraded,
                                                                 &NodePhases::whileBack};
  return kHandlers.at(std::to_underlying(phase));
}

void NodePhases::enter(Phase phase, const Symbol& name) {
  marks_.wanted().at(name).phase = phase;
  if (phase < Phase::Emptied && !tracks_[name].attempted) {
    balancers_.putBack(name, {});
  }
  inspections_.forget(name);
}

void NodePhases::startWave(std::span<const Symbol> nodes, bool beside_others,
                           const Snapshot& snapshot, Time now) {
  // A new node may be there for one that is in hand.
  const Time newest_node =
      comebacks_.noteOldNodes(snapshot, beside_others ? Time::min() : Time::max());
  ++waves_;
  for (const Symbol& name : nodes) {
    enter(Phase::Draining, name);
    tracks_[name] = {.wave = waves_};
    Mark& mark = marks_.wanted().at(name);
    mark.cordons = true;
    mark.cordoned_at = std::chrono::floor<std::chrono::seconds>(now);
    mark.attempt = request_.mandate ? now.time_since_epoch().count() : 0;
    mark.holds = mark.holds && !request_.plan.replace;
    mark.listed = false;
    if (isRolling()) {
      mark.newest_node = newest_node;
      mark.were_ready = readyOwnersOn(*snapshot.node(name), snapshot);
    }
    marks_.tellOnceWritten({EventKind::Cordoned, name, {}, "ebbway is draining the node"});
  }
}

NodePhases::Survey NodePhases::advance(bool winding_down, const Replacements& replacements,
                                       const Look& look) {
  // Once replacements are known to start, a command need not wait for one that nobody misses. Its
  // node stays in hand until it is Ready.
  awaiting_.clear();
  for (const Replacements::UnderWay& each : replacements.underWay()) {
    if (each.whose == Replacements::Whose::Own && !each.replacement.waits_for_node &&
        !(pods_start_again_ && each.is_covered)) {
      awaiting_.insert(each.node);
    }
  }
  Survey survey;
  for (auto& [name, mark] : marks_.wanted()) {
    if (!marks_.exists(name) && mark.phase >= Phase::Back) {
      // No node will come back for them.
      std::erase_if(mark.replacements, std::mem_fn(&PendingReplacement::waits_for_node));
    }
    const Visit visit{name, mark, tracks_[name], look, survey};
    for (std::optional<Phase> before; before != mark.phase && handlerOf(mark.phase);) {
      survey.progress = survey.progress || before;
      before = mark.phase;
      if (!winding_down || mark.phase > Phase::Emptied || visit.track.command_runs) {
        (this->*handlerOf(mark.phase))(visit);
      }
    }
    const bool is_over = mark.phase == Phase::Emptied && !isRolling() && visit.track.verified;
    survey.in_hand +=
        mark.phase >= Phase::Draining && mark.phase <= Phase::Back && !is_over ? 1 : 0;
  }
  const auto wave_of = [&](const Leavers& each) { return tracks_.at(each.node).wave; };
  std::erase_if(survey.to_empty,
                [&](const Leavers& each) { return wave_of(each) >= survey.lagging_wave; });
  std::ranges::stable_sort(survey.to_empty, {}, wave_of);
  return survey;
}

bool NodePhases::hasGone(const Visit& visit) {
  if (marks_.exists(visit.name)) {
    return false;
  }
  visit.look.step.events.push_back(
      {EventKind::NodeGone, visit.name, {}, "the node has been deleted"});
  enter(Phase::Done, visit.name);
  return true;
}

const InspectNode::Answer* NodePhases::inspect(const Visit& visit) {
  const bool upgraded = visit.mark.phase == Phase::Upgraded;
  // A node that is long in coming back is asked less often.
  const Duration period =
      upgraded ? std::clamp((visit.look.step.now - visit.track.command_ended_at) / 10,
                            kShortestPoll, kLongestPoll)
               : kShortestPoll;
  return inspections_.poll({.node = marks_.node(visit.name),
                            .with_pods = !upgraded && !visit.track.command_runs,
                            .with_beat = isRolling() && !visit.track.command_runs},
                           period, visit.look.step);
}

// Returns whether the cordon is in place, and the scheduler has had time to see it.
bool NodePhases::guardCordon(const Visit& visit) {
  const auto& [name, mark, track, look, survey] = visit;
  if (marks_.isChanging(name)) {
    return false;
  }
  const bool shown = marks_.node(name)->unschedulable;
  const InspectNode::Answer* live =
      shown || track.cordon_seen_at ? inspections_.latest(name) : inspect(visit);
  if ((live != nullptr && live->open) ||
      (track.cordon_seen_at && (!shown || look.seen.uncordonsOf(name) > track.uncordons))) {
    marks_.tellOnceWritten({EventKind::CordonedAgain,
                            name,
                            {},
                            "somebody has uncordoned the node, so ebbway has cordoned it again"});
    inspections_.forget(name);
    track.cordon_seen_at.reset();
    track.verified = mark.listed = false;
    if (!track.command_runs && mark.phase != Phase::Upgraded &&
        ++track.cordons_lifted > kMostCordonsLifted) {
      look.step.waits.push_back(
          {WaitReason::Uncordoned, name, {}, "somebody keeps uncordoning the node"});
    }
    return false;
  }
  if (shown && !track.cordon_seen_at) {
    track.cordon_seen_at = look.step.now;
    track.uncordons = look.seen.uncordonsOf(name);
    inspections_.forget(name);
  }
  if (!shown || !look.step.reached(*track.cordon_seen_at + kCordonLead)) {
    look.step.waits.push_back(waitForWatch(name));
    return false;
  }
  return true;
}

// Reads the node past the watch, and says whether the watch shows every pod that it has.
bool NodePhases::watchHasCaughtUp(const Visit& visit) {
  const InspectNode::Answer* live = inspect(visit);
  const auto shown = visit.look.seen.node(visit.name)->pods();
  if (!live || !std::ranges::all_of(live->pods, [&](const Symbol& uid) {
        return std::ranges::contains(shown, uid, &Pod::uid);
      })) {
    if (live) {
      visit.look.step.waits.push_back(waitForWatch(visit.name));
    }
    return false;
  }
  if (std::string& boot_id = visit.mark.heartbeat.boot_id;
      isRolling() && boot_id != live->heartbeat.boot_id) {
    visit.mark.rebooted = visit.track.attempted;
    boot_id = live->heartbeat.boot_id;
  }
  inspections_.forget(visit.name);
  return true;
}

// No kubelet will end its pods, or let go of their disks.
bool NodePhases::isPastHelping(const NodeInfo& node) const {
  return request_.plan.repairs && node.node().unreachable;
}

std::vector<PodPtr> NodePhases::leaversOf(const Visit& visit) const {
  const NodeInfo& node = *visit.look.assumed().node(visit.name);
  std::vector<PodPtr> pods = visit.track.residents.toEvict(node, visit.mark, visit.look);
  if (isPastHelping(node)) {
    std::erase_if(pods, std::mem_fn(&Pod::terminating));
  }
  return pods;
}

void NodePhases::whileWaiting(const Visit& visit) { hasGone(visit); }

void NodePhases::whileDraining(const Visit& visit) {
  const auto& [name, mark, track, look, survey] = visit;
  if (hasGone(visit)) {
    return;
  }
  const NodeInfo& node = *look.assumed().node(name);
  if (!guardCordon(visit) || (!mark.listed && !watchHasCaughtUp(visit))) {
    survey.lagging_wave = std::min(survey.lagging_wave, track.wave);
    return;
  }
  if (!mark.listed) {
    track.residents.list(node, mark, look.rules);
  }
  std::vector<PodPtr> pods = leaversOf(visit);
  noteVolumes(pods, look.seen, mark);
  if (isPastHelping(node)) {
    mark.volumes.clear();
  }
  // An earlier run may have had another clock, or have written no time.
  if (mark.cordoned_at == Time{} || mark.cordoned_at > look.step.now) {
    mark.cordoned_at = std::chrono::floor<std::chrono::seconds>(look.step.now);
  }
  track.replaced_any = track.replaced_any ||
                       std::ranges::any_of(mark.replacements, [](const PendingReplacement& each) {
                         return each.ready > 0 && !each.waits_for_node;
                       });
  if (!pods.empty() || awaiting_.contains(name)) {
    survey.to_empty.push_back({name, std::move(pods), mark.cordoned_at});
    return;
  }
  if (std::optional<Wait> wait = track.residents.untilHelpersEnd(node, look).or_else([&] {
        return untilDetached(node, look.seen, visit.mark);
      })) {
    look.step.waits.push_back(*std::move(wait));
    return;
  }
  enter(Phase::Emptied, name);
  if (isRolling()) {
    pods_start_again_ =
        pods_start_again_ || (track.wave >= first_with_one_back_ && track.replaced_any);
    mark.emptied_at = look.step.now;
    if (request_.mandate && !track.attempted) {
      mark.spec = request_.mandate->spec;
      mark.revision = request_.revision;
    }
    mark.heartbeat.beat.clear();
  }
}

void NodePhases::whileEmptied(const Visit& visit) {
  const auto& [name, mark, track, look, survey] = visit;
  if (track.command_runs) {
    if (marks_.exists(name)) {
      guardCordon(visit);
      track.residents.warnOfNewcomers(*look.assumed().node(name), look);
    }
    return;
  }
  if (track.given_up || hasGone(visit)) {
    return;
  }
  const bool cordoned = guardCordon(visit);
  if (!mark.listed || !leaversOf(visit).empty()) {
    enter(Phase::Draining, name);
    track.verified = false;
    return;
  }
  if (!cordoned || track.verified) {
    return;
  }
  if (isRolling()) {
    startCommand(visit);
  } else if (watchHasCaughtUp(visit)) {
    track.verified = survey.progress = true;
    look.step.events.push_back({EventKind::Emptied, name, {}, "the node is empty"});
  }
}

void NodePhases::whileBack(const Visit& visit) {
  if (visit.mark.replacements.empty() && !leases_.holds(visit.name)) {
    enter(Phase::Done, visit.name);
  }
}

void NodePhases::endStep(Calls& calls, Step& step) {
  inspections_.send(calls, step);
  leases_.write(calls, step);
  for (const Symbol& name : runningCommands()) {
    step.waits.push_back({WaitReason::Command, name, {}, "its command is running"});
  }
  // An earlier run's command may have left a node going down. But two drains must not each wait for
  // the other's.
  for (const auto& [name, mark] : marks_.wanted()) {
    const auto track = infoOf(mark.phase).closed ? tracks_.find(name) : tracks_.end();
    if (track != tracks_.end() && !track->second.gated &&
        (mark.unbalanced || track->second.attempted)) {
      step.notice.down.push_back(name);
    }
  }
}

bool NodePhases::giveBack(const Symbol& name, std::string_view why) {
  Mark& mark = marks_.wanted().at(name);
  if (tracks_.at(name).attempted || mark.deadline) {
    return false;
  }
  enter(Phase::Waiting, name);
  mark.cordons = mark.inherited || !mark.failure.empty();
  mark.emptied_at = {};
  marks_.tellOnceWritten({EventKind::GivenBack, name, {}, std::string{why}});
  return true;
}

}  // namespace ebbway::executor
