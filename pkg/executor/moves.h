#pragma once

#include "pkg/executor/turns.h"

namespace ebbway::executor {

// A pod that is on its way, whether it has been evicted or its replacement starts first.
struct MoveUnderWay {
  WorkloadKey workload;
  Symbol node;
  // The pod or one like it. Null if none is known.
  const Pod* model = nullptr;
  // A new pod of its workload exists.
  bool made = false;
  // Its controller is about to make one.
  bool being_made = false;
  // The new pod has yet to be made or to start, and not because it waits for its node.
  bool starting = false;
  // What relies on the pod may get no answer just now.
  bool unsettled = false;
  bool waits_for_node = false;
};

// `busy` are the workloads in which a replacement starts first.
std::vector<MoveUnderWay> movesUnderWay(std::span<const Leavers> nodes,
                                        const Replacements& replacements,
                                        const absl::flat_hash_set<WorkloadKey>& busy,
                                        const Look& look);

}  // namespace ebbway::executor
