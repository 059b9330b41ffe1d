#include "pkg/executor/undo.h"

#include <algorithm>

#include "pkg/api/well_known.h"
#include "pkg/executor/move_finisher.h"
#include "pkg/executor/node_leases.h"
#include "pkg/executor/steering_taints.h"

namespace ebbway::executor {

Undo::Undo(const Snapshot& snapshot, Duration timeout, Time now)
    : deadlines_(timeout, Duration::zero(), {}, now) {
  snapshot.forEachNode([&](const NodeInfo& info) {
    const Traces traces{info.nodePtr(), isSteeredAround(&info),
                        info.node().annotations.has(keys::kDrainMark),
                        hasNodeLeases(snapshot) && info.node().annotations.has(keys::kDrainMark)};
    if (traces.tainted || traces.marked) {
      nodes_[info.name()] = traces;
    }
  });
  snapshot.released().forEach(
      [&](const ObjectKey& /*key*/, const PodPtr& pod) { released_[pod->uid] = pod; });
}

void Undo::onSuccess(const Action& action, const Answer& answer, Step& step) {
  deadlines_.noteProgress(step.now);
  if (const auto* restore = std::get_if<RestorePod>(&action)) {
    MoveFinisher::onOutcome(*restore, answer, step);
    released_.erase(restore->pod->uid);
    return;
  }
  if (const auto* hold = std::get_if<HoldNodeLease>(&action)) {
    if (const auto traces = nodes_.find(hold->node->name()); traces != nodes_.end()) {
      traces->second.leased = false;
    }
    return;
  }
  const auto* write = std::get_if<WriteMark>(&action);
  const auto traces =
      nodes_.find(write ? write->node->name() : std::get<SetSteeringTaint>(action).node);
  if (traces == nodes_.end()) {
    return;
  }
  traces->second.tainted = false;
  if (write || !traces->second.marked) {
    const bool cordoned = write != nullptr && std::get<WriteMark::Answer>(answer).cordoned;
    step.events.push_back({EventKind::Undone,
                           traces->first,
                           {},
                           fmt::format("nothing of the drain is left on the node{}",
                                       cordoned ? ", but somebody else has cordoned it" : "")});
    nodes_.erase(traces);
  }
}

Step Undo::next(const Situation& situation, std::span<const Completion> completions, Time now) {
  Step step{now};
  for (const auto& [action, outcome] : calls_.begin(situation, completions, now)) {
    if (outcome) {
      onSuccess(action, *outcome, step);
    }
  }
  for (const auto& [uid, pod] : released_) {
    calls_.ask(RestorePod{pod, "the drain was aborted"}, step);
  }
  for (const auto& [name, traces] : nodes_) {
    if (traces.leased) {
      calls_.ask(HoldNodeLease{traces.node}, step);
      continue;
    }
    calls_.ask(traces.tainted ? Action{SetSteeringTaint{name, false}}
                              : WriteMark{traces.node, std::nullopt, true},
               step);
  }
  if (!situation.muted.empty()) {
    step.waits.push_back({WaitReason::ClusterUnseen, {}, {}, situation.muted});
  }
  calls_.end(step);

  // What cannot be undone does not hold up the rest.
  for (const Wait& late : deadlines_.overdue(step)) {
    failure_ = failure_.value_or(late);
    std::erase_if(released_, [&](const auto& entry) {
      return late.node.empty() || entry.second->key == late.pod;
    });
    std::erase_if(nodes_, [&](const auto& entry) {
      return late.node.empty() || (entry.first == late.node && late.pod.name.empty());
    });
  }
  if (!situation.rival.empty()) {
    failure_ = {WaitReason::CallRefused, {}, {}, situation.rival + " has taken the Lease"};
  }
  step.last = !situation.rival.empty() || (nodes_.empty() && released_.empty());
  if (step.last) {
    step.events.push_back(
        failure_ ? DrainEvent{EventKind::Stopped, failure_->node, failure_->pod, failure_->message}
                 : DrainEvent{EventKind::Done, {}, {}, "nothing of any drain is left"});
  }
  return step;
}

}  // namespace ebbway::executor
