#pragma once

#include "pkg/executor/actions.h"
#include "pkg/kube/client.h"

namespace ebbway {

// Why the replacement that is waited for does not start, as its pods or their controller put it.
// Empty if they say nothing.
std::string testimonyOf(kube::Client& client, const executor::AskWitnesses& ask,
                        const std::stop_token& stop);

}  // namespace ebbway
