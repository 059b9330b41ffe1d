#pragma once

#include "pkg/drain/release.h"
#include "pkg/kube/client.h"

// The writes of a move whose replacement starts first. Each is one write to the pod, which holds
// only for the version that was read, and leaves an Event.
namespace ebbway {

// Takes the pod out of its ReplicaSet, marks it, and ties it to its Deployment. A Conflict if the
// pod is no longer as `pod` shows it.
Result<> releasePod(kube::Client& client, const Pod& pod, const Release& release,
                    const Deployment& deployment, const kube::CallOptions& call = {},
                    bool dry_run = false);

// Gives the pod back to its ReplicaSet, which then deletes one pod too many. With `failed`, the
// webhook lets the pod's next evictions by. Returns whether it was still released.
Result<bool> restorePod(kube::Client& client, const Pod& pod, std::string_view why, bool failed,
                        const kube::CallOptions& call);

}  // namespace ebbway
