#include "pkg/api/workloads.h"

#include <algorithm>

namespace ebbway {

bool isControllerKind(Kind kind) {
  return kind == Kind::ReplicationController || kind == Kind::ReplicaSet ||
         kind == Kind::StatefulSet || kind == Kind::DaemonSet || kind == Kind::Job;
}

int64_t PodDisruptionBudget::mostDisruptions(int64_t replicas) const {
  if (max_unavailable) {
    return std::min(replicas, max_unavailable->of(replicas));
  }
  // With neither field the disruption controller expects no pods, and allows nothing.
  return min_available ? std::max<int64_t>(0, replicas - min_available->of(replicas)) : 0;
}

}  // namespace ebbway
