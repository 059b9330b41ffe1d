#include "pkg/planner/advice.h"

#include <fmt/ranges.h>

#include "pkg/api/well_known.h"
#include "pkg/drain/start_first.h"

namespace ebbway::planner {
namespace {

constexpr std::string_view kOrStartFirst =
    "; or start its replacement first, with `ebbway drain --start-first`, or with the chart's "
    "startFirst webhook and the annotation ebbway.io/start-first: \"true\"";
constexpr std::string_view kAndStartFirst =
    "; to stay up all the same, also annotate it ebbway.io/start-first: \"true\", for the chart's "
    "startFirst webhook";

void adviseOnBudget(const PodDisruptionBudget& budget, const Pod& pod, const DrainContext& context,
                    RuleSet rules, const OperatorRow* run_by, Blocker& blocker) {
  const auto say = [&](bool clears, std::string_view what, std::string_view fix) {
    blocker.clears_by_waiting = clears;
    blocker.message = fmt::format("PodDisruptionBudget {} {}", budget.key, what);
    blocker.fix = fix;
  };
  const auto editing = std::bind_front(fixForBudget, std::cref(budget), run_by);
  blocker.budgets = {budget.key};
  if (!budget.sync_error.empty()) {
    say(false,
        fmt::format("allows nothing, because its pods cannot be counted: {}", budget.sync_error),
        editing("narrow the budget's selector to pods whose controller can be scaled, or give it a "
                "whole number as minAvailable"));
  } else if (neverAllowsEviction(budget, context.snapshot, pod)) {
    // Such an operator tightens its budget while the workload is unwell.
    const bool for_now = run_by != nullptr && run_by->clears == OperatorRow::Clears::WhenHealthy;
    say(for_now,
        for_now ? fmt::format("allows no disruption until {} relaxes it", run_by->name)
                : "allows no disruption even with every pod healthy",
        editing(budget.max_unavailable ? "set the budget's maxUnavailable to 1 or more"
                                       : "add a replica, or lower the budget's minAvailable"));
    if (!whyNotStartFirst(pod, context.snapshot) && oneMoreWouldDo(pod, context.snapshot)) {
      blocker.fix += rules == RuleSet::Eviction ? kOrStartFirst : kAndStartFirst;
    }
  } else if (budget.stale) {
    say(true, "has changed, and its status has yet to follow",
        "wait for the disruption controller");
  } else if (budget.disruptions_allowed <= 0 || context.budgets->remaining(budget) > 0) {
    say(true,
        fmt::format("allows no disruption now: {} of {} pods are healthy and it needs {}",
                    budget.current_healthy, budget.expected_pods, budget.desired_healthy),
        pod.ready || rules != RuleSet::Eviction || run_by || !budget.owner.empty()
            ? "wait for its pods to become Ready, or repair them"
            : "repair its pods, or set the budget's unhealthyPodEvictionPolicy to AlwaysAllow");
  } else if (rules != RuleSet::Eviction) {
    say(true, "is used up by nodes earlier in this plan", "drain this node after the others");
  } else {
    say(false, "is used up by pods that nothing recreates",
        editing("relax the budget, or run its pods under a controller"));
  }
}

void adviseOnOverlap(const Budgets& budgets, const OperatorRow* run_by, Blocker& blocker) {
  std::vector<ObjectKey> editable;
  for (const PodDisruptionBudget* budget : budgets) {
    blocker.budgets.push_back(budget->key);
    if (budget->owner.empty()) {
      editable.push_back(budget->key);
    }
  }
  blocker.message += fmt::format(": {}", fmt::join(blocker.budgets, ", "));
  if (editable.empty()) {
    blocker.fix = "change the resources that own the budgets, so that only one covers it";
  } else if (editable.size() < budgets.size()) {
    blocker.fix =
        fmt::format("narrow the selector of {}, so that only its operator's budget covers it",
                    fmt::join(editable, " and "));
  } else if (run_by) {
    blocker.fix = fmt::format("take it out of the budgets that {} did not make", run_by->name);
  }
}

}  // namespace

std::string fixForBudget(const PodDisruptionBudget& budget, const OperatorRow* run_by,
                         std::string_view edit) {
  if (run_by && !run_by->advice.empty()) {
    return run_by->advice;
  }
  if (!budget.owner.empty()) {
    return fmt::format("change {}, whose operator writes the budget", budget.owner);
  }
  return run_by ? fmt::format("change the resource from which {} writes the budget", run_by->name)
                : std::string{edit};
}

Blocker adviseOnRule(const Verdict& verdict, const Pod& pod, const DrainContext& context,
                     RuleSet rules, const OperatorRow* run_by) {
  const BlockReason& reason = *verdict.reason;
  Blocker blocker{.pod = pod.key,
                  .reason = reason.name,
                  .workload = workloadOf(pod, context.snapshot),
                  .clears_by_waiting = verdict.lapses,
                  .message = describeBlock(verdict, pod),
                  .fix = describeFix(verdict, pod)};
  const PodDisruptionBudget* budget = nullptr;
  if (&reason == &kNotEnoughPdb) {
    budget = context.snapshot.find<PodDisruptionBudget>({pod.key.ns, verdict.subject});
    adviseOnBudget(*budget, pod, context, rules, run_by, blocker);
  } else if (&reason == &kMultiplePdbs) {
    adviseOnOverlap(context.snapshot.budgetsOf(pod), run_by, blocker);
  } else {
    blocker.constraint = (reason.annotation ? *reason.annotation : verdict.subject).str();
  }
  if (run_by && reason.name == "NotReplicated") {
    blocker.fix = fmt::format("{} recreates it, so have the operator annotate it {}: \"true\"",
                              run_by->name, keys::kSafeToEvict);
  }
  // No rule blocks a pod that has ended, but a Job's next pod would meet the same broken budget.
  const bool ends = pod.ownedBy(Kind::Job) || pod.spec->active_deadline;
  if (pod.terminating() || (ends && (!budget || budget->sync_error.empty()))) {
    blocker.clears_by_waiting = true;
  }
  return blocker;
}

Blocker adviseOnRelease(const Pod& pod, const Release& release, const Snapshot& snapshot) {
  const Controller* set = replicaSetLeftBy(pod, release, snapshot);
  return {
      .pod = pod.key,
      .reason = "BeingReplaced",
      .workload = set ? fmt::format("Deployment {}/{}", pod.key.ns, set->owner_name)
                      : workloadOf(pod, snapshot),
      .clears_by_waiting = true,
      .message = fmt::format(
          "ebbway has released it from ReplicaSet {}, and it serves until its replacement is Ready",
          release.replica_set),
      .fix = fmt::format("wait until {} at most. If nothing sees the move through, `ebbway drain "
                         "--abort` undoes it",
                         formatTime(release.until))};
}

}  // namespace ebbway::planner
