#pragma once

#include <absl/container/flat_hash_set.h>

#include "pkg/snapshot/snapshot.h"

namespace ebbway {

// What the cluster has shown of an upgrade by a drainer that leaves no marks.
struct UpgradeSigns {
  // The nodes that have come back from a drain, and their pools.
  absl::flat_hash_set<Symbol> returned;
  absl::flat_hash_set<Symbol> pools;
  // When the first was cordoned.
  Time since;

  bool saysTurnIsToCome(const Node& node, const Snapshot& snapshot) const {
    if (returned.contains(node.name())) {
      return false;
    }
    return (pools.contains(node.pool) && node.created_at <= since) ||
           (snapshot.anyPoolMixesKubelets() && node.kubelet_version != 0 &&
            node.kubelet_version < snapshot.newestKubeletIn(node.pool));
  }
};

}  // namespace ebbway
