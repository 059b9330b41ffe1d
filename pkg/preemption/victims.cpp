#include "pkg/preemption/victims.h"

#include <algorithm>

namespace ebbway {
namespace {

// Takes pods off a copy of one node.
struct NodeTrial {
  NodeInfo node;
  const PodFit& prepared;

  void remove(const PodPtr& pod) { node.remove(*pod); }
  void restore(const PodPtr& pod) { node.add(pod); }
  Fit fit() const { return prepared.check(node); }
};

// Takes pods off a fork of the whole snapshot.
struct ForkTrial {
  Snapshot fork;
  const Symbol& node_name;
  const Pod& preemptor;
  const PredicateSet& predicates;

  void remove(const PodPtr& pod) { fork.erase(Kind::Pod, pod->key); }
  void restore(const PodPtr& pod) { fork.put(pod); }
  Fit fit() const { return PodFit{fork, preemptor, predicates}.check(*fork.node(node_name)); }
};

template <typename Trial>
Fit fitAfterRemoving(std::span<const PodPtr> victims, Trial&& trial) {
  for (const PodPtr& victim : victims) {
    trial.remove(victim);
  }
  return trial.fit();
}

// How much of what the preemptor asks for the pod would free.
double shareFreed(const Pod& pod, const Resources& wanted) {
  const auto share = [](int64_t freed, int64_t asked) {
    return asked > 0 ? static_cast<double>(std::min(freed, asked)) / static_cast<double>(asked) : 0;
  };
  double total = share(pod.held().cpu, wanted.cpu) + share(pod.held().memory, wanted.memory);
  for (const Resources::Named& other : wanted.others) {
    total += share(pod.held().other(other.name), other.amount);
  }
  return total;
}

}  // namespace

bool moreImportant(const PodPtr& left, const PodPtr& right) {
  if (left->priority != right->priority) {
    return left->priority > right->priority;
  }
  const Time left_start = left->started_at.value_or(Time::max());
  const Time right_start = right->started_at.value_or(Time::max());
  return left_start != right_start ? left_start < right_start : left->key < right->key;
}

NodeInfo VictimSearch::withNominees(const NodeInfo& node) const {
  NodeInfo crowded = node;
  if (const auto* nominees = snapshot_.nominees().find(node.name())) {
    nominees->forEach([&](const ObjectKey& key, const PodPtr& nominee) {
      if (nominee->priority >= preemptor_.priority && key != preemptor_.key) {
        crowded.add(nominee);
      }
    });
  }
  return crowded;
}

bool VictimSearch::localIsExact(const NodeInfo& node) const {
  const auto* nominees = snapshot_.nominees().find(node.name());
  const auto repels = [](const ObjectKey& /*key*/, const PodPtr& nominee) {
    return !nominee->rules().anti_affinity.empty();
  };
  const bool counts_nominees = !preemptor_.rules().anti_affinity.empty() ||
                               !preemptor_.rules().hard_spread.empty() ||
                               !preemptor_.spec->volumes.empty();
  return !fit_.countsPods() && (nominees == nullptr || !(counts_nominees || nominees->anyOf(repels)));
}

Fit VictimSearch::fitWithout(const NodeInfo& node, std::span<const PodPtr> victims) const {
  return localIsExact(node)
             ? fitAfterRemoving(victims, NodeTrial{withNominees(node), fit_})
             : fitAfterRemoving(victims, ForkTrial{snapshot_, node.name(), preemptor_, predicates_});
}

template <typename Trial>
std::vector<PodPtr> VictimSearch::fewestOf(std::vector<PodPtr> takeable, const HarmJudge& judge,
                                           Trial trial) const {
  if (!fitAfterRemoving(takeable, trial).fits()) {
    return {};
  }
  // Those that are going anyway are spared last.
  std::ranges::sort(takeable, moreImportant);
  std::ranges::stable_partition(takeable, [&](const PodPtr& pod) { return !judge.isDoomed(*pod); });
  std::vector<PodPtr> victims;
  for (const PodPtr& pod : takeable) {
    trial.restore(pod);
    if (!trial.fit().fits()) {
      trial.remove(pod);
      victims.push_back(pod);
    }
  }
  std::ranges::sort(victims, moreImportant);
  return victims;
}

std::vector<PodPtr> VictimSearch::find(const NodeInfo& node, std::span<const PodPtr> proposed,
                                       HarmJudge& judge, Effort effort) const {
  if (effort == Effort::Exact && localIsExact(node)) {
    return {};
  }
  std::vector<PodPtr> lower;
  std::ranges::copy_if(node.pods(), std::back_inserter(lower), [&](const PodPtr& pod) {
    // Deleting a mirror pod frees nothing, and an assumed pod may not be here at all.
    return pod->priority < preemptor_.priority && !pod->isMirror() && !pod->assumed;
  });
  std::ranges::sort(lower.rbegin(), lower.rend(), moreImportant);

  // A budget lets only some of its pods go: try the least important, then the largest, and then
  // those that the scheduler found to be in the way.
  std::vector<PodPtr> tried;
  for (int order = 0; order < 3; ++order) {
    if (order == 1) {
      std::ranges::stable_sort(lower, std::greater{}, [&](const PodPtr& pod) {
        return shareFreed(*pod, preemptor_.spec->requests);
      });
    } else if (order == 2) {
      std::ranges::stable_partition(
          lower, [&](const PodPtr& pod) { return std::ranges::contains(proposed, pod); });
    }
    std::vector<PodPtr> takeable = judge.harmlessAmong(lower);
    if (std::ranges::is_permutation(takeable, tried)) {
      continue;
    }
    tried = takeable;
    std::vector<PodPtr> victims =
        effort == Effort::Quick
            ? fewestOf(std::move(takeable), judge, NodeTrial{withNominees(node), fit_})
            : fewestOf(std::move(takeable), judge,
                       ForkTrial{snapshot_, node.name(), preemptor_, predicates_});
    if (!victims.empty()) {
      return victims;
    }
  }
  return {};
}

}  // namespace ebbway
