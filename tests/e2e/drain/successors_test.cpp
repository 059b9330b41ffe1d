#include "tests/e2e/drain/support.h"

namespace ebbway::harness {
namespace {

class AfterAPodHasGone : public testing::Test {
 protected:
  // The garbage collector leaves alone a pod whose owner is of a kind that it does not know.
  void addCustomPod(const std::string& name, const std::string& owner,
                    const std::string& node) const {
    cluster.plane.create(pool.own(PodBuilder{name})
                             .label("app", "custom")
                             .ownedBy("Runner", owner, {}, "example.com/v1")
                             .onNode(node));
  }
  void waitForCustomPod() const {
    waitFor("the pod to start", [&] { return cluster.watch.ready("p")["custom"] == 1; });
  }
  bool exists(const std::string& pod) const { return cluster.plane.exists(podPath(pod, "p")); }

  void expectDoneWithNoReplacementFor(const std::string& pod, BackgroundDrain& drain) const {
    drain.expectStatus(0);
    EXPECT_THAT(drain.events("NotReplaced"), ElementsAre(HasSubstr(pod)));
    EXPECT_THAT(drain.events("Replaced"), IsEmpty());
    EXPECT_THAT(pool.traces(), ElementsAre("p-0 cordoned", "p-0 marked"));
  }

  LiveCluster cluster{std::nullopt};
  Pool pool = poolOf(cluster, "p", 1);
};

TEST_F(AfterAPodHasGone, ASuccessorThatIsMadeOnTheSameNodeIsLeftThere) {
  addCustomPod("agent", "agent", "p-0");
  waitForCustomPod();
  pool.addNode("4");
  BackgroundDrain drain{pool, {"p-0", "--timeout=30s"}};
  size_t successors = 0;
  waitFor("the drain to end", [&] {
    const bool ended = !drain.process().running();
    if (!exists("agent")) {
      addCustomPod("agent", "agent", "p-0");
      ++successors;
    }
    return ended || successors > 1;
  });
  ASSERT_EQ(successors, 1U) << drain.process().log();
  drain.expectStatus(0);
  EXPECT_THAT(drain.events("Evicted"), SizeIs(1));
  EXPECT_THAT(pool.traces(), ElementsAre("p-0 cordoned", "p-0 marked"));
}

TEST_F(AfterAPodHasGone, ASuccessorWithAnotherOwnerIsNotAwaited) {
  addCustomPod("runner-a", "a", "p-0");
  waitForCustomPod();
  pool.addNode("4");
  BackgroundDrain drain{pool, {"p-0", "--timeout=30s"}};
  drain.waitToSay("Evicted");
  addCustomPod("runner-b", "b", "p-1");
  expectDoneWithNoReplacementFor("p/runner-a", drain);
}

TEST_F(AfterAPodHasGone, AJobThatHasFailedIsNotSaidToHaveReplacedIt) {
  pool.addWorkload("Job", "task", 1, PodBuilder{},
                   [](WorkloadBuilder& job) { job.spec("backoffLimit", "0"); });
  pool.waitUntilWhole();
  const std::string task = pool.podsByNode()["p-0"].at(0);
  pool.addNode("4");
  BackgroundDrain drain{pool, {"p-0", "--evict-anyway", "--timeout=30s"}};
  expectDoneWithNoReplacementFor(task, drain);
}

TEST(AfterAnUpgrade, OnlyTheDaemonSetPodsThatWereReadyMustBeReadyAgain) {
  LiveCluster cluster{std::nullopt};
  Pool pool = poolOf(cluster, "p", 1);
  cluster.kubelet.holdUnready(
      [](json::View pod) { return pod["metadata"]["labels"]["app"].string() == "broken"; });
  pool.addWorkload("DaemonSet", "sound", 1, PodBuilder{});
  pool.waitUntilWhole();
  pool.addWorkload("DaemonSet", "broken", 1, PodBuilder{});
  waitFor("the broken pod to run", [&] {
    return cluster.plane.count(podPath({}, "p") + "?fieldSelector=status.phase%3DRunning") == 2;
  });

  const std::string log =
      drainExpecting(0, pool, {"p-0", "--rolling", "--run=true", "--settle=0", "--timeout=20s"});
  EXPECT_THAT(eventsIn(log, "Uncordoned"), SizeIs(1));
  EXPECT_THAT(pool.traces(), IsEmpty());
}

}  // namespace
}  // namespace ebbway::harness
