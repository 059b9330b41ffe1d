#pragma once

#include "pkg/snapshot/snapshot.h"

namespace ebbway {

// What is left of each budget as a simulation removes pods, counted as cluster-autoscaler counts:
// from `status.disruptionsAllowed`, whatever the pod's readiness. Cheap to copy.
class RemainingBudgets {
 public:
  int64_t of(const PodDisruptionBudget& budget) const {
    return budget.disruptions_allowed - spent_.valueOr(budget.key, 0);
  }

  // Charges every budget that covers the pod, below zero if need be.
  void removePod(const Snapshot& snapshot, const Pod& pod);

 private:
  CowMap<ObjectKey, int64_t> spent_;
};

// Whether the Eviction API would delete the pod without drawing on the budget that covers it.
bool evictionIsFree(const Pod& pod, const PodDisruptionBudget& budget);

// Whether the budget would refuse to let the pod go even with all replicas healthy.
bool neverAllowsEviction(const PodDisruptionBudget& budget, const Snapshot& snapshot,
                         const Pod& pod);

}  // namespace ebbway
