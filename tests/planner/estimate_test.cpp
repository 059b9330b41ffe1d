#include "pkg/planner/estimate.h"

#include "tests/planner/planning.h"

namespace ebbway::planner {
namespace {

using namespace std::chrono_literals;

// Six nodes, each with a replica of "web" that took so long to start.
Plan upgradeWithWebEverywhere(Duration start, size_t at_once) {
  Objects objects{budgetOf("web", 1), WorkloadBuilder{"ReplicaSet", "web", 6}};
  for (int i = 1; i <= 6; ++i) {
    objects.push_back(
        podOn(fmt::format("n{}", i), fmt::format("web-{}", i), "100m")
            .spec("terminationGracePeriodSeconds", "1")
            .status("conditions",
                    fmt::format(
                        R"([{{"type":"PodScheduled","status":"True","lastTransitionTime":"{}"}},)"
                        R"({{"type":"Ready","status":"True","lastTransitionTime":"{}"}}])",
                        formatTime(kNow - 1h - start), formatTime(kNow - 1h))));
  }
  const Snapshot cluster = clusterWith(6, objects);
  PlanOptions options = kEviction;
  options.max_unavailable = at_once;
  options.pace = Pace{.node_time = 4min, .settle = 1min};
  return planRolling(cluster, namesIn(cluster), options);
}

TEST(AnEstimate, IsBoundByTheNodesAtOnce) {
  const Estimate estimate = upgradeWithWebEverywhere(1s, 2).estimate.value();
  EXPECT_GT(estimate.total, 15min);
  EXPECT_LT(estimate.total, 16min);
  EXPECT_FALSE(estimate.is_bound_by_slowest);
}

TEST(AnEstimate, NamesTheWorkloadThatBoundsIt) {
  const Estimate estimate = upgradeWithWebEverywhere(10min, 3).estimate.value();
  EXPECT_GT(estimate.total, 60min);
  EXPECT_THAT(describe(estimate), testing::HasSubstr("ReplicaSet default/web bounds that"));
}

}  // namespace
}  // namespace ebbway::planner
