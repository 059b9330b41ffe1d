#pragma once

#include <vector>

#include "pkg/base/symbol.h"

namespace ebbway {

// How one project marks the pods that restart together when one of them is evicted.
struct GangRow {
  Symbol name;
  // Members have all of these, with the same values.
  std::vector<Symbol> labels;
  std::vector<Symbol> annotations;
  // The others restart only if the eviction fails the pod's Job.
  bool only_if_job_fails = false;
  // Gangs that differ only in the last label are replicas of one service.
  bool replicated = false;
  // Its scheduler marks a StatefulSet's pods too, and nothing restarts those together.
  bool spares_stateful_sets = false;
};

inline std::vector<GangRow> knownGangs() {
  return {
      {.name = "LeaderWorkerSet",
       .labels = {"leaderworkerset.sigs.k8s.io/name", "leaderworkerset.sigs.k8s.io/group-index"},
       .replicated = true},
      {.name = "Kubeflow", .labels = {"training.kubeflow.org/job-name"}},
      {.name = "JobSet", .labels = {"jobset.sigs.k8s.io/jobset-name"}, .only_if_job_fails = true},
      {.name = "Volcano",
       .annotations = {"scheduling.k8s.io/group-name"},
       .spares_stateful_sets = true}};
}

}  // namespace ebbway
