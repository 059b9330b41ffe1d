#include <gmock/gmock.h>

#include <iostream>

#include "pkg/planner/planner.h"
#include "tests/e2e/plan/answers.h"
#include "tests/e2e/plan/stage.h"
#include "tests/fixtures/environment.h"
#include "tests/harness/ebbway.h"
#include "tests/harness/heartbeats.h"

namespace ebbway::harness {
namespace {

const Args kForceFlags{"--force", "--delete-emptydir-data"};
const Args kInFewestWaves{"--rolling", "--max-unavailable=100%"};

// Calls `carry_out(question, plan)` for those of the seeded clusters' plans that are tight.
size_t forEachTightPlan(Stage& stage,
                        const std::function<void(const Args&, json::View)>& carry_out) {
  size_t tight = 0;
  const uint64_t first = numberFromEnvironment("EBBWAY_PLAN_FIRST_SEED", 6);
  for (uint64_t seed = first; seed < first + seedsToRun(6, 100); ++seed) {
    const SmallCluster small{seed, seed % 2 == 0, 25};
    const Snapshot snapshot = small.snapshot();
    const std::vector<Symbol> all{small.node_names.begin(), small.node_names.end()};
    const planner::PlanOptions options{.force = true, .delete_emptydir_data = true};
    for (const bool rolling : {false, true}) {
      // Building a cluster takes far longer than asking first.
      if (!(rolling ? planRolling(snapshot, all, options)
                    : planTogether(snapshot, small.to_drain, options))
               .tight) {
        continue;
      }
      const Args question = concat(
          kForceFlags,
          rolling ? kInFewestWaves
                  : Args{std::from_range, small.to_drain | std::views::transform(&Symbol::str)});
      SCOPED_TRACE(fmt::format("seed {}{}", seed, rolling ? ", rolling" : ""));
      stage.build(blueprintOf(small));
      if (const json::Document plan = stage.ask(concat({"plan"}, question));
          plan.root()["tight"].boolean()) {
        ++tight;
        carry_out(question, plan.root());
      }
    }
  }
  return tight;
}

TEST(SeededTightPlans, StrandNoPodUnderEbbwayDrainWithTheStockScheduler) {
  Stage stage;
  const Heartbeats heartbeats{stage.cluster()};
  size_t finished = 0;
  const size_t tight = forEachTightPlan(stage, [&](const Args& question, json::View /*plan*/) {
    const Args command{ebbwayBinary(), "drain", "--yes", "--kubeconfig",
                       stage.cluster().kubeconfig()};
    const Args upgrade =
        std::ranges::contains(question, "--rolling") ? Args{"--run=true", "--settle=0"} : Args{};
    const Output output = run(
        {concat(concat(command, question), concat({"--skip-blocked", "--timeout=20s"}, upgrade))});
    const bool done = output.status == 0 || output.out.contains("the others are done");
    finished += done ? 1 : 0;
    std::cout << (done ? "" : output.out.substr(output.out.rfind('\n', output.out.size() - 2) + 1));
    EXPECT_THAT(stage.settle(), testing::IsEmpty()) << output.out << output.err;
    outputOf({concat(command, {"--abort"})});
  });
  std::cout << fmt::format("ebbway drain finished {} of {} tight plans\n", finished, tight);
  EXPECT_GT(finished, 0U);
}

TEST(SeededTightPlans, StrandNoPodUnderKubectlThroughEbbway) {
  Stage stage;
  const Ebbway ebbway{stage.cluster()};
  stage.replaceScheduler(ebbway.schedulerConfig());
  size_t waves = 0;
  const size_t tight = forEachTightPlan(stage, [&](const Args& question, json::View first_plan) {
    Args left{std::from_range, wavesOf(first_plan) | std::views::join};
    const Args style =
        concat(kForceFlags, std::ranges::contains(question, "--rolling") ? kInFewestWaves : Args{});
    while (!left.empty()) {
      const json::Document plan = stage.ask(concat(concat({"plan"}, style), left));
      const std::vector<Args> planned = wavesOf(plan.root());
      if (planned.empty()) {
        return;
      }
      const Args& wave = planned.front();
      ++waves;
      stage.cordon(wave);
      Args stranded = stage.drain(wave).stranded;
      stage.cordon(wave, false);
      const auto waiting = waitingOn(plan.root(), wave);
      if (std::erase_if(stranded, [&](const std::string& app) { return waiting.contains(app); }) >
          0) {
        stranded.append_range(stage.settle());
      }
      ASSERT_THAT(stranded, testing::IsEmpty()) << json::Writer{}.value(plan.root()).str();
      std::erase_if(left,
                    [&](const std::string& node) { return std::ranges::contains(wave, node); });
    }
  });
  std::cout << fmt::format("{} waves of {} tight plans were evicted at once\n", waves, tight);
  EXPECT_GT(waves, 0U);
}

}  // namespace
}  // namespace ebbway::harness
