#include "pkg/executor/node_leases.h"

namespace ebbway::executor {
namespace {

constexpr Duration kShortestTerm = std::chrono::minutes{10};
constexpr Duration kRivalPoll = std::chrono::seconds{2};
constexpr int kRenewalsATerm = 4;

}  // namespace

bool hasNodeLeases(const Snapshot& snapshot) {
  return snapshot.find<Namespace>({{}, kNodeLeaseNamespace}) != nullptr;
}

NodeLeases::NodeLeases(const NodeMarks& marks, const Snapshot& snapshot, Duration longest_absence)
    : marks_(marks), term_(std::max(kShortestTerm, longest_absence)) {
  for (const auto& [name, mark] : marks.wanted()) {
    if (hasNodeLeases(snapshot) && mark.emptied_at != Time{} && mark.phase <= Phase::Back) {
      leases_[name];
    }
  }
}

bool NodeLeases::isHeld(const Symbol& name, const Look& look) {
  if (!hasNodeLeases(look.seen)) {
    return true;
  }
  const std::optional<HoldNodeLease::Answer>& answer = leases_[name].answer;
  if (answer && !answer->rival.empty()) {
    look.step.waits.push_back(
        {WaitReason::NodeLease,
         name,
         {},
         fmt::format("{} holds the Lease {}/node-{}", answer->rival, kNodeLeaseNamespace, name)});
  }
  return answer && answer->rival.empty();
}

void NodeLeases::write(Calls& calls, Step& step) {
  for (const auto& [name, lease] : leases_) {
    const auto mark = marks_.wanted().find(name);
    const bool wanted = mark != marks_.wanted().end() && infoOf(mark->second.phase).closed;
    if (!wanted || step.reached(lease.due_at)) {
      calls.ask(HoldNodeLease{marks_.node(name), wanted ? term_ : Duration::zero()}, step);
    }
  }
}

void NodeLeases::onOutcome(const HoldNodeLease& hold, const Outcome& outcome, Step& step) {
  if (!outcome) {
    return;
  }
  const auto& answer = std::get<HoldNodeLease::Answer>(*outcome);
  if (!answer.refusal.empty() && !std::exchange(warned_, true)) {
    step.events.push_back(
        {EventKind::Warning,
         {},
         {},
         fmt::format("cannot write the Leases in {}, so {}: {}", kNodeLeaseNamespace,
                     hold.term > Duration::zero() ? "a node may be fenced while it is down"
                                                  : "they are left to run out",
                     answer.refusal)});
  }
  if (hold.term == Duration::zero()) {
    leases_.erase(hold.node->name());
  } else {
    leases_[hold.node->name()] = {
        answer, step.now + (answer.rival.empty() ? term_ / kRenewalsATerm : kRivalPoll)};
  }
}

}  // namespace ebbway::executor
