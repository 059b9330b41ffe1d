#pragma once

#include "pkg/snapshot/snapshot.h"

// A pod that has been taken out of its ReplicaSet, so that another starts while it still serves.
namespace ebbway {

// The pod's mark. With it, anybody can finish the move or undo it.
struct Release {
  Symbol replica_set;
  Symbol replica_set_uid;
  Symbol template_hash;
  // How many of the Deployment's pods were Ready, this one included.
  int64_t ready = 1;
  // From then on, a move that cannot finish is undone.
  Time until;
  bool by_webhook = false;

  // For a pod that `whyNotStartFirst` has nothing against. Its minReadySeconds is added to `until`.
  static Release planFor(const Pod& pod, const Snapshot& snapshot, Time until, bool by_webhook);
  // Empty unless the pod has a mark that can be read.
  static std::optional<Release> of(const Pod& pod);
  std::string str() const;
};

struct MoveState {
  enum class Next : uint8_t { Wait, Evict, Undo };

  Next next = Next::Wait;
  // Null once it has gone.
  const Controller* replica_set = nullptr;
  // Every pod that the Deployment wants has a node.
  bool placed = true;
};

// The ReplicaSet that the pod was released from. Null once that has gone.
const Controller* replicaSetLeftBy(const Pod& pod, const Release& release,
                                   const Snapshot& snapshot);

// However late it is: a move that is overdue is undone only if it is not seen through first.
MoveState stateOfMove(const Pod& pod, const Release& release, const Snapshot& snapshot, Time now);

// Whether a pod of this ReplicaSet's Deployment is released, and not yet on its way out.
// Moves whose time ran out before `since` do not count.
bool hasReleasedPod(const Controller& replica_set, const Snapshot& snapshot, Time since = {});

}  // namespace ebbway
