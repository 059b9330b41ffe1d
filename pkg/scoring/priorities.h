#pragma once

#include <functional>
#include <span>
#include <string>

#include "pkg/base/random.h"
#include "pkg/drain/upgrade_signs.h"
#include "pkg/scoring/devices.h"
#include "pkg/snapshot/snapshot.h"

namespace ebbway {

// A node that pods were steered to in vain. All that an extender sees of a bind that failed is the
// pod coming back.
struct Setback {
  Symbol node;
  // How often this very pod came back from it. With 0, only other pods did.
  uint32_t returns = 0;
};

// One pod and the nodes that it fits.
struct ScoringContext {
  const Snapshot& snapshot;
  const Pod& pod;
  std::span<const NodeInfo* const> nodes;
  Random& random;
  // One for each node, from a simulation in which pods share GPUs. Otherwise empty.
  std::span<const FreeDevices* const> free_gpus = {};
  // From a live cluster, the latest last.
  std::span<const Setback> setbacks = {};
  // From a plan: the node of the Ready pod that this one replaces. A live cluster still shows that
  // pod, as terminating.
  const Node* predecessors_node = nullptr;
  // From a live cluster in which nodes have lately been drained.
  const UpgradeSigns* upgrade = nullptr;
  // From the plan of an upgrade, one for each node: 1 if its turn is still to come.
  std::span<const uint8_t> to_come = {};
};

// Writes a score from 0 to 1 for each of the context's nodes, which are never none. Higher wins.
// It may be called from several threads at once.
using Priority = std::function<void(const ScoringContext&, std::span<double> scores)>;

struct WeightedPriority {
  std::string name;
  double weight = 1;
  Priority score;
};

Priority equalPriority();
// One node, chosen uniformly, gets 1 and the rest 0.
Priority randomPriority();
// Scales a numeric label between its extremes. Nodes without a number there come last.
Priority nodeLabelPriority(Symbol label, bool prefer_high);
Priority leastAllocatedPriority();
Priority mostAllocatedPriority();
// Pinned pods join the most pinned node, or else open the emptiest. Others keep off pinned nodes.
Priority drainabilityPriority();
// Among unpinned nodes, the one whose pods are oldest. Old pods tend to live on, so their nodes
// stay in use, while nodes of young pods are left to empty by themselves with few evictions.
// A pinned pod that must pin another node prefers the young.
Priority longevityPriority();
// Pods go where they strand the fewest devices of these extended resources, judged by the shapes
// that are common in the cluster. Nodes with devices that the pod does not need score under half.
Priority fragmentationPriority(std::vector<Symbol> resources = {kNvidiaGpu});

}  // namespace ebbway
