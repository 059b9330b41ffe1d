#pragma once

#include <optional>
#include <string>

#include "pkg/snapshot/snapshot.h"

namespace ebbway {

// How long a drain is to wait for the pod to end before it evicts it, by the annotation
// ebbway.io/wait on the pod or its controller. Empty if there is none that can be read.
std::optional<Duration> waitAskedFor(const Pod& pod, const Snapshot& snapshot);

// The annotation by which the pod asks not to be moved now, as a clause about it. Empty if none.
std::string pleaOf(const Pod& pod, const Snapshot& snapshot, Time now);

}  // namespace ebbway
