#pragma once

#include <absl/container/flat_hash_map.h>

#include "pkg/drain/verdict.h"
#include "pkg/snapshot/snapshot.h"

namespace ebbway {

inline constexpr BlockReason kNotEnoughPdb{
    "NotEnoughPdb", "PodDisruptionBudget {namespace}/{subject} allows no disruption",
    "relax the budget"};
inline constexpr BlockReason kMultiplePdbs{
    "MultiplePdbs",
    "more than one PodDisruptionBudget covers it, and the Eviction API refuses such pods",
    "narrow the budgets' selectors so that only one covers it"};

// Disruptions that are planned or approved, and that the budgets' status does not show. Drains and
// preemption both count with it. The budgets must outlive it.
class BudgetLedger {
 public:
  int64_t spent(const PodDisruptionBudget& budget) const;
  int64_t remaining(const PodDisruptionBudget& budget) const {
    return budget.disruptions_allowed - spent(budget);
  }
  // By budget. Some may be 0.
  const absl::flat_hash_map<const PodDisruptionBudget*, int64_t>& all() const { return spent_; }
  // How many rounds of disruptions the rest of this holds, on the budgets that `part` draws on.
  int64_t contentionWith(const BudgetLedger& part) const;

  // These charge below zero if need be.
  void spend(const PodDisruptionBudget& budget, int64_t pods = 1) { spent_[&budget] += pods; }
  void spend(const BudgetLedger& more, int64_t times = 1);
  // As cluster-autoscaler counts: every budget that covers the pod, whatever its readiness.
  void removePod(const Snapshot& snapshot, const Pod& pod);

 private:
  absl::flat_hash_map<const PodDisruptionBudget*, int64_t> spent_;
};

// Whether the Eviction API would delete the pod without drawing on the budget that covers it.
bool evictionIsFree(const Pod& pod, const PodDisruptionBudget& budget);

// The budget that evicting the pod draws on, or null.
const PodDisruptionBudget* budgetDrawnBy(const Pod& pod, const Snapshot& snapshot);

// What the Eviction API would answer once `ledger` has been spent.
Verdict evictionVerdict(const Pod& pod, const Snapshot& snapshot, const BudgetLedger& ledger);

// Whether the budget would refuse to let the pod go even with all replicas healthy.
bool neverAllowsEviction(const PodDisruptionBudget& budget, const Snapshot& snapshot,
                         const Pod& pod);

// With the status that the disruption controller would write, had it seen all of the snapshot.
PodDisruptionBudget recounted(PodDisruptionBudget budget, const Snapshot& snapshot);

}  // namespace ebbway
