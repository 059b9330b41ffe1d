#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "pkg/scoring/priorities.h"
#include "pkg/scoring/safeguards.h"

namespace ebbway {

inline constexpr int kMaxExtenderScore = 10;

struct ScoringPolicy {
  std::vector<Safeguard> safeguards;
  std::vector<WeightedPriority> priorities;

  // What ebbway ships with.
  static ScoringPolicy defaults();
};

// Higher is better. Safeguards fill the high bits in order, and the weighted score the rest.
using Rank = uint64_t;

// One rank for each of the context's nodes.
std::vector<Rank> rankNodes(const ScoringContext& context, const ScoringPolicy& policy);

// The index of the highest rank, uniformly among ties. `ranks` is not empty.
size_t pickBest(std::span<const Rank> ranks, Random& random);

// Scores for kube-scheduler, in the order of the ranks. The winner alone gets 10, two clear of the
// rest, so that we know where the pod will go. Only the last rank gets 0.
std::vector<int> extenderScores(std::span<const Rank> ranks, size_t winner);

// Indexes, best first, of the `size` best nodes and the best of each zone that those leave out.
std::vector<size_t> shortlist(std::span<const NodeInfo* const> nodes, std::span<const Rank> ranks,
                              size_t size, Random& random);

}  // namespace ebbway
