#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "pkg/scoring/priorities.h"

namespace ebbway {

// A concern that outranks every weighted priority, and every safeguard after it.
struct Safeguard {
  std::string_view name;
  // Penalties saturate at this width in a node's rank. All widths together are at most 40.
  unsigned bits;
  // Adds to the penalties, which start at zero. Returns false if it has nothing to say of the pod.
  bool (*penalize)(const ScoringContext&, std::span<uint32_t> penalties);
};

// In order of precedence.
std::span<const Safeguard> allSafeguards();

// Untolerated PreferNoSchedule taints, and the autoscaler's mark on nodes that are about to go.
bool penalizeSoftTaints(const ScoringContext& context, std::span<uint32_t> penalties);
// The pod's preferred node and pod affinities and its soft spread constraints.
bool penalizeAgainstPreferences(const ScoringContext& context, std::span<uint32_t> penalties);
// More than a third of a controller's or a budget's pods on one node, or else in one zone.
bool penalizeQuorums(const ScoringContext& context, std::span<uint32_t> penalties);
// More of a budget's pods on one node than may be evicted together.
bool penalizeBudgetCrowding(const ScoringContext& context, std::span<uint32_t> penalties);

}  // namespace ebbway
