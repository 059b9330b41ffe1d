#pragma once

#include "pkg/executor/actions.h"
#include "pkg/kube/client.h"

namespace ebbway {

// Throws an InputError if the pod cannot be read.
executor::InspectPod::Answer inspectPod(kube::Client& client, const Pod& pod,
                                        const kube::CallOptions& call);

// A pod that has gone counts as granted.
executor::Evict::Answer askToEvict(kube::Client& client, const executor::Evict& evict, bool dry_run,
                                   const kube::CallOptions& call);

}  // namespace ebbway
