#include "pkg/drain/budgets.h"

namespace ebbway {

void RemainingBudgets::removePod(const Snapshot& snapshot, const Pod& pod) {
  for (const PodDisruptionBudget* budget : snapshot.budgetsOf(pod)) {
    ++spent_[budget->key];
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

bool neverAllowsEviction(const PodDisruptionBudget& budget, const Snapshot& snapshot,
                         const Pod& pod) {
  // While a workload starts up, the budget's status counts only the pods made so far.
  const Controller* controller = snapshot.controllerOf(pod);
  const int64_t replicas =
      std::max(budget.expected_pods, controller ? controller->replicas.value_or(0) : 0);
  const bool size_known =
      replicas > 0 && (controller != nullptr || !pod.controller || !pod.controller->kind);
  constexpr int64_t kAnySize = 1'000'000'000;
  return budget.mostDisruptions(size_known ? replicas : kAnySize) <= 0;
}

}  // namespace ebbway
