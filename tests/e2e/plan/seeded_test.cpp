#include <gmock/gmock.h>

#include <iostream>

#include "tests/e2e/plan/answers.h"
#include "tests/e2e/plan/stage.h"
#include "tests/fixtures/environment.h"
#include "tests/fixtures/small_cluster.h"

namespace ebbway::harness {
namespace {

const Args kKubectlFlags{"--force", "--delete-emptydir-data"};

struct Score {
  size_t moves_accepted = 0;
  size_t waves = 0;
  // With the scheduler left to choose.
  size_t plans = 0;
  size_t tight = 0;
  size_t stranded = 0;
  size_t stranded_though_not_tight = 0;
};

class SeededRun {
 public:
  void run(uint64_t seed) {
    const SmallCluster small{seed, seed % 2 == 0, 25};
    const Blueprint blueprint = blueprintOf(small);
    Args chosen;
    for (const bool steered : {true, false}) {
      SCOPED_TRACE(steered ? "steered" : "the scheduler's own choices");
      stage_.build(blueprint);
      if (steered) {
        const json::Document each =
            stage_.ask(concat({"nodes", "--rules=eviction"}, kKubectlFlags));
        compareVerdicts(each.root());
        chosen = chooseNodes(each.root(), seed);
      }
      const bool at_rest = seed % 3 == 2 ? planAndCarryOut("shrink", {"--shrink"}, {}, steered)
                                         : planAndCarryOut("together", chosen, chosen, steered);
      if (at_rest) {
        planAndCarryOut("rolling", {"--rolling", "--max-unavailable=100%"}, {}, steered);
      }
    }
  }

  std::map<int, size_t> verdicts;
  std::map<std::string, Score> scores;

 private:
  // One or two, with those that have moves to make first, so that most plans can be carried out.
  static Args chooseNodes(json::View answer, uint64_t seed) {
    std::vector<json::View> nodes;
    for (const json::View node : answer["nodes"].elements()) {
      nodes.push_back(node);
    }
    Random random{seed};
    std::ranges::shuffle(nodes, random);
    std::ranges::stable_partition(
        nodes, [](json::View node) { return !node["moves"].elements().empty(); });
    Args names;
    for (const json::View node : std::span{nodes}.first(1 + randomBelow(random, 2))) {
      names.emplace_back(node["name"].string());
    }
    return names;
  }

  void compareVerdicts(json::View answer) {
    std::map<std::string, int> predicted;
    for (const json::View node : answer["nodes"].elements()) {
      for (const json::View blocker : node["blockers"].elements()) {
        // With a constraint, the refusal comes only after another pod has been stranded.
        if (blocker["constraint"].string().empty() && !blocker["budgets"].elements().empty()) {
          predicted[std::string{blocker["pod"].string()}] =
              blocker["reason"].string() == "MultiplePdbs" ? 500 : 429;
        }
      }
    }
    for (const LivePod& pod : stage_.podsAtRest()) {
      const int status = stage_.evict(pod.name, true);
      EXPECT_EQ(predicted.try_emplace("default/" + pod.name, 201).first->second, status)
          << pod.name;
      ++verdicts[status];
    }
  }

  static Steering::Destinations destinationsOf(json::View plan, const Args& wave) {
    Steering::Destinations destinations;
    for (const auto& [step, move] : movesOf(plan, wave)) {
      destinations[appOfPod(move["pod"].string())].emplace_back(move["to"].string());
    }
    return destinations;
  }

  // Cordons `also_cordoned` with each wave. Says whether every pod has a node afterwards.
  bool planAndCarryOut(const std::string& kind, const Args& args, const Args& also_cordoned,
                       bool steered) {
    const json::Document plan = stage_.ask(concat(concat({"plan"}, args), kKubectlFlags));
    SCOPED_TRACE(json::Writer{}.value(plan.root()).str());
    const std::vector<Args> waves = wavesOf(plan.root());
    Score& score = scores[kind];
    bool worked = true;
    bool all_placed = true;
    for (size_t i = 0; i < waves.size() && worked; ++i) {
      const Args& cordoned = also_cordoned.empty() ? waves[i] : also_cordoned;
      stage_.cordon(cordoned);
      stage_.steering().expect(
          {cordoned.begin(), cordoned.end()},
          steered ? std::optional{destinationsOf(plan.root(), waves[i])} : std::nullopt);
      const size_t planned = stage_.steering().unusedDestinations();
      DrainResult result = stage_.drain(waves[i]);
      // The scheduler's own choices decide in which wave a pod waits.
      const auto waiting = waitingOn(
          plan.root(), steered ? waves[i] : Args{std::from_range, waves | std::views::join});
      const size_t waited = std::erase_if(
          result.stranded, [&](const std::string& app) { return waiting.contains(app); });
      worked = result.worked();
      if (steered) {
        EXPECT_THAT(concat(result.stranded, result.refused), testing::IsEmpty()) << "wave " << i;
        EXPECT_EQ(stage_.steering().unusedDestinations(), 0U);
        score.moves_accepted += planned - stage_.steering().unusedDestinations();
        ++score.waves;
      }
      stage_.steering().expect({}, steered && worked ? std::optional{waiting} : std::nullopt);
      stage_.cordon(cordoned, false);
      all_placed = (worked && waited == 0) || stage_.settle().empty();
      EXPECT_TRUE(all_placed || !steered) << "a pod did not get its node back after wave " << i;
      worked = worked && all_placed;
      stage_.steering().expect({});
    }
    if (!steered && !waves.empty()) {
      const bool tight = plan.root()["tight"].boolean();
      EXPECT_TRUE(worked || tight);
      ++score.plans;
      score.tight += tight ? 1 : 0;
      score.stranded += worked ? 0 : 1;
      score.stranded_though_not_tight += worked || tight ? 0 : 1;
    }
    return all_placed;
  }

  Stage stage_;
};

// Each cluster is built twice: once to make the planned moves, and once to let the scheduler
// choose.
TEST(SeededClusters, PlansComeTrueOnARealControlPlane) {
  const uint64_t first = numberFromEnvironment("EBBWAY_PLAN_FIRST_SEED", 6);
  const uint64_t count = numberFromEnvironment("EBBWAY_PLAN_CLUSTERS", 8);
  SeededRun clusters;
  for (uint64_t seed = first; seed < first + count; ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    clusters.run(seed);
    std::cout << "seed " << seed << " done\n" << std::flush;
  }

  for (const auto& [status, pods] : clusters.verdicts) {
    std::cout << fmt::format("Eviction API status {}: {} pods\n", status, pods);
  }
  for (const auto& [kind, score] : clusters.scores) {
    EXPECT_GT(score.moves_accepted, 0U) << kind;
    std::cout << fmt::format(
        "{}: {} moves accepted in {} waves; unsteered, {} plans, {} tight, {} stranded a pod, {} "
        "of them not tight\n",
        kind, score.moves_accepted, score.waves, score.plans, score.tight, score.stranded,
        score.stranded_though_not_tight);
  }
  EXPECT_GT(clusters.verdicts.size(), 1U) << "no eviction was refused";
}

}  // namespace
}  // namespace ebbway::harness
