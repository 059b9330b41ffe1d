#pragma once

#include "pkg/snapshot/snapshot.h"

// What can be said of a pod's workload without the tables of operators and gangs.
namespace ebbway {

// Ready, not on its way out, and on a node that answers. A lost node's pods stay Ready for a while.
bool serves(const Pod& pod, const Snapshot& snapshot);

// When a pod that serves has done so for its controller's minReadySeconds. `controller` may be
// null.
Time availableAt(const Pod& pod, const Controller* controller);
inline bool isAvailable(const Pod& pod, const Snapshot& snapshot, Time now) {
  return serves(pod, snapshot) && availableAt(pod, snapshot.controllerOf(pod)) <= now;
}

// Whether its controller makes the next pod while this one is still ending. A StatefulSet reuses
// the name, and so has to wait.
inline bool overlapsReplacement(const Pod& pod) { return !pod.ownedBy(Kind::StatefulSet); }

// What its users edit: the object above its controller, or else the controller, or else the pod.
WorkloadKey topOwnerOf(const Pod& pod, const Snapshot& snapshot);
// Such as "Deployment shop/web".
inline std::string workloadOf(const Pod& pod, const Snapshot& snapshot) {
  return topOwnerOf(pod, snapshot).str();
}

// The pods that stand in for it: a Deployment's across its ReplicaSets, or one controller's.
WorkloadKey replicaKeyOf(const Pod& pod, const Snapshot& snapshot);
WorkloadKey replicaKeyOf(const Controller& controller);

// Some pods that belong together, without those that have begun to end.
struct Replicas {
  std::vector<const Pod*> pods;
  // Those that have no node, which are not in `pods`.
  std::vector<const Pod*> pending;
  int64_t serving = 0;
  // When each of those that serve, and has a minReadySeconds, is available.
  std::vector<Time> available_at;
  std::vector<const Controller*> controllers;
  // Some pod's controller states no size.
  bool size_unknown = false;

  void add(const Pod& pod, const Controller* controller, const Snapshot& snapshot);
  void add(const Controller& controller);
  int64_t available(Time now) const;
  // How many pods the controllers keep running.
  int64_t wanted() const;
  // Placed or not.
  std::vector<const Pod*> notServing(const Snapshot& snapshot) const;
};

// From the snapshot's index, at a cost that grows with the workload alone.
Replicas replicasUnder(const WorkloadKey& key, const Snapshot& snapshot);

// The pods that a selector matches, terminating and pending ones too.
std::vector<const Pod*> podsSelectedBy(const Symbol& ns, const LabelSelector& selector,
                                       const Snapshot& snapshot);

}  // namespace ebbway
