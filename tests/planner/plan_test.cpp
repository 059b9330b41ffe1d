#include "tests/planner/planning.h"

namespace ebbway::planner {
namespace {

using testing::Contains;
using testing::Each;
using testing::ElementsAre;
using testing::IsEmpty;
using testing::SizeIs;

// n1, n2 and so on, each with one replica of "web".
Objects evenCluster(int nodes, std::string_view cpu) {
  Objects objects;
  for (int i = 1; i <= nodes; ++i) {
    const std::string name = fmt::format("n{}", i);
    objects.push_back(node(name));
    objects.push_back(podOn(name, fmt::format("web-{}", i), cpu));
  }
  return objects;
}

Plan planAll(decltype(planRolling) plan_with, Objects objects, const Objects& more = {},
             const PlanOptions& options = kEviction) {
  objects.append_range(more);
  const Snapshot cluster = clusterOf(objects);
  return plan_with(cluster, namesIn(cluster), options);
}

TEST(Together, NodesShareTheRoomThatEachHasAlone) {
  const Snapshot cluster = clusterOf(evenCluster(3, "2"));
  const Names two{"n1", "n2"};
  EXPECT_TRUE(planEach(cluster, two, kEviction).allDrainable());
  const Plan plan = planTogether(cluster, two, kEviction);
  EXPECT_THAT(movesOf(plan.nodes[0]), ElementsAre("web-1 n3"));
  EXPECT_THAT(blockersOf(plan.nodes[1]), ElementsAre("web-2 NoPlaceToMovePods"));
}

TEST(Together, ABlockedNodeTakesNoRoomFromTheOthers) {
  Objects objects = evenCluster(3, "2");
  objects.push_back(PodBuilder{"bare"}.onNode("n1").running());
  const Plan plan = planTogether(clusterOf(objects), Names{"n1", "n2"}, kEviction);
  EXPECT_THAT(blockersOf(plan.nodes[0]),
              ElementsAre("bare NotReplicated", "web-1 NoPlaceToMovePods"));
  EXPECT_THAT(movesOf(plan.nodes[1]), ElementsAre("web-2 n3"));
}

TEST(Together, OnlyTheAutoscalerChargesBudgetsAcrossNodes) {
  Objects objects = evenCluster(3, "1");
  objects.push_back(budgetOf("web", 1));
  const Snapshot cluster = clusterOf(objects);
  EXPECT_TRUE(planTogether(cluster, Names{"n1", "n2"}, kEviction).allDrainable());
  EXPECT_THAT(blockersOf(planTogether(cluster, Names{"n1", "n2"}, kAutoscaler).nodes[1]),
              ElementsAre("web-2 NotEnoughPdb (waits)"));
}

TEST(Together, FindsAPackingThatLargestFirstMisses) {
  Objects objects{node("n1", "20"), node("n2", "10"), node("n3", "10")};
  for (const auto* const pod : {"a-5", "b-4", "c-4", "d-3", "e-2", "f-2"}) {
    objects.push_back(podOn("n1", pod, std::string_view{pod}.substr(2)));
  }
  const Plan plan = planTogether(clusterOf(objects), Names{"n1"}, kEviction);
  EXPECT_THAT(plan.nodes[0].moves, SizeIs(6));
  EXPECT_TRUE(plan.tight);
}

TEST(Together, IsTightOnlyIfAnotherChoiceStrandsAPod) {
  const auto plan_with = [](std::string_view n2_cpu) {
    return planTogether(clusterOf({node("n1"), node("n2", n2_cpu), node("n3", "1"),
                                   podOn("n1", "big", "3"), podOn("n1", "small", "1")}),
                        Names{"n1"}, kEviction);
  };
  EXPECT_FALSE(plan_with("4").tight);
  const Plan tight = plan_with("3");
  EXPECT_TRUE(tight.allDrainable() && tight.tight);
  EXPECT_THAT(warningsOf(tight.nodes[0]), ElementsAre("big Tight"));
}

TEST(Together, SaysHowManyMoreNodesWouldDo) {
  const Snapshot cluster = clusterOf(evenCluster(7, "2"));
  const Names nodes{"n1", "n2", "n3", "n4", "n5", "n6"};
  const Plan plan = planTogether(cluster, nodes, kEviction);
  ASSERT_TRUE(plan.shortfall);
  EXPECT_THAT(plan.shortfall->spares, SizeIs(3));
  EXPECT_EQ(plan.shortfall->still_stranded, 0U);

  const Plan two = planTogether(cluster, nodes, {.surge = 2});
  ASSERT_TRUE(two.shortfall);
  EXPECT_THAT(two.shortfall->spares, SizeIs(1));
  EXPECT_TRUE(planTogether(cluster, nodes, {.surge = 3}).allDrainable());
}

TEST(Together, PromisesNoNodesWhereTheyWouldNotHelp) {
  const Snapshot cluster = clusterOf(
      {node("n1"), node("n2"), podOn("n1", "web-1").nodeSelector("kubernetes.io/hostname", "n1")});
  const Plan plan = planTogether(cluster, Names{"n1"}, kEviction);
  EXPECT_FALSE(plan.allDrainable());
  EXPECT_FALSE(plan.shortfall);
}

TEST(Surge, SparesRunTheirModelsDaemonSetPods) {
  const Snapshot cluster = clusterOf(
      {node("n1"), node("n2"), podOn("n1", "web-1", "2"), podOn("n2", "web-2", "2"),
       WorkloadBuilder{"DaemonSet", "agent", 1},
       PodBuilder{"agent-1"}.onNode("n1").cpu("1").ownedBy("DaemonSet", "agent").running()});
  EXPECT_EQ(planTogether(cluster, Names{"n1", "n2"}, {.surge = 1}).drainableCount(), 1U);
  EXPECT_EQ(planTogether(cluster, Names{"n1", "n2"}, {.surge = 2}).drainableCount(), 2U);
}

TEST(Rolling, WavesAreAsLargeAsCapacityAllows) {
  Objects unrelated;
  for (const std::string number : {"1", "2", "3", "4", "5", "6"}) {
    unrelated.append_range(Objects{node("n" + number), podOn("n" + number, "app" + number, "2")});
  }
  const Plan plan = planAll(planRolling, unrelated);
  EXPECT_TRUE(plan.allDrainable());
  EXPECT_THAT(plan.waves, ElementsAre(SizeIs(3), SizeIs(3)));
}

TEST(Rolling, WavesKeepWithinTheCapWhateverTheBudget) {
  const auto waves = [](const Objects& more, const PlanOptions& options) {
    return planAll(planRolling, evenCluster(6, "100m"), more, options).waves;
  };
  EXPECT_THAT(waves({}, {.max_unavailable = 2}), ElementsAre(SizeIs(2), SizeIs(2), SizeIs(2)));
  EXPECT_THAT(waves({budgetOf("web", 1)}, {.max_unavailable = 3}), SizeIs(2))
      << "its pods take turns";
}

TEST(Rolling, ABlockedNodeHoldsUpNoOther) {
  const Plan plan = planAll(planRolling, evenCluster(4, "1"),
                            {PodBuilder{"bare"}.onNode("n1").running(),
                             podOn("n2", "db", "0").nodeSelector("disk", "none")});
  EXPECT_THAT(blockersOf(plan.nodes[0]), ElementsAre("bare NotReplicated"));
  EXPECT_THAT(blockersOf(plan.nodes[1]), ElementsAre("db NoPlaceToMovePods"));
  EXPECT_THAT(plan.waves, ElementsAre(ElementsAre("n3", "n4")));
}

TEST(Rolling, ALargePodWaitsForANodeToComeBackEmpty) {
  const Plan plan = planAll(planRolling, evenCluster(3, "1"), {podOn("n1", "web-1", "4")});
  EXPECT_TRUE(plan.allDrainable());
  EXPECT_THAT(plan.waves.back(), Contains("n1"));
}

TEST(Rolling, APodThatCanLeaveOnlyOnceIsNotMovedTwice) {
  const auto lenient = [](int most_unavailable, int desired) {
    return budgetOf("db", 0)
        .maxUnavailable(most_unavailable)
        .spec("unhealthyPodEvictionPolicy", R"("AlwaysAllow")")
        .status("currentHealthy", "2")
        .status("desiredHealthy", std::to_string(desired));
  };
  const PodBuilder unready = podOn("n1", "db").running(false);
  for (const auto& [once_only, objects] : std::vector<std::pair<bool, Objects>>{
           {true, {unready, lenient(0, 3)}},
           {true,
            {podOn("n1", "db").phase("Pending"), budgetOf("db", 1),
             BudgetBuilder{"too"}.selects("app", "db").allows(1)}},
           {false, {unready, lenient(1, 2)}}}) {
    const Plan plan = planAll(planRolling, {node("n1"), node("n2")}, objects);
    EXPECT_TRUE(plan.allDrainable());
    EXPECT_FALSE(plan.tight);
    if (once_only) {
      EXPECT_THAT(plan.waves, ElementsAre(ElementsAre("n2"), ElementsAre("n1")));
    }
  }

  // Whichever of two such pods goes first pins the other's node.
  const Plan plan = planAll(planRolling, {node("n1"), node("n2"), unready, lenient(0, 3),
                                          podOn("n2", "db-2").running(false)});
  EXPECT_EQ(plan.drainableCount(), 1U);
  EXPECT_THAT(blockersOf(plan.nodes[plan.nodes[0].drainable() ? 1 : 0]),
              ElementsAre(testing::EndsWith("NotEnoughPdb")));
}

TEST(Rolling, AFullClusterNeedsOneSpare) {
  const Plan full = planAll(planRolling, evenCluster(3, "4"));
  EXPECT_THAT(full.waves, IsEmpty());
  ASSERT_TRUE(full.shortfall);
  EXPECT_THAT(full.shortfall->spares, SizeIs(1));

  const Plan surged = planAll(planRolling, evenCluster(3, "4"), {}, {.surge = 1});
  EXPECT_THAT(surged.waves, SizeIs(3));
  EXPECT_THAT(movesOf(surged.nodes[0]), ElementsAre("web-1 surge-1"));
}

TEST(Shrink, HonoursScaleDownDisabledUnderEitherRules) {
  for (const PlanOptions& options : {kEviction, kAutoscaler}) {
    const Plan plan = planAll(
        planShrink, evenCluster(4, "1"),
        {node("n1").annotation("cluster-autoscaler.kubernetes.io/scale-down-disabled", "true"),
         budgetOf("web", 1)},
        options);
    EXPECT_THAT(plan.waves, ElementsAre(ElementsAre("n2", "n3", "n4")));
    EXPECT_THAT(blockersOf(plan.nodes[0]), ElementsAre(" ScaleDownDisabledAnnotation"));
  }
}

TEST(Shrink, KeepsTheNodesThatTheRestNeed) {
  const Plan plan = planAll(planShrink, evenCluster(200, "1500m"));
  EXPECT_EQ(plan.drainableCount(), 100U);
}

TEST(Together, APodGoesWhereTheSchedulerWouldPutIt) {
  const Objects objects{node("n1"),
                        node("n2"),
                        node("n3"),
                        node("n4"),
                        podOn("n1", "web-1"),
                        podOn("n1", "db-1").safeToEvict(false),
                        podOn("n2", "web-2", "2"),
                        podOn("n3", "other-1", "1500m"),
                        podOn("n4", "cache-1", "100m").safeToEvict(false)};
  const Plan plan = planTogether(clusterOf(objects), Names{"n1"}, kEviction);
  EXPECT_THAT(movesOf(plan.nodes[0]), ElementsAre("db-1 n4", "web-1 n3"));
  EXPECT_THAT(plan.nodes[0].moves, Each(testing::Field(&Move::certain, true)));

  PlanOptions spreading = kEviction;
  spreading.config.scoring.priorities = {{"", 1, leastAllocatedPriority()}};
  EXPECT_THAT(movesOf(planTogether(clusterOf(objects), Names{"n1"}, spreading).nodes[0]),
              ElementsAre("db-1 n4", "web-1 n4"));
}

TEST(Together, TiesAndSearchedMovesAreNotCertain) {
  EXPECT_FALSE(planTogether(clusterOf(evenCluster(3, "1")), Names{"n1"}, kEviction)
                   .nodes[0]
                   .moves.at(0)
                   .certain);
}

TEST(Replacements, AreNewAndSoPinnedAgain) {
  const auto aged = [](PodBuilder pod) {
    return pod.status("startTime", R"("2020-01-01T00:00:00Z")")
        .set({"metadata", "creationTimestamp"}, R"("2020-01-01T00:00:00Z")");
  };
  for (const PodBuilder& pod :
       {aged(podOn("n1", "web-1").annotation("karpenter.sh/do-not-disrupt", "1h")),
        aged(podOn("n1", "web-1").inNamespace("kube-system"))}) {
    const Objects base{node("n1"), pod,
                       WorkloadBuilder{"ReplicaSet", "web", 1}.inNamespace("kube-system")};
    for (const NodeBuilder& other :
         {node("n2").label("ebbway.io/keep-drainable", "true"),
          node("n2").annotation("ebbway.io/drain-at", "2026-01-01T00:30:00Z")}) {
      for (const auto plan_with : {planEach, planTogether}) {
        Objects objects = base;
        objects.push_back(other);
        EXPECT_THAT(blockersOf(plan_with(clusterOf(objects), Names{"n1"}, kAutoscaler).nodes[0]),
                    ElementsAre("web-1 NoPlaceToMovePods"));
      }
    }
    // The autoscaler would not move it twice, so the node that takes it goes first.
    EXPECT_THAT(planAll(planRolling, base, {node("n2")}, kAutoscaler).waves,
                ElementsAre(ElementsAre("n2"), ElementsAre("n1")));
  }
}

TEST(Surge, PoolsOfOneSizeAreToldApart) {
  using Dress = std::function<void(NodeBuilder&, PodBuilder&, const std::string&)>;
  const auto by_label = [](const char* key) -> Dress {
    return [key](NodeBuilder& node, PodBuilder& pod, const std::string& pool) {
      node.label(key, pool);
      pod.nodeSelector(key, pool);
    };
  };
  for (const Dress& dress : {by_label("kubernetes.io/arch"), by_label("team"),
                             Dress{[](NodeBuilder& node, PodBuilder& pod, const std::string& pool) {
                               node.resource("example.com/" + pool, "1");
                               pod.request("example.com/" + pool, "1");
                             }},
                             Dress{[](NodeBuilder& node, PodBuilder& pod, const std::string& pool) {
                               node.taint("pool", pool);
                               pod.add({"spec", "tolerations"},
                                       fmt::format(R"({{"key":"pool","value":"{}"}})", pool));
                             }}}) {
    Objects objects;
    for (const std::string pool : {"amd64", "arm64"}) {
      NodeBuilder machine = node(pool);
      PodBuilder pod = podOn(pool, pool + "-1");
      dress(machine, pod, pool);
      objects.insert(objects.end(), {machine, pod});
    }
    const Plan plan = planAll(planTogether, objects, {}, {.surge = 2});
    EXPECT_TRUE(plan.allDrainable()) << objects.front();
  }
}

TEST(Surge, ANodeWithoutDevicesIsNotLikeOneWithThem) {
  const Plan plan = planAll(
      planTogether,
      {node("a").resource("nvidia.com/gpu", "1"), node("b"), podOn("a", "x-1"), podOn("b", "y-1")},
      {}, {.surge = 2});
  EXPECT_THAT(plan.spares, ElementsAre(testing::Field(&Spare::copy_of, "a"),
                                       testing::Field(&Spare::copy_of, "b")));
}

TEST(Together, AnOnlyReplicaKeepsToItsPlatform) {
  const auto on = [](const char* name, const char* os) {
    return node(name).label("kubernetes.io/os", os);
  };
  const Snapshot cluster = clusterOf({on("n1", "linux"), on("n2", "windows"), on("n3", "linux"),
                                      podOn("n1", "web-1"), podOn("n2", "iis-1")});
  EXPECT_THAT(movesOf(planTogether(cluster, Names{"n1"}, kEviction).nodes[0]),
              ElementsAre("web-1 n3"));
}

}  // namespace
}  // namespace ebbway::planner
