#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "pkg/api/pod.h"

namespace ebbway {

enum class Outcome : uint8_t {
  // The rule abstains. From the whole chain it means that the pod can move.
  Undefined,
  Drainable,
  Blocked,
  // The pod neither blocks nor moves.
  Skip,
};

// Where cluster-autoscaler has a name for a reason, this is that name.
enum class BlockReason : uint8_t {
  None,
  ControllerNotFound,
  MinReplicasReached,
  NotReplicated,
  LocalStorageRequested,
  NotSafeToEvictAnnotation,
  UnmovableKubeSystemPod,
  NotEnoughPdb,
  BlockedByOnCompletionPod,
  NoPlaceToMovePods,
  ScaleDownDisabledAnnotation,
  DoNotDisruptAnnotation,
  MultiplePdbs,
  BlockedByRule,
};

std::string_view nameOf(BlockReason reason);

struct Verdict {
  Outcome outcome = Outcome::Undefined;
  BlockReason reason = BlockReason::None;
  // The budget, volume or user's rule that the reason is about.
  Symbol subject;
  // When set, the verdict counts only in place of one of these outcomes from a later rule.
  std::vector<Outcome> overrides;
  // Filled in by the chain.
  Symbol rule;

  static Verdict abstain() { return {}; }
  static Verdict drainable() { return {Outcome::Drainable}; }
  static Verdict skip() { return {Outcome::Skip}; }
  static Verdict block(BlockReason reason, Symbol subject = {}) {
    return {Outcome::Blocked, reason, std::move(subject)};
  }

  bool blocked() const { return outcome == Outcome::Blocked; }
};

// Why a blocked pod is blocked, as a clause about it: "it has no controller".
std::string describeBlock(const Verdict& verdict, const Pod& pod);

}  // namespace ebbway
