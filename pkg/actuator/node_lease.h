#pragma once

#include "pkg/executor/actions.h"
#include "pkg/kube/client.h"

namespace ebbway {

// Throws an InputError if it is worth trying again.
executor::HoldNodeLease::Answer holdNodeLease(kube::Client& client,
                                              const executor::HoldNodeLease& hold,
                                              const kube::CallOptions& call);

}  // namespace ebbway
