#pragma once

#include "pkg/executor/actions.h"
#include "pkg/kube/client.h"
#include "pkg/planner/pod_rules.h"

// Asks the API server what it would do, and has it do nothing.
namespace ebbway {

// These two throw an InputError if it is worth asking again.
executor::TryReplacement::Answer tryReplacement(kube::Client& client,
                                                const executor::TryReplacement& trial,
                                                const kube::CallOptions& call);
executor::TryEviction::Answer tryEviction(kube::Client& client, const PodPtr& pod,
                                          const kube::CallOptions& call);

// The answers for the pods of these nodes, as far as it gives any. Without `with_replacements` it
// asks only about work that may migrate.
planner::DryRunAnswers dryRunsFor(kube::Client& client, std::span<const Symbol> nodes,
                                  const planner::PodRules& rules, bool with_replacements);

}  // namespace ebbway
