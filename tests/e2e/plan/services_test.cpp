#include <absl/strings/str_replace.h>
#include <gmock/gmock.h>

#include <iostream>

#include "tests/e2e/plan/answers.h"
#include "tests/fixtures/environment.h"
#include "tests/harness/pools.h"

namespace ebbway::harness {
namespace {

// Deployments and StatefulSets of 2 or 3 replicas, a third under a budget, and in some pools
// none. One pool in twelve also
// has an only replica.
void buildServices(Pool& pool, uint64_t seed) {
  Random random{seed};
  const size_t nodes = 5 + randomBelow(random, 4);
  while (pool.nodes().size() < nodes) {
    pool.addNode("4");
  }
  for (size_t i = 3 + randomBelow(random, 3); i-- > 0;) {
    const std::string app = fmt::format("app{}", i);
    pool.addWorkload(randomBelow(random, 3) == 0 ? "StatefulSet" : "Deployment", app,
                     seed % 12 == 3 && i == 0 ? 1 : 2 + randomBelow(random, 2),
                     PodBuilder{}.cpu(fmt::format("{}m", 200 + randomBelow(random, 600))));
    if (randomBelow(random, 2) == 0 && seed % 3 != 0) {
      pool.addBudget(BudgetBuilder{app}.selects("app", app).maxUnavailable(1));
    }
  }
  pool.waitUntilWhole();
}

// Jobs are no services, so with its workloads relabelled as Jobs the planner heeds only budgets and
// room.
json::Document planBlindly(const Pool& pool, const Args& args) {
  const TempDir folder;
  const std::string job = R"("apiVersion":"batch/v1","kind":"Job")";
  const std::string file = folder.write(
      "blind.json", absl::StrReplaceAll(outputOf(pool.ebbway({"snapshot"})),
                                        {{R"("apiVersion":"apps/v1","kind":"ReplicaSet")", job},
                                         {R"("apiVersion":"apps/v1","kind":"StatefulSet")", job}}));
  return orThrow(json::Document::parse(outputOf(pool.ebbway(concat(args, {"-f", file})))));
}

struct Upgrade {
  bool warned = false;
  bool went_down = false;
};

// Evicts each wave's pods all at once, as kubectl does, and then plans again.
Upgrade upgradeInWaves(const Pool& pool, bool blindly) {
  Upgrade upgrade;
  for (Args left = pool.nodes(); !left.empty();) {
    const Args args = concat({"plan", "--rolling", "--max-unavailable=100%", "-o", "json"}, left);
    const json::Document plan = blindly
                                    ? planBlindly(pool, args)
                                    : orThrow(json::Document::parse(outputOf(pool.ebbway(args))));
    bool warns = false;
    for (const json::View node : plan.root()["nodes"].elements()) {
      warns = warns || std::ranges::contains(reasonsIn(node["warnings"]), "Outage");
    }
    const Args wave = wavesOf(plan.root()).at(0);
    pool.forgetDips();
    pool.cordon(wave);
    Args pods;
    for (const std::string& node : wave) {
      pods.append_range(pool.podsByNode()[node]);
      std::erase(left, node);
    }
    waitFor("the wave's pods to be evicted", [&] {
      std::erase_if(pods, [&](const std::string& pod) { return pool.evict(pod) == 201; });
      return pods.empty();
    });
    pool.waitUntilWhole();
    pool.cordon(wave, false);
    const bool went_down = std::ranges::contains(pool.fewestReady() | std::views::values, 0U);
    EXPECT_TRUE(blindly || warns || !went_down)
        << pool.name() << ": " << json::Writer{}.value(plan.root()).str();
    upgrade = {upgrade.warned || warns, upgrade.went_down || went_down};
  }
  return upgrade;
}

TEST(SeededServices, StayUpThroughARollingPlanThatWarnsOfNoOutage) {
  const uint64_t seeds = seedsToRun(5, 50);
  const uint64_t controls = seedsToRun(3, 10);
  LiveCluster cluster;
  std::vector<Upgrade> upgrades(seeds + controls);
  sideBySide(upgrades.size(), 10, [&](uint64_t number) {
    Pool pool{cluster, fmt::format("pool{}", number)};
    buildServices(pool, number % seeds);
    upgrades[number] = upgradeInWaves(pool, number >= seeds);
  });
  const std::span planned = std::span{upgrades}.first(seeds);
  const uint64_t unwarned = std::ranges::count(planned, false, &Upgrade::warned);
  const auto blind_outages =
      std::ranges::count_if(std::span{upgrades}.last(controls), &Upgrade::went_down);
  std::cout << fmt::format(
      "{} of {} upgrades had no Outage warning, and {} went down; blind waves took {} of {} down\n",
      unwarned, seeds, std::ranges::count_if(planned, &Upgrade::went_down), blind_outages,
      controls);
  // The scheduler breaks ties at random, so the share is asked only of a long run.
  EXPECT_GE(unwarned, seeds < 50 ? 1 : seeds * 4 / 5);
  EXPECT_GT(blind_outages, 0);
}

}  // namespace
}  // namespace ebbway::harness
