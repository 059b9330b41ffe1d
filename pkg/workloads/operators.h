#pragma once

#include <span>
#include <string>
#include <vector>

#include "pkg/api/pod.h"

namespace ebbway {

// What we know of some pods that an operator runs. A pod must meet all the conditions that are set.
struct OperatorRow {
  // When the operator lets a pod go that its budget holds.
  enum class Clears : uint8_t {
    Never,
    // Once its pods are healthy again, which no drain brings about.
    WhenHealthy,
    OnCordon,
    // On a cordon, if another member can take over the pod's role.
    BySwitchover,
    // When its webhook, if that is installed, sees the eviction.
    ByWebhook,
    // It answers any eviction by moving the work without a pause.
    ByMigration,
  };

  Symbol name;
  Symbol owner_kind;
  Symbol owner_group;
  LabelSelector labels;
  // Pods with the same values of these labels are one workload. Empty: those of one controller.
  std::vector<Symbol> group_by;
  Clears clears = Clears::Never;
  // Part of the name of its webhook on evictions.
  std::string webhook;
  // The pod serves its own node, and is not made again elsewhere.
  bool per_node = false;
  // It is never evicted, for it ends once the pods that use it have.
  bool ends_itself = false;
  // It serves the volumes of its node's other pods, and goes once those have ended.
  bool storage = false;
  // A wave may take the workload's pods from only one node.
  bool one_node_at_a_time = false;
  // Once one pod of a node has gone, the budget makes way for that node's others.
  bool whole_node = false;
  // What to do about its budget.
  std::string advice;

  bool matches(const Pod& pod) const;
};

const std::vector<OperatorRow>& knownOperators();

// The first row that matches, or null.
const OperatorRow* operatorOf(const Pod& pod, std::span<const OperatorRow> rows);

}  // namespace ebbway
