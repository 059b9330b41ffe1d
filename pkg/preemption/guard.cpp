#include "pkg/preemption/guard.h"

#include <algorithm>

#include "pkg/preemption/harm.h"

namespace ebbway {
namespace {

// Each live read may spoil the choice and lead to another.
constexpr int kMostLiveReads = 2;

HarmJudge judgeFor(const PreemptionContext& context) {
  return {context.snapshot, context.approvals, context.config.preemption.protection,
          context.preemptor.priority, context.now};
}

// The same pods as the snapshot now has them, less those that have gone.
std::vector<PodPtr> refreshed(const std::vector<PodPtr>& victims, const Snapshot& snapshot) {
  std::vector<PodPtr> current;
  for (const PodPtr& victim : victims) {
    if (const ObjectPtr* pod = snapshot.objects(Kind::Pod).find(victim->key);
        pod && (*pod)->uid == victim->uid) {
      current.push_back(std::static_pointer_cast<const Pod>(*pod));
    }
  }
  return current;
}

}  // namespace

Decision PreemptionGuard::decide(PreemptionCall call) {
  const std::scoped_lock lock{mutex_};
  std::erase_if(approvals_, [&](const Approval& approval) {
    return call.now - approval.approved_at >= call.config.preemption.approval_timeout;
  });
  const bool budgets_known =
      call.freshness != Freshness::Unsynced && call.snapshot.knows(Kind::PodDisruptionBudget);
  const PreemptionContext context{
      call.snapshot, call.preemptor, call.proposals,           approvals_,
      call.config,   call.now,       call.proposed_nodes_only, budgets_known};
  if (call.freshness != Freshness::Current && !context.exempt()) {
    return Decision::refuse(call.freshness == Freshness::Unsynced
                                ? "ebbway has not finished reading the cluster"
                                : "ebbway's view of the cluster is stale");
  }
  for (int reads = 1;; ++reads) {
    Decision decision = chooseVictims(context);
    if (!decision.namesVictims() || call.config.mode == Mode::Observe) {
      return decision;
    }
    if (call.freshness == Freshness::Current) {
      if (const Result<> read = read_live_(call.snapshot, decision.victims);
          !read && !context.exempt()) {
        return Decision::refuse("ebbway could not confirm the budgets: " + read.error().message);
      }
    }
    decision.victims = refreshed(decision.victims, call.snapshot);
    if (decision.victims.empty()) {
      return Decision::unneeded(fmt::format("its victims have left node {}", decision.node));
    }
    const Harm harm = judgeFor(context).assess(decision.victims);
    // An exempt preemptor gets one more look for harmless victims, with what was just read.
    if (harm.violations == 0 || (context.exempt() && reads > 1)) {
      remember(decision, context);
      return decision;
    }
    if (reads == kMostLiveReads) {
      return Decision::refuse(fmt::format("on node {}, {}", decision.node, harm.reason));
    }
  }
}

void PreemptionGuard::remember(const Decision& decision, const PreemptionContext& context) {
  Approval approval{std::make_shared<const Pod>(context.preemptor),
                    decision.node,
                    decision.victims,
                    {},
                    context.now};
  const HarmJudge judge = judgeFor(context);
  for (const PodPtr& victim : decision.victims) {
    for (const PodDisruptionBudget* budget : judge.budgetsDrawnOn(*victim)) {
      approval.budgets.emplace_back(budget->key, budget->version);
    }
  }
  for (Approval& earlier : approvals_) {
    earlier.stands = earlier.stands && !earlier.isFor(context.preemptor);
  }
  approvals_.push_back(std::move(approval));
}

}  // namespace ebbway
