#pragma once

#include <functional>

#include "pkg/workloads/workloads.h"

namespace ebbway::planner {

// What an operator does about its pod once a drain starts.
struct Handshake {
  // It clears the way, whatever the pod's budget says now.
  bool clears = false;
  // It steps in even if no budget holds the pod.
  bool intercepts = false;
  // It would clear the way, but for something that can pass.
  bool only_later = false;
  // What it does, or else what stops it. May be empty.
  std::string story;
};

// `is_drained` says whether a node is cordoned in the same step.
Handshake handshakeOver(const Pod& pod, const Membership& membership, const Snapshot& snapshot,
                        const std::function<bool(const Symbol&)>& is_drained);

bool isWebhookOf(const OperatorRow& row, const Symbol& webhook);

}  // namespace ebbway::planner
