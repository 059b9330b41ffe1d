#include "tests/planner/planning.h"

namespace ebbway::planner {
namespace {

using testing::Each;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

std::string serviceOf(std::string_view label, std::string_view value) {
  return ObjectBuilder{"v1", "Service", value}.inNamespace("default").set(
      {"spec", "selector", label}, json::quoted(value));
}

// A workload named "app", with a pod on each of the first `count` nodes. The last `down` are not
// Ready.
Objects oneOnEach(std::string_view kind, int count, int down = 0,
                  const std::function<void(PodBuilder&)>& edit = {}) {
  Objects objects{
      WorkloadBuilder{kind, "app", count}.status("desiredNumberScheduled", std::to_string(count))};
  for (int i = 0; i < count; ++i) {
    PodBuilder pod{fmt::format("app-{}", i)};
    pod.label("app", "app").ownedBy(kind, "app").onNode(fmt::format("n{}", i + 1));
    if (edit) {
      edit(pod);
    }
    objects.push_back(pod.running(i < count - down));
  }
  return objects;
}

Objects operator+(Objects objects, const std::string& more) {
  objects.push_back(more);
  return objects;
}

void keepApart(PodBuilder& pod) { pod = withTerm(pod, "podAntiAffinity", "app"); }

TEST(DaemonPods, GoDownTogetherUnlessAServiceOrBudgetNeedsThem) {
  const Objects daemons = oneOnEach("DaemonSet", 4);
  EXPECT_THAT(upgradeOf(clusterWith(4, daemons)).waves, SizeIs(1));
  EXPECT_THAT(upgradeOf(clusterWith(4, daemons + serviceOf("app", "app"))).waves, SizeIs(2));
  // Its status allows nothing, as the disruption controller leaves it.
  const Plan plan = upgradeOf(clusterWith(4, daemons + budgetOf("app", 0)));
  EXPECT_THAT(plan.waves, SizeIs(4));
  EXPECT_THAT(podsWarned(plan, WarningReason::Outage), IsEmpty());
}

TEST(DaemonPods, ThatNoOrderCanKeepUpGoANodeAtATimeWithAWarning) {
  const Plan alone = upgradeOf(clusterWith(2, oneOnEach("DaemonSet", 1) + serviceOf("app", "app")));
  EXPECT_TRUE(alone.allDrainable());
  EXPECT_THAT(podsWarned(alone, WarningReason::Outage), ElementsAre("app-0"));

  const Plan strict = upgradeOf(clusterWith(
      3, oneOnEach("DaemonSet", 3) + BudgetBuilder{"app"}.selects("app", "app").maxUnavailable(0)));
  EXPECT_THAT(strict.waves, SizeIs(3));
  EXPECT_THAT(podsWarned(strict, WarningReason::Outage), SizeIs(3));
}

TEST(DaemonPods, BlockAnUpgradeWhileTheirBudgetIsSpentButNoDrain) {
  const Snapshot cluster = clusterWith(3, oneOnEach("DaemonSet", 3, 1) + budgetOf("app", 0));
  EXPECT_THAT(blockersOf(planRolling(cluster, Names{"n1"}, kEviction).nodes.at(0)),
              ElementsAre("app-0 NotEnoughPdb (waits)"));
  EXPECT_TRUE(drainOf(cluster).allDrainable());
}

TEST(AServiceOverTwoWorkloads, LosesOneInAWave) {
  const Plan plan = upgradeOf(
      clusterWith(4, {podOn("n1", "blue-1").label("tier", "shop"),
                      podOn("n2", "green-1").label("tier", "shop"), serviceOf("tier", "shop")}));
  EXPECT_TRUE(plan.allDrainable());
  EXPECT_NE(waveOf(plan, "n1"), waveOf(plan, "n2"));
}

TEST(AStatefulSet, LosesOneMemberInAWaveOrWhatItsBudgetAndMajorityAllow) {
  const Objects members = oneOnEach("StatefulSet", 5, 0, keepApart);
  EXPECT_THAT(upgradeOf(clusterWith(5, members)).waves, SizeIs(5));
  const Plan plan = upgradeOf(clusterWith(
      5, members + BudgetBuilder{"app"}.selects("app", "app").maxUnavailable(4).allows(4)));
  EXPECT_THAT(plan.waves, testing::AllOf(SizeIs(3), Each(SizeIs(testing::Le(2)))));
}

TEST(AStatefulSet, KeepsItsMajorityUnlessItIsNoQuorumOrAnAutoscalerAsks) {
  const Snapshot cluster = clusterWith(4, oneOnEach("StatefulSet", 3, 1));
  EXPECT_THAT(blockersOf(drainOf(cluster).nodes.at(0)), ElementsAre("app-0 QuorumAtRisk (waits)"));
  EXPECT_TRUE(drainOf(cluster, {"n3"}).allDrainable()) << "that member is down already";
  EXPECT_TRUE(drainOf(cluster, {"n1"}, kAutoscaler).allDrainable());
  EXPECT_TRUE(drainOf(clusterWith(4, oneOnEach("StatefulSet", 3, 1,
                                               [](PodBuilder& pod) {
                                                 pod.annotation("ebbway.io/quorum", "false");
                                               })))
                  .allDrainable());
}

TEST(APodWithNoOtherPlace, WaitsForItsNodeOnlyIfThatComesBack) {
  const Snapshot cluster =
      clusterWith(4, oneOnEach("ReplicaSet", 4, 0, keepApart) + budgetOf("app", 1));
  const Plan plan = upgradeOf(cluster);
  EXPECT_THAT(plan.waves, SizeIs(4));
  EXPECT_THAT(podsWarned(plan, WarningReason::WaitsForOwnNode), SizeIs(4));
  EXPECT_THAT(podsWarned(plan, WarningReason::Outage), IsEmpty());
  EXPECT_THAT(blockersOf(drainOf(cluster).nodes.at(0)), ElementsAre("app-0 NoPlaceToMovePods"));
}

TEST(APodWithNoOtherPlace, DoesNotCountOnADrainedNodeThatStaysCordoned) {
  const Snapshot cluster =
      clusterWith(3, oneOnEach("ReplicaSet", 3, 0, keepApart) +
                         node("n4").cordoned().annotation("ebbway.io/drain", "{}"));
  PlanOptions options = kEviction;
  EXPECT_FALSE(planRolling(cluster, Names{"n1"}, options).allDrainable());
  options.stay_cordoned = {"n4"};
  EXPECT_TRUE(planRolling(cluster, Names{"n1"}, options).allDrainable());
}

TEST(AClusterOfOneNode, IsUpgradedWithAnOutage) {
  const Plan plan = upgradeOf(clusterWith(1, oneOnEach("ReplicaSet", 1)));
  EXPECT_TRUE(plan.allDrainable());
  EXPECT_THAT(podsWarned(plan, WarningReason::Outage), ElementsAre("app-0"));
}

}  // namespace
}  // namespace ebbway::planner
