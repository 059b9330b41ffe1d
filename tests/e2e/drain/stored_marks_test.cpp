#include "tests/e2e/drain/gated_command.h"

namespace ebbway::harness {
namespace {

// As 0.1.0 left them when it was killed in the second wave of
// `drain -l pool=p --rolling --max-unavailable=3 --reboots`. They must never be edited.
constexpr std::string_view kDoneMark =
    R"({"format":1,"run":"drain -l pool=p --rolling","phase":"done","cordons":false,"holds":true,)"
    R"("partial":false,"begun":true,"emptiedAt":"2027-01-01T01:33:43Z","bootID":"first",)"
    R"("heartbeat":"2027-01-01T01:33:43.800626Z ","mayReturn":[],"evicted":[]})";
constexpr std::string_view kUpgradedMark =
    R"({"format":1,"run":"drain -l pool=p --rolling","phase":"upgraded","cordons":true,)"
    R"("holds":true,"partial":false,"begun":true,"emptiedAt":"2027-01-01T01:33:44Z",)"
    R"("bootID":"first","heartbeat":"2027-01-01T01:33:44.731365Z ","mayReturn":[],"evicted":[]})";
constexpr std::string_view kEmptiedMark =
    R"({"format":1,"run":"drain -l pool=p --rolling","phase":"emptied","cordons":true,)"
    R"("holds":true,"partial":false,"begun":true,"emptiedAt":"2027-01-01T01:33:44Z",)"
    R"("bootID":"first","heartbeat":" ","mayReturn":[],"evicted":[]})";
constexpr std::string_view kDrainingMark =
    R"({"format":1,"run":"drain -l pool=p --rolling","phase":"draining","cordons":true,)"
    R"("holds":true,"partial":false,"begun":true,"mayReturn":[],"evicted":[{"pod":"p/web-2",)"
    R"("uid":"6116ce70-894b-4ed0-9361-20641aa827a0","groupKind":"ReplicaSet","group":"web",)"
    R"("controllerKind":"ReplicaSet","controller":"web","ready":3,"bound":3,)"
    R"("waitsForNode":false}]})";
constexpr std::string_view kWaitingMark =
    R"({"format":1,"run":"drain -l pool=p --rolling","phase":"waiting","cordons":false,)"
    R"("holds":true,"partial":false,"begun":true,"mayReturn":[],"evicted":[]})";

class ADrainOfTheFirstRelease : public testing::Test {
 protected:
  ADrainOfTheFirstRelease() {
    pool.addPlaced({{"web", PodBuilder{}, {"p-4", "p-4", "p-3"}}});
    for (const std::string& node : pool.nodes()) {
      boot(node, node == "p-0" ? "second" : "first");
    }
    mark("p-0", kDoneMark);
    mark("p-1", kUpgradedMark);
    mark("p-2", kEmptiedMark);
    mark("p-3", kDrainingMark);
    mark("p-4", kWaitingMark);
    cluster.kubelet.holdUnready([](json::View /*pod*/) { return true; });
    EXPECT_EQ(pool.evict("web-2"), 201);
    waitFor("the evicted pod to go", [&] { return !cluster.plane.exists(podPath("web-2", "p")); });
    pool.forgetDips();
  }

  void mark(const std::string& node, std::string_view text) const {
    cluster.plane.patch(
        nodePath(node) + "?fieldManager=ebbway-drain&force=true",
        fmt::format(
            R"({{"apiVersion":"v1","kind":"Node","metadata":{{"name":"{}","annotations":{{)"
            R"("ebbway.io/drain":{},"cluster-autoscaler.kubernetes.io/scale-down-disabled":"true"}}}}{}}})",
            node, json::quoted(text),
            text.contains(R"("cordons":true)") ? R"(,"spec":{"unschedulable":true})" : ""),
        kube::kApplyPatch);
  }

  void boot(const std::string& node, std::string_view id) const {
    cluster.plane.patch(nodePath(node) + "/status",
                        fmt::format(R"({{"status":{{"nodeInfo":{{"bootID":"{}"}}}}}})", id));
  }

  GatedCommand command;
  LiveCluster cluster{std::nullopt};
  Pool pool = poolOf(cluster, "p", 5);
};

TEST_F(ADrainOfTheFirstRelease, IsFinishedByThisOne) {
  command.letAllFinish();
  BackgroundDrain drain{pool, command.rolling({"-l", "pool=p", "--reboots"}, 3)};
  EXPECT_EQ(command.waitToStart(drain), "p-2") << "its command was cut short";
  drain.waitToCarryOn(cluster.plane);
  EXPECT_THAT(drain.events("Resumed"), SizeIs(1));
  EXPECT_THAT(command.started(), SizeIs(1)) << "the replacement of p-3's pod is not Ready";
  EXPECT_THAT(pool.traces(), Contains("p-1 cordoned")) << "it has not rebooted";

  boot("p-1", "second");
  boot("p-2", "second");
  cluster.kubelet.holdUnready({});
  boot(command.waitToStart(drain, 2), "second");
  boot(command.waitToStart(drain, 3), "second");
  drain.expectStatus(0);
  EXPECT_THAT(command.started(), ElementsAre("p-2", "p-3", "p-4"));
  EXPECT_THAT(drain.events("Replaced"), Contains(HasSubstr("p/web-2")));
  EXPECT_GE(pool.fewestReady()["web"], 2U);
  EXPECT_THAT(pool.traces(), IsEmpty());
}

}  // namespace
}  // namespace ebbway::harness
