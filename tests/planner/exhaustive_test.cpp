// Holds the planner against a plain model: whole snapshots, edited at once, and every combination.
#include <iostream>
#include <set>

#include "pkg/api/well_known.h"
#include "tests/fixtures/small_cluster.h"
#include "tests/planner/planning.h"

namespace ebbway::planner {
namespace {

const PredicateSet kStock = PredicateSet::stock();

uint64_t seedsToSearch() {
  const char* given = std::getenv("EBBWAY_SEARCH_CLUSTERS");
  return given ? std::stoull(given) : 150;
}

void setCordon(Snapshot& cluster, const Names& nodes, bool cordoned) {
  for (const Symbol& name : nodes) {
    auto edited = std::make_shared<Node>(cluster.node(name)->node());
    edited->unschedulable = cordoned;
    cordoned ? edited->taints.push_back({keys::kUnschedulableTaint}) : edited->taints.pop_back();
    cluster.put(edited);
  }
}

std::vector<PodPtr> podsOn(const Snapshot& cluster, const Names& nodes) {
  std::vector<PodPtr> pods;
  for (const Symbol& name : nodes) {
    pods.append_range(cluster.node(name)->pods());
  }
  return pods;
}

// Whether any order and any choice of nodes places all the pods.
class ExhaustiveSearch {
 public:
  static bool canDrain(Snapshot cluster, const Names& nodes) {
    setCordon(cluster, nodes, true);
    ExhaustiveSearch search;
    MilliCpu spare = 0;
    cluster.forEachNode([&](const NodeInfo& info) {
      spare += (info.node().unschedulable ? 0 : info.node().allocatable.cpu) - info.requested().cpu;
    });
    for (const PodPtr& pod : podsOn(cluster, nodes)) {
      cluster.erase(Kind::Pod, pod->key);
      search.pods_.push_back(replacementFor(*pod));
    }
    std::ranges::sort(search.pods_, std::greater{}, [](const Pod& pod) { return pod.held().cpu; });
    search.chosen_.resize(search.pods_.size());
    return spare >= 0 && search.placeRest(cluster);
  }

 private:
  // Only affinity and spread can pass in one order and fail in another.
  bool orderMattersTo(const Pod& pod) const {
    const auto selects = [&](const PodAffinityTerm& term) {
      return term.selector.matches(pod.labels);
    };
    return !pod.rules().hard_spread.empty() || !pod.rules().affinity.empty() ||
           std::ranges::any_of(pods_, [&](const Pod& other) {
             return std::ranges::any_of(other.rules().affinity, selects);
           });
  }

  bool tryEachNode(const Snapshot& cluster, size_t index) {
    const PodFit fit{cluster, pods_[index], kStock};
    for (const NodeInfo* info : cluster.nodes()) {
      if (fit.fits(*info)) {
        Snapshot next = cluster;
        next.put(boundTo(pods_[index], info->name()));
        chosen_[index] = info->name();
        if (placeRest(next)) {
          return true;
        }
        chosen_[index] = {};
      }
    }
    return false;
  }

  bool placeRest(const Snapshot& cluster) {
    // Replicas are interchangeable, so states that differ only by swapping them are the same.
    std::multiset<std::pair<Symbol, Symbol>> state;
    std::vector<size_t> next;
    std::optional<size_t> first_left;
    for (size_t i = 0; i < pods_.size(); ++i) {
      if (!chosen_[i].empty()) {
        state.emplace(pods_[i].controller->name, chosen_[i]);
      } else if (orderMattersTo(pods_[i])) {
        next.push_back(i);
      } else if (!first_left) {
        first_left = i;
      }
    }
    if (next.empty() && first_left) {
      next.push_back(*first_left);
    }
    return next.empty() || (seen_.insert(state).second && std::ranges::any_of(next, [&](size_t i) {
                              return tryEachNode(cluster, i);
                            }));
  }

