#pragma once

#include "pkg/snapshot/snapshot.h"

namespace ebbway {

// The template from which the pod would be made again. Null if that is not known.
const Pod* templateOf(const Pod& pod, const Snapshot& snapshot);

// As `replacementFor`, but with what the pod's template and its namespace's defaults say now. What
// admission added to the pod is kept.
Pod trueReplacementFor(const Pod& pod, const Snapshot& snapshot);

// An image of the replacement that neither the pod nor any of its Ready siblings runs, or null.
const Symbol* untriedImageOf(const Pod& replacement, const Pod& pod,
                             std::span<const Pod* const> siblings);

}  // namespace ebbway
