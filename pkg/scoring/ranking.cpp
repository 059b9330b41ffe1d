#include "pkg/scoring/ranking.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <numeric>

namespace ebbway {

ScoringPolicy ScoringPolicy::defaults() {
  return {{allSafeguards().begin(), allSafeguards().end()},
          {{"Fragmentation", 300, fragmentationPriority()},
           {"Drainability", 10, drainabilityPriority()},
           {"MostAllocated", 1, mostAllocatedPriority()}}};
}

std::vector<Rank> rankNodes(const ScoringContext& context, const ScoringPolicy& policy) {
  const size_t count = context.nodes.size();
  std::vector<Rank> ranks(count);
  if (count == 0) {
    return ranks;
  }

  std::vector<uint32_t> penalties(count);
  for (const Safeguard& safeguard : policy.safeguards) {
    if (safeguard.penalize(context, penalties)) {
      const uint32_t least = std::ranges::min(penalties);
      const uint32_t widest = (1U << safeguard.bits) - 1;
      for (size_t i = 0; i < count; ++i) {
        ranks[i] = (ranks[i] << safeguard.bits) + widest -
                   std::min(std::exchange(penalties[i], 0) - least, widest);
      }
    }
  }

  std::vector<double> scores(count);
  std::vector<double> totals(count);
  double weights = 0;
  for (const WeightedPriority& priority : policy.priorities) {
    priority.score(context, scores);
    weights += priority.weight;
    for (size_t i = 0; i < count; ++i) {
      totals[i] += priority.weight * scores[i];
    }
  }
  constexpr unsigned kScoreBits = 24;
  const double scale = weights > 0 ? ((1U << kScoreBits) - 1) / weights : 0;
  for (size_t i = 0; i < count; ++i) {
    ranks[i] = (ranks[i] << kScoreBits) + static_cast<uint32_t>(totals[i] * scale);
  }
  return ranks;
}

size_t pickBest(std::span<const Rank> ranks, Random& random) {
  const Rank best = std::ranges::max(ranks);
  size_t skip = randomBelow(random, std::ranges::count(ranks, best));
  return std::ranges::find_if(ranks, [&](Rank rank) { return rank == best && skip-- == 0; }) -
         ranks.begin();
}

std::vector<int> extenderScores(std::span<const Rank> ranks, size_t winner) {
  std::vector<Rank> levels{ranks.begin(), ranks.end()};
  std::ranges::sort(levels);
  levels.erase(std::ranges::unique(levels).begin(), levels.end());

  constexpr int kRunnerUp = kMaxExtenderScore - 2;
  const int64_t top = std::ssize(levels) - 1;
  std::vector<int> scores(ranks.size());
  for (size_t i = 0; i < ranks.size(); ++i) {
    const int64_t level = std::ranges::lower_bound(levels, ranks[i]) - levels.begin();
    if (level == top) {
      scores[i] = kRunnerUp;
    } else if (level > 0) {
      scores[i] = static_cast<int>(1 + level * (kRunnerUp - 1) / top);
    }
  }
  scores[winner] = kMaxExtenderScore;
  return scores;
}

std::vector<size_t> shortlist(std::span<const NodeInfo* const> nodes, std::span<const Rank> ranks,
                              size_t size, Random& random) {
  if (nodes.empty()) {
    return {};
  }
  // Ties go to the nodes after a random one.
  const size_t first = randomBelow(random, nodes.size());
  const auto better = [&](size_t left, size_t right) {
    return ranks[left] != ranks[right] ? ranks[left] > ranks[right] : left - first < right - first;
  };
  std::vector<size_t> kept(nodes.size());
  std::ranges::iota(kept, 0);
  size = std::min(size, kept.size());
  std::ranges::partial_sort(kept, kept.begin() + static_cast<ptrdiff_t>(size), better);
  kept.resize(size);

  absl::flat_hash_map<const char*, size_t> best_in_zone;
  for (size_t i = 0; i < nodes.size(); ++i) {
    size_t& best = best_in_zone.try_emplace(nodes[i]->node().zone.view().data(), i).first->second;
    best = better(i, best) ? i : best;
  }
  for (const auto& [zone, best] : best_in_zone) {
    if (!std::ranges::contains(kept, best)) {
      kept.push_back(best);
    }
  }
  std::ranges::sort(kept, better);
  return kept;
}

}  // namespace ebbway