  std::vector<Pod> pods_;
  Names chosen_;
  std::set<std::multiset<std::pair<Symbol, Symbol>>> seen_;
};

size_t mostThatCanGo(const Snapshot& cluster) {
  const Names all = namesIn(cluster);
  size_t most = 0;
  for (unsigned mask = 1; mask < 1U << all.size(); ++mask) {
    Names subset;
    for (size_t i = 0; i < all.size(); ++i) {
      if ((mask >> i) % 2 == 1) {
        subset.push_back(all[i]);
      }
    }
    if (subset.size() > most && ExhaustiveSearch::canDrain(cluster, subset)) {
      most = subset.size();
    }
  }
  return most;
}

void land(Snapshot& cluster, const Pod& pod, const Symbol& node) {
  const Pod replacement = replacementFor(pod);
  EXPECT_EQ((PodFit{cluster, replacement, kStock}.check(*cluster.node(node)).text()), "")
      << pod.key.name.view();
  cluster.put(boundTo(replacement, node));
}

// Makes one wave's moves in order, and expects every predicate to pass at each.
void replayWave(Snapshot& cluster, const Plan& plan, const Names& wave, bool within_budgets) {
  std::map<size_t, Move> moves;
  std::set<ObjectKey> waiting;
  for (const NodePlan& node : plan.nodes) {
    if (!std::ranges::contains(wave, node.name)) {
      continue;
    }
    for (const Move& move : node.moves) {
      moves[move.step] = move;
    }
    for (const Warning& warning : node.warnings) {
      if (warning.reason == WarningReason::WaitsForOwnNode) {
        waiting.insert(warning.pod);
      }
    }
  }
  setCordon(cluster, wave, true);
  const std::vector<PodPtr> pods = podsOn(cluster, wave);
  ASSERT_EQ(moves.size() + waiting.size(), pods.size());

  std::map<const PodDisruptionBudget*, std::multiset<Symbol>> drawn;
  for (const PodPtr& pod : pods) {
    for (const PodDisruptionBudget* budget : cluster.budgetsOf(*pod)) {
      drawn[budget].insert(pod->node_name);
    }
  }
  for (const PodPtr& pod : pods) {
    const Budgets budgets = cluster.budgetsOf(*pod);
    if (budgets.empty() || std::ssize(drawn[budgets[0]]) <= budgets[0]->disruptions_allowed) {
      cluster.erase(Kind::Pod, pod->key);
    } else if (within_budgets && waiting.contains(pod->key)) {
      // Those that move take turns, but one that stays down could keep them waiting for good.
      EXPECT_THAT(drawn[budgets[0]], testing::Each(pod->node_name));
    }
  }
  for (const auto& [step, move] : moves) {
    const auto pod = std::ranges::find(pods, move.pod, &Pod::key);
    ASSERT_NE(pod, pods.end());
    cluster.erase(Kind::Pod, move.pod);
    land(cluster, **pod, move.to);
  }
  for (const ObjectKey& key : waiting) {
    cluster.erase(Kind::Pod, key);
  }
  EXPECT_THAT(podsOn(cluster, wave), testing::IsEmpty());
  setCordon(cluster, wave, false);
  for (const PodPtr& pod : pods) {
    if (waiting.contains(pod->key)) {
      land(cluster, *pod, pod->node_name);
    }
  }
}

void replay(Snapshot cluster, const Plan& plan, bool within_budgets = false) {
  size_t drained = 0;
  for (const Names& wave : plan.waves) {
    replayWave(cluster, plan, wave, within_budgets);
    drained += wave.size();
  }
  EXPECT_EQ(drained, plan.drainableCount());
}

TEST(AgainstExhaustiveSearch, NearlyEveryPossibleDrainIsFound) {
  size_t asked = 0;
  size_t possible = 0;
  size_t found = 0;
  const auto count = [&](bool passed, const Snapshot& cluster, const Names& nodes) {
    ++asked;
    found += passed ? 1 : 0;
    possible += passed || ExhaustiveSearch::canDrain(cluster, nodes) ? 1 : 0;
  };
  for (uint64_t seed = 0; seed < seedsToSearch(); ++seed) {
    SCOPED_TRACE(seed);
    const SmallCluster small{seed, false};
    const Snapshot cluster = small.snapshot();
    const Plan together = planTogether(cluster, small.to_drain, kEviction);
    count(together.allDrainable(), cluster, small.to_drain);
    if (together.allDrainable()) {
      replay(cluster, together);
    }
    const Plan each = planEach(cluster, namesIn(cluster), kEviction);
    for (const NodePlan& node : each.nodes) {
      count(node.drainable(), cluster, {node.name});
      if (Snapshot fork = cluster; node.drainable()) {
        replayWave(fork, each, {node.name}, false);
      }
    }
  }
  std::cout << fmt::format("{} drains, {} possible, {} found\n", asked, possible, found);
  EXPECT_GE(100 * found, 95 * possible);
  // Neither answer may be so rare that the comparison is empty.
  EXPECT_GT(5 * possible, asked);
  EXPECT_GT(5 * (asked - possible), asked);
}

TEST(AgainstExhaustiveSearch, ShrinkFreesNearlyTheMost) {
  size_t most = 0;
  size_t freed = 0;
  for (uint64_t seed = 0; seed < seedsToSearch(); ++seed) {
    SCOPED_TRACE(seed);
    const Snapshot cluster = SmallCluster{seed, false}.snapshot();
    const Plan plan = planShrink(cluster, namesIn(cluster), kEviction);
    replay(cluster, plan);
    freed += plan.drainableCount();
    most += mostThatCanGo(cluster);
  }
  std::cout << fmt::format("{} nodes can go, {} freed\n", most, freed);
  EXPECT_GE(100 * freed, 95 * most);
  EXPECT_GT(2 * most, seedsToSearch());
}

TEST(AgainstAPlainModel, EveryWavePassesThePredicatesAndKeepsToBudgets) {
  size_t waves = 0;
  for (uint64_t seed = 0; seed < seedsToSearch(); ++seed) {
    SCOPED_TRACE(seed);
    const Snapshot cluster = SmallCluster{seed, false}.snapshot();
    const Plan plan = planRolling(cluster, namesIn(cluster), kEviction);
    replay(cluster, plan, true);
    waves += plan.waves.size();
  }
  EXPECT_GT(waves, 2 * seedsToSearch());
}

}  // namespace
}  // namespace ebbway::planner
