#pragma once

#include "pkg/snapshot/snapshot.h"

namespace ebbway {

std::optional<int64_t> ordinalOf(const Pod& pod);

// Unless it is Parallel, a StatefulSet makes no pod while an earlier one is missing, ending or not
// available. These are the earlier ones that would keep it from making this pod again just now.
std::vector<ObjectKey> membersHoldingUp(const Pod& pod, const Snapshot& snapshot, Time now);

}  // namespace ebbway
