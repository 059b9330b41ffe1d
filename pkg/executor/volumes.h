#pragma once

#include "pkg/executor/mark.h"
#include "pkg/snapshot/snapshot.h"

namespace ebbway::executor {

// Adds to the mark the volumes of these pods.
void noteVolumes(std::span<const PodPtr> leaving, const Snapshot& snapshot, Mark& mark);

// Takes off the mark those that are detached, or that a pod which stays uses, and waits for the
// rest.
std::optional<Wait> untilDetached(const NodeInfo& node, const Snapshot& snapshot, Mark& mark);

}  // namespace ebbway::executor
