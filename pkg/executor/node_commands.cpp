// The part of NodePhases that runs an emptied node's command, and awaits the node's return.

#include <algorithm>
#include <ranges>

#include "pkg/api/well_known.h"
#include "pkg/executor/command_gates.h"
#include "pkg/executor/node_phases.h"
#include "pkg/executor/node_record.h"

namespace ebbway::executor {
namespace {

DrainEvent comebackOf(const Symbol& node, const Mark& mark) {
  if (!mark.inherited) {
    return {EventKind::Uncordoned, node, {}, "the node is back"};
  }
  return {EventKind::LeftCordoned,
          node,
          {},
          fmt::format("the node is back, and stays cordoned as an earlier drain left it. "
                      "`ebbway drain --abort {}` gives it back",
                      node)};
}

void takeDown(const Symbol& name, Snapshot& snapshot) {
  auto down = std::make_shared<Node>(snapshot.node(name)->node());
  down->ready = false;
  down->unreachable = down->departing = true;
  snapshot.put(std::move(down));
}

}  // namespace

std::vector<Symbol> NodePhases::underCommand() const {
  std::vector<Symbol> names;
  for (const auto& [name, mark] : marks_.wanted()) {
    if ((mark.phase == Phase::Emptied || mark.phase == Phase::Upgraded) && tracks_.contains(name) &&
        (mark.phase == Phase::Upgraded || tracks_.at(name).command_runs ||
         tracks_.at(name).given_up)) {
      names.push_back(name);
    }
  }
  return names;
}

void NodePhases::assumeIn(const Others& others, Snapshot& snapshot) const {
  for (const Symbol& name : others.down()) {
    takeDown(name, snapshot);
  }
  for (const auto& [name, mark] : marks_.wanted()) {
    if (mark.phase == Phase::Draining && marks_.exists(name) && !marks_.node(name)->unschedulable) {
      auto closed = std::make_shared<Node>(*marks_.node(name));
      closed->unschedulable = closed->departing = true;
      // The mark tells the rules that it will be open again.
      closed->annotations = closed->annotations.with(keys::kDrainMark, "{}");
      snapshot.put(std::move(closed));
    }
  }
  for (const Symbol& name : underCommand()) {
    if (marks_.exists(name)) {
      takeDown(name, snapshot);
    }
  }
}

// A command may delete its node, so by then every other must know that the run has begun.
bool NodePhases::isWrittenDown(const Visit& visit) {
  all_know_it_has_begun_ =
      all_know_it_has_begun_ || std::ranges::all_of(marks_.wanted(), [&](const auto& entry) {
        return !entry.second.isMember() || !marks_.exists(entry.first) ||
               marks_.carries(entry.first, &Mark::begun);
      });
  return all_know_it_has_begun_ && marks_.carries(visit.name, [&](const Mark& written) {
    return written.phase == Phase::Emptied && written.heartbeat == visit.mark.heartbeat;
  });
}

// A node that has left the load balancers takes no traffic, and is about to go down.
std::expected<std::vector<DrainEvent>, Wait> NodePhases::gatesOf(const Visit& visit) const {
  const Look& look = visit.look;
  std::vector<Symbol> down = underCommand();
  Snapshot snapshot = look.assumed();
  for (const auto& [name, mark] : marks_.wanted()) {
    if (mark.unbalanced && mark.phase == Phase::Emptied && name != visit.name &&
        marks_.exists(name) && !std::ranges::contains(down, name)) {
      down.push_back(name);
    }
  }
  // The look knows nothing of the commands that this step has started.
  std::vector<Symbol> going =
      look.others.lostWithin(request_.timeout + request_.pace.settle, look.step.now);
  std::ranges::copy_if(down, std::back_inserter(going),
                       [&](const Symbol& name) { return marks_.exists(name); });
  for (const Symbol& name : going) {
    if (!snapshot.node(name)->node().unreachable) {
      takeDown(name, snapshot);
    }
  }
  const planner::PodRules rules{look.rules, snapshot};
  return mayGoDown(visit.name, down, marks_, request_,
                   {look.seen, rules, look.others, look.calls, look.step});
}

void NodePhases::startCommand(const Visit& visit) {
  const auto& [name, mark, track, look, survey] = visit;
  if (!isWrittenDown(visit)) {
    return;
  }
  const auto outages = gatesOf(visit);
  track.gated = !outages;
  if (!outages) {
    look.step.waits.push_back(outages.error());
    balancers_.putBack(name, look.step.now);
  }
  if (!outages || !leases_.isHeld(name, look) || !balancers_.isOut(name, look) ||
      !look.calls.mayChange(look.step)) {
    inspections_.forget(name);
    return;
  }
  // What it reads may have to be written down too.
  if (!watchHasCaughtUp(visit) || !isWrittenDown(visit)) {
    return;
  }
  track.command_runs = track.attempted =
      look.calls.ask(RunCommand{name, marks_.node(name)->uid, mark.attempt}, look.step);
  mark.failure.clear();
  survey.command_started = survey.progress = true;
  look.step.wake_at = look.step.now;
  look.step.events.push_back({EventKind::Emptied, name, {}, "the node is empty"});
  look.step.events.append_range(*outages);
  look.step.events.push_back({EventKind::CommandStarted, name, {}, "running the command"});
}

std::optional<Wait> NodePhases::onCommandEnd(const Symbol& name, const Outcome& outcome, Time now) {
  Track& track = tracks_.at(name);
  track.command_runs = false;
  track.command_ended_at = now;
  if (!marks_.wanted().at(name).isMember()) {
    return std::nullopt;
  }
  if (!outcome) {
    track.given_up = true;
    failures_[name] = outcome.error().message;
    if (!track.ending.empty()) {
      // A plan's action says what it was still waiting for.
      failures_[name] = track.ending + (request_.mandate ? ": " + failures_[name] : "");
    }
    return Wait{WaitReason::Command, name, {}, failures_[name] + ", so the node stays cordoned"};
  }
  enter(Phase::Upgraded, name);
  marks_.tellOnceWritten({EventKind::CommandDone, name, {}, "the command has finished"});
  return std::nullopt;
}

// On the node that replaces it too, so that a rerun skips both.
bool NodePhases::isRecorded(const Visit& visit, bool replaced) {
  if (request_.revision.empty() && !request_.mandate) {
    return true;
  }
  AnnotateNode record{.key = kRevision, .value = request_.revision};
  if (const std::optional<Mandate>& mandate = request_.mandate) {
    const Time now = visit.look.step.now;
    const Duration took = std::max(Duration{0}, now - visit.mark.emptied_at);
    record = {nullptr, mandate->record_key,
              NodeRecord{NodeRecord::Outcome::Done, now, took, visit.mark.spec, visit.mark.revision}
                  .str(),
              mandate->labels};
  }
  const NodePtr& old = marks_.node(visit.name);
  bool recorded = true;
  for (const NodePtr& node : {old, replaced ? comebacks_.successors().at(old->uid) : old}) {
    if (!recorded_.contains(node->uid)) {
      record.node = node;
      visit.look.calls.ask(record, visit.look.step);
      recorded = false;
    }
  }
  return recorded;
}

void NodePhases::whileUpgraded(const Visit& visit) {
  const auto& [name, mark, track, look, survey] = visit;
  if (track.given_up) {
    return;
  }
  const Node& old = *marks_.node(name);
  const bool replaced = request_.plan.replace || !marks_.exists(name);
  if (marks_.exists(name)) {
    guardCordon(visit);
    track.residents.warnOfNewcomers(*look.assumed().node(name), look);
  }
  std::optional<Wait> awaited;
  if (replaced) {
    awaited = comebacks_.untilReplaced(old, mark, look.seen, look.step);
  } else if (!track.alive) {
    const InspectNode::Answer* live = inspect(visit);
    awaited = comebacks_.untilAlive(old, mark, live ? &live->heartbeat : nullptr);
    track.alive = !awaited;
    // A node that has rebooted settles while its next heartbeat is awaited.
    if (awaited && request_.reboots && !mark.rebooted && live != nullptr &&
        live->heartbeat.boot_id != mark.heartbeat.boot_id) {
      std::ignore = comebacks_.untilSettled(*look.seen.node(name), old, mark, look.seen, look.step);
    }
  }
  if (!replaced && track.alive) {
    awaited = comebacks_.untilSettled(*look.seen.node(name), old, mark, look.seen, look.step);
  }
  if (!awaited && !replaced && request_.mandate && request_.mandate->awaits_cure &&
      request_.mandate->has_cause(old)) {
    awaited = {WaitReason::Cure, name, {}, "its condition has not cleared"};
  }
  if (awaited) {
    look.step.waits.push_back(*std::move(awaited));
    return;
  }
  if (!isRecorded(visit, replaced)) {
    return;
  }
  enter(Phase::Back, name);
  mark.cordons = replaced || mark.inherited;
  mark.was_down = false;
  first_with_one_back_ = std::min(first_with_one_back_, waves_ + 1);
  if (!replaced) {
    balancers_.putBack(name, look.step.now);
  }
  marks_.tellOnceWritten(
      replaced ? DrainEvent{EventKind::NodeReplaced, name, {}, "a new node has taken its place"}
               : comebackOf(name, mark));
}

void NodePhases::startNoCommands() {
  for (auto& [name, mark] : marks_.wanted()) {
    const Track& track = tracks_[name];
    if (mark.phase == Phase::Draining && track.attempted) {
      enter(Phase::Emptied, name);
    } else if (mark.phase == Phase::Emptied && !track.attempted && !track.verified) {
      enter(Phase::Draining, name);
    }
    if (!track.attempted) {
      mark.emptied_at = {};
    }
  }
}

void NodePhases::giveUp(const Symbol& name, std::string why, Calls& calls, Step& step) {
  const auto found = tracks_.find(name);
  if (found == tracks_.end()) {
    return;
  }
  Track& track = found->second;
  if (!track.command_runs) {
    track.given_up = true;
    if (!why.empty()) {
      failures_[name] = std::move(why);
    }
  } else if (track.ending.empty()) {
    track.ending = std::move(why);
    calls.ask(EndCommand{name}, step);
  }
}

std::vector<Symbol> NodePhases::runningCommands() const {
  return {std::from_range, tracks_ | std::views::filter([](const auto& entry) {
                             return entry.second.command_runs;
                           }) | std::views::keys};
}

bool NodePhases::awaitsComebacks() const {
  return std::ranges::any_of(marks_.wanted(), [&](const auto& entry) {
    return entry.second.phase == Phase::Upgraded && !tracks_.at(entry.first).given_up;
  });
}

}  // namespace ebbway::executor
