#include "pkg/drain/budgets.h"

namespace ebbway {
namespace {

// While a workload starts up, the budget's status counts only the pods made so far.
int64_t sizeUnder(const PodDisruptionBudget& budget, const Snapshot& snapshot, const Pod& pod) {
  const Controller* controller = snapshot.controllerOf(pod);
  const int64_t wanted = controller ? controller->replicas.value_or(0) : 0;
  const Tally* siblings = snapshot.replicasOf(pod);
  if (siblings && siblings->total.live > budget.expected_pods) {
    int64_t covered = 0;
    snapshot.cohorts().forEachMatch(
        budget.key.ns, budget.selector,
        [&](const Labels& /*labels*/, const Tally& pods) { covered += pods.total.live; });
    // It picks only some, such as a database's master by its role.
    if (covered > 0 && covered < siblings->total.live) {
      return std::max(budget.expected_pods, covered);
    }
  }
  return std::max(budget.expected_pods, wanted);
}

}  // namespace

int64_t BudgetLedger::spent(const PodDisruptionBudget& budget) const {
  const auto entry = spent_.find(&budget);
  return entry == spent_.end() ? 0 : entry->second;
}

int64_t BudgetLedger::contentionWith(const BudgetLedger& part) const {
  int64_t rounds = 0;
  for (const auto& [budget, pods] : part.spent_) {
    rounds += (spent(*budget) - pods) / std::max<int64_t>(1, budget->disruptions_allowed);
  }
  return rounds;
}

void BudgetLedger::spend(const BudgetLedger& more, int64_t times) {
  for (const auto& [budget, pods] : more.spent_) {
    spend(*budget, pods * times);
  }
}

void BudgetLedger::removePod(const Snapshot& snapshot, const Pod& pod) {
  for (const PodDisruptionBudget* budget : snapshot.budgetsOf(pod)) {
    spend(*budget);
  }
}

bool evictionIsFree(const Pod& pod, const PodDisruptionBudget& budget) {
  if (pod.phase != PodPhase::Running || pod.terminating()) {
    return true;
  }
  return !pod.ready &&
         (budget.always_evict_unhealthy ||
          (budget.desired_healthy > 0 && budget.current_healthy >= budget.desired_healthy));
}

const PodDisruptionBudget* budgetDrawnBy(const Pod& pod, const Snapshot& snapshot) {
  const Budgets budgets = snapshot.budgetsOf(pod);
  return budgets.empty() || evictionIsFree(pod, *budgets.front()) ? nullptr : budgets.front();
}

Verdict evictionVerdict(const Pod& pod, const Snapshot& snapshot, const BudgetLedger& ledger) {
  const Budgets covering = snapshot.budgetsOf(pod);
  if (covering.empty() || pod.phase != PodPhase::Running || pod.terminating()) {
    return Verdict::drainable();
  }
  if (covering.size() > 1) {
    return Verdict::block(kMultiplePdbs);
  }
  // It refuses while more evictions than this await the disruption controller.
  constexpr size_t kMaxDisruptedPods = 2000;
  const PodDisruptionBudget& budget = *covering.front();
  const bool allows = !budget.stale && ledger.remaining(budget) > 0 &&
                      budget.disrupted_pods.size() <= kMaxDisruptedPods;
  return allows || evictionIsFree(pod, budget) ? Verdict::drainable()
                                               : Verdict::block(kNotEnoughPdb, budget.key.name);
}

bool neverAllowsEviction(const PodDisruptionBudget& budget, const Snapshot& snapshot,
                         const Pod& pod) {
  if (!budget.sync_error.empty()) {
    return true;
  }
  const Controller* controller = snapshot.controllerOf(pod);
  const int64_t replicas = sizeUnder(budget, snapshot, pod);
  const bool size_known =
      replicas > 0 && (controller != nullptr || !pod.controller || !pod.controller->kind);
  constexpr int64_t kAnySize = 1'000'000'000;
  return budget.mostDisruptions(size_known ? replicas : kAnySize) <= 0;
}

PodDisruptionBudget recounted(PodDisruptionBudget budget, const Snapshot& snapshot) {
  budget.stale = false;
  budget.expected_pods = budget.current_healthy = 0;
  snapshot.cohorts().forEachMatch(budget.key.ns, budget.selector,
                                  [&](const Labels& /*labels*/, const Tally& pods) {
                                    budget.expected_pods += pods.total.live;
                                    budget.current_healthy += pods.healthy;
                                  });
  budget.current_healthy -= std::ranges::count_if(budget.disrupted_pods, [&](const Symbol& name) {
    const Pod* pod = snapshot.find<Pod>({budget.key.ns, name});
    return pod && pod->ready && !pod->terminating() && budget.selector.matches(pod->labels);
  });
  budget.desired_healthy = budget.expected_pods - budget.mostDisruptions(budget.expected_pods);
  budget.disruptions_allowed =
      std::max<int64_t>(budget.current_healthy - budget.desired_healthy, 0);
  return budget;
}

}  // namespace ebbway
