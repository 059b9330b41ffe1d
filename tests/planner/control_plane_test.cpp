#include "tests/planner/planning.h"

namespace ebbway::planner {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

PodBuilder staticPod(const std::string& name, const std::string& on, bool ready = true) {
  return PodBuilder{name + "-" + on}
      .inNamespace("kube-system")
      .annotation("kubernetes.io/config.mirror", "hash")
      .ownedBy("Node", on, {}, "v1")
      .onNode(on)
      .running(ready);
}

// x1, x2 and so on, known only by their etcd, after three workers. The last `down` are not Ready.
Snapshot withEtcdNodes(int count, int down = 0) {
  Objects objects;
  for (int i = 1; i <= count; ++i) {
    const std::string name = fmt::format("x{}", i);
    objects.push_back(node(name));
    objects.push_back(staticPod("etcd", name, i <= count - down));
  }
  return clusterWith(3, objects);
}

TEST(ControlPlanes, GoFirstAndAloneWhateverTheirRoleLabel) {
  for (const std::string role : {"control-plane", "master", "etcd"}) {
    Objects objects;
    for (const char* name : {"x1", "x2", "x3"}) {
      objects.push_back(node(name).label("node-role.kubernetes.io/" + role, ""));
    }
    const Plan plan = upgradeOf(clusterWith(3, objects));
    EXPECT_THAT(plan.waves,
                ElementsAre(ElementsAre("x1"), ElementsAre("x2"), ElementsAre("x3"), SizeIs(3)))
        << role;
  }
}

TEST(ControlPlanes, AreKnownByTheirStaticPodsButNotByAProxy) {
  EXPECT_THAT(upgradeOf(withEtcdNodes(3)).waves, SizeIs(4));
  EXPECT_THAT(upgradeOf(clusterWith(2, {staticPod("kube-apiserver-proxy", "n1"),
                                        staticPod("kube-apiserver-proxy", "n2")}))
                  .waves,
              SizeIs(1));
}

TEST(ControlPlanes, KeepTheirMajority) {
  const auto blockers = [](const Snapshot& cluster, const Symbol& name) {
    return blockersOf(planRolling(cluster, Names{name}, kEviction).nodes.at(0));
  };
  EXPECT_THAT(blockers(withEtcdNodes(3, 1), "x1"), ElementsAre(" QuorumAtRisk (waits)"));
  EXPECT_THAT(blockers(withEtcdNodes(3, 1), "x3"), IsEmpty()) << "it is down already";
  EXPECT_THAT(blockers(withEtcdNodes(5, 1), "x1"), IsEmpty());
  EXPECT_THAT(blockers(withEtcdNodes(5, 2), "x1"), SizeIs(1));
  EXPECT_TRUE(drainOf(withEtcdNodes(3, 1), {"x1"}).allDrainable()) << "its etcd runs on";
}

TEST(ControlPlanes, OfOneOrTwoGoWithAWarning) {
  for (const int count : {1, 2, 3}) {
    const Plan plan = upgradeOf(withEtcdNodes(count));
    EXPECT_TRUE(plan.allDrainable());
    EXPECT_THAT(podsWarned(plan, WarningReason::Outage), SizeIs(count == 3 ? 0 : count));
  }
}

TEST(TheDefaultLimit, IsOneWorkerAndThenAFifth) {
  PlanOptions options = kEviction;
  options.limitBlastRadius(11);
  const Plan plan = upgradeOf(clusterWith(11, {}), options);
  ASSERT_THAT(plan.waves, SizeIs(6));
  EXPECT_THAT(plan.waves[0], SizeIs(1));
  EXPECT_THAT(std::span{plan.waves}.subspan(1), testing::Each(SizeIs(2)));
  options.limitBlastRadius(3);
  EXPECT_THAT(upgradeOf(clusterWith(3, {}), options).waves, SizeIs(3));
}

}  // namespace
}  // namespace ebbway::planner
