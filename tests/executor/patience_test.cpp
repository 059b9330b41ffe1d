#include "tests/executor/paper_drain.h"

namespace ebbway::executor {
namespace {

using std::chrono::seconds;

PodBuilder pleading(std::string_view node, std::string_view name) {
  return podOn(node, name).safeToEvict(false);
}

// The plan is behind it then, and no pod has been evicted.
void stepUntilCordoned(PaperDrain& drain) {
  for (int step = 0; step < 10 && !drain.told(EventKind::Cordoned); ++step) {
    drain.takeOneStep();
  }
  ASSERT_TRUE(drain.told(EventKind::Cordoned));
}

TEST(ADrainsPlan, SaysWhatItWillDoAboutAPodThatAsksNotToMove) {
  const auto said = [](const PodBuilder& pod, const DrainRequest& request) {
    const Snapshot cluster = planner::clusterWith(2, {pod, podOn("n2", "web-2"), sized("web", 2)});
    return planDrain(request.style, cluster, {}, Names{"n1"}, request, request.plan)
        .nodes[0]
        .warnings.at(0)
        .message;
  };
  const PodBuilder pod = pleading("n1", "web-1");
  EXPECT_THAT(said(pod, {}), HasSubstr("waits 10m for it to end, and then stops"));
  EXPECT_THAT(said(pod, {.skip_blocked = true}), HasSubstr("and then puts the node off"));
  EXPECT_THAT(said(pod, {.evict_anyway = true}), HasSubstr("evicts it at once"));
  EXPECT_THAT(said(PodBuilder{pod}.annotation("ebbway.io/wait", "1h"), {}),
              HasSubstr("waits 1h for it to end, and then evicts it"));
  EXPECT_THAT(said(podOn("n1", "web-1").annotation("ebbway.io/wait", "5"), {}),
              testing::AllOf(HasSubstr("not a duration"), HasSubstr("and then stops")));
}

TEST(Executor, WaitsForAPodAsLongAsItAsksWhateverTheTimeoutAndAcrossARestart) {
  PaperDrain drain{{pleading("n1", "web-1"),
                    WorkloadBuilder{"ReplicaSet", "web", 1}.annotation("ebbway.io/wait", "3m")},
                   {"n1"},
                   {.timeout = seconds{2}}};
  EXPECT_THAT(drain.evictions(150), IsEmpty());
  drain.restart();
  EXPECT_THAT(drain.evictions(28), IsEmpty());
  EXPECT_FALSE(drain.over);
  EXPECT_THAT(drain.evictions(3), ElementsAre("web-1"));
}

TEST(Executor, UnderStrictSparesAPodThatHasAskedToStaySinceThePlan) {
  for (const bool strict : {false, true}) {
    PaperDrain drain{{podOn("n1", "web-1"), podOn("n2", "web-2"), sized("web", 2)},
                     {"n1"},
                     {.strict = strict, .evict_anyway = true}};
    stepUntilCordoned(drain);
    drain.put(pleading("n1", "web-1"));
    EXPECT_EQ(drain.evictions(), strict ? Texts{} : Texts{"web-1"});
  }
}

TEST(Executor, UnderStrictSparesAGangThatHasComeSinceThePlan) {
  const auto member = [](std::string_view name, std::string_view node) {
    return PodBuilder{name}
        .onNode(node)
        .running()
        .ownedBy("Job", name)
        .label("training.kubeflow.org/job-name", "train");
  };
  for (const bool strict : {false, true}) {
    PaperDrain drain{{}, {"n1"}, {.strict = strict}};
    stepUntilCordoned(drain);
    drain.put(member("a", "n1"));
    drain.put(member("b", "n2"));
    EXPECT_EQ(drain.evictions(), strict ? Texts{} : Texts{"a"});
  }
}

TEST(Executor, WaitsForAPodToEndForItsWholeGracePeriod) {
  PaperDrain drain{{podOn("n1", "web-1")
                        .spec("terminationGracePeriodSeconds", "200")
                        .set({"metadata", "deletionTimestamp"}, R"("2026-01-01T00:00:00Z")")},
                   {"n1"},
                   {.timeout = seconds{2}}};
  drain.evictions(200);
  EXPECT_FALSE(drain.over);
  drain.evictions(10);
  EXPECT_THAT(drain.whyStopped(), HasSubstr("terminating"));
}

TEST(Executor, PutsOffANodeThatStaysBlockedAndFinishesTheOthers) {
  PaperDrain drain{{pleading("n1", "web-1"), podOn("n2", "api-1"), sized("api", 1)},
                   {"n1", "n2"},
                   {.skip_blocked = true, .timeout = seconds{5}}};
  EXPECT_THAT(drain.evictions(), ElementsAre("api-1"));
  drain.put(podOn("n3", "api-2"));
  drain.evictions(10);
  EXPECT_THAT(drain.whyStopped(), HasSubstr("n1 stayed blocked, and the others are done"));
  EXPECT_FALSE(drain.cluster.node("n1")->node().unschedulable);
  EXPECT_TRUE(drain.cluster.node("n2")->node().unschedulable);
}

TEST(Executor, LetsTheSiblingOfAPodThatIsRefusedGo) {
  PaperDrain drain{{podOn("n1", "web-1"), podOn("n1", "web-2"), podOn("n2", "web-3")}, {"n1"}};
  drain.refused_pod = "web-1";
  EXPECT_THAT(drain.evictions(), ElementsAre("web-1", "web-2"));
}

TEST(Executor, WithNoDryRunMovesFirstWhatANamespaceCanSpare) {
  PaperDrain drain{{podOn("n1", "api-1"), sized("api", 1), podOn("n1", "web-1"),
                    podOn("n2", "web-2"), sized("web", 2), podOn("n1", "zed-1"), sized("zed", 1)},
                   {"n1"}};
  drain.may_create_pods = false;
  EXPECT_THAT(drain.evictions(), ElementsAre("web-1"));
  drain.put(podOn("n2", "web-3").running(false));
  EXPECT_THAT(drain.evictions(), UnorderedElementsAre("api-1", "zed-1"));
}

TEST(Executor, MovesACsiControllerApartFromThePodsThatHaveClaims) {
  const std::string claim = R"({"name":"data","persistentVolumeClaim":{"claimName":"data"}})";
  PaperDrain drain{
      {podOn("n1", "csi-1").container("image", R"("k8s/csi-attacher:v4")"),
       podOn("n1", "db-1").volume(claim), podOn("n1", "web-1"), sized("csi", 1), sized("db", 1),
       sized("web", 1), ObjectBuilder{"v1", "PersistentVolume", "data"},
       ObjectBuilder{"v1", "PersistentVolumeClaim", "data"}
           .annotation("pv.kubernetes.io/bind-completed", "yes")
           .spec("volumeName", R"("data")")},
      {"n1"}};
  EXPECT_THAT(drain.evictions(), UnorderedElementsAre("csi-1", "web-1"));
  drain.put(podOn("n2", "csi-2"));
  EXPECT_THAT(drain.evictions(), ElementsAre("db-1"));
}

TEST(Executor, NeverEvictsAPodThatEndsItselfAndGivesItTimeTo) {
  PaperDrain drain{{PodBuilder{"mount"}
                        .label("s3.csi.aws.com/mounted-by-csi-driver-version", "2")
                        .onNode("n1")
                        .running()},
                   {"n1"}};
  EXPECT_THAT(drain.evictions(20), IsEmpty());
  EXPECT_FALSE(drain.over);
  drain.cluster.erase(Kind::Pod, {"default", "mount"});
  drain.evictions();
  EXPECT_TRUE(drain.told(EventKind::Done));
}

}  // namespace
}  // namespace ebbway::executor
