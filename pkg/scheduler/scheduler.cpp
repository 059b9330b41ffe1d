#include "pkg/scheduler/scheduler.h"

#include <algorithm>
#include <numeric>

namespace ebbway {

Scheduler::Scheduler(Config config)
    : config_(std::move(config)),
      pin_rules_(config_.drain),
      predicates_{config_.allPredicates(), config_.filter_predicates,
                  PredicateSet{config_.filter_predicates.enabled & PredicateSet::own().enabled}} {}

std::vector<const NodeInfo*> Scheduler::nodesWithRoom(
    const Snapshot& snapshot, const Pod& pod, size_t most,
    const std::function<bool(const Symbol&)>& wanted) const {
  const NodeFilter fit = filter(snapshot, pod);
  std::vector<const NodeInfo*> nodes;
  snapshot.forEachNode([&](const NodeInfo& node) {
    if (nodes.size() < most && wanted(node.name()) && !fit.check(node).rejected()) {
      nodes.push_back(&node);
    }
  });
  return nodes;
}

Scheduler::Priorities Scheduler::prioritize(const ScoringContext& context,
                                            const Foresight& foresight) const {
  const std::vector<Rank> ranks = rank(context);
  size_t winner = pickBest(ranks, context.random);
  if (foresight) {
    std::vector<size_t> best_first(ranks.size());
    std::ranges::iota(best_first, 0);
    std::ranges::stable_sort(best_first, std::greater{},
                             [&](size_t i) { return std::pair{ranks[i], i == winner}; });
    winner = foresight(best_first);
  }
  return {winner, extenderScores(ranks, winner)};
}

size_t Scheduler::choose(const ScoringContext& context) const {
  if (!shortlists(context.snapshot)) {
    return pickBest(rank(context), context.random);
  }
  const std::vector<size_t> kept = best(context, config_.shortlist.size);
  const auto gpus = pickFrom(context.free_gpus,
                             std::span{kept}.first(context.free_gpus.empty() ? 0 : kept.size()));
  return kept[pickBest(rank({context.snapshot, context.pod, pickFrom(context.nodes, kept),
                             context.random, gpus, context.setbacks, nullptr, context.upgrade}),
                       context.random)];
}

Reach Scheduler::reachOf(const Snapshot& snapshot, const Pod& pod, bool ranking) const {
  Reach all;
  const auto add = [&](const auto& rules) {
    for (const auto& rule : rules) {
      if (rule.reach) {
        rule.reach(snapshot, pod, all);
      }
    }
  };
  add(allPredicates());
  if (ranking) {
    add(config_.scoring.safeguards);
  }
  return all;
}

void Scheduler::reserve(Snapshot& snapshot, Pod pod, const Symbol& node_name) {
  pod.assumed = true;
  snapshot.put(boundTo(std::move(pod), node_name));
}

}  // namespace ebbway
