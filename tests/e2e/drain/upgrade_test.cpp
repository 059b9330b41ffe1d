#include <absl/strings/str_split.h>

#include <csignal>

#include "pkg/base/files.h"
#include "tests/e2e/drain/support.h"

namespace ebbway::harness {
namespace {

class AnUpgrade : public testing::Test {
 protected:
  AnUpgrade() { pool.addPlaced({{"web", PodBuilder{}, {"p-0", "p-1", "p-2"}}}); }

  // The command notes each node that it has finished.
  Args rolling(const std::string& first, const Args& more = {}) const {
    return concat({"-l", "pool=p", "--rolling", "--max-unavailable=1", "--settle=0", "--run",
                   fmt::format(R"({} && echo "$NODE" >>{})", first, folder.file("ran"))},
                  more);
  }
  Args ran() const {
    return absl::StrSplit(readFile(folder.file("ran"), kMebibyte).value_or(""), '\n',
                          absl::SkipEmpty());
  }

  TempDir folder;
  LiveCluster cluster{std::nullopt};
  Pool pool = poolOf(cluster, "p", 3);
};

TEST_F(AnUpgrade, StopsAtAFailingCommandAndNeverRepeatsAFinishedOne) {
  EXPECT_THAT(drainExpecting(1, pool, rolling(fmt::format("! test -e {}", folder.file("ran")))),
              HasSubstr("exit status 1"));
  ASSERT_THAT(ran(), testing::SizeIs(1));
  EXPECT_EQ(std::ranges::count_if(
                pool.traces(), [](const std::string& each) { return each.ends_with("cordoned"); }),
            1);
  pool.addNode("4");
  drainExpecting(0, pool, rolling("true"));
  EXPECT_THAT(ran(), testing::UnorderedElementsAre("p-0", "p-1", "p-2"))
      << "the new node is not in the run";
  EXPECT_THAT(pool.traces(), IsEmpty());
}

TEST_F(AnUpgrade, GoesPastASlowNodeAndCorrectsItsEstimate) {
  pool.addBudget(BudgetBuilder{"web"}.selects("app", "web").maxUnavailable(1));
  pool.waitUntilWhole();
  pool.forgetDips();
  // The first command ends only once the two other nodes are done.
  const std::string command = fmt::format(
      R"sh(if mkdir {0}; then until test "$(wc -l <{1})" = 2; do sleep 0.1; done; fi; echo "$NODE" >>{1})sh",
      folder.file("first"), folder.file("ran"));
  EXPECT_THAT(
      drainExpecting(0, pool,
                     {"-l", "pool=p", "--rolling", "--max-unavailable=2", "--settle=0",
                      "--timeout=60s", "--run", command}),
      testing::AllOf(HasSubstr("`ebbway drain` takes about"), HasSubstr("the rest takes about")));
  EXPECT_THAT(ran(), testing::UnorderedElementsAre("p-0", "p-1", "p-2"));
  EXPECT_EQ(pool.fewestReady()["web"], 2U);
  EXPECT_THAT(pool.traces(), IsEmpty());
}

TEST_F(AnUpgrade, WaitsForAHeartbeatAndARebootAndItsDaemons) {
  pool.addWorkload("DaemonSet", "agent", 3, PodBuilder{});
  pool.waitUntilWhole();
  cluster.heartbeats.pause(true);
  BackgroundDrain drain{
      pool, {"p-0", "--rolling", "--run=true", "--reboots", "--settle=1s", "--timeout=60s"}};
  drain.waitToSay("no heartbeat");
  cluster.kubelet.holdUnready([](json::View /*pod*/) { return true; });
  cluster.plane.patch(podPath(pool.podsByNode()["p-0"].at(0), "p") + "/status",
                      R"({"status":{"conditions":[{"type":"Ready","status":"False"}]}})");
  cluster.heartbeats.pause(false);
  drain.waitToSay("bootID is the same");
  cluster.plane.patch(nodePath("p-0") + "/status",
                      R"({"status":{"nodeInfo":{"bootID":"second"}}})");
  drain.waitToSay("DaemonSet pod");
  EXPECT_THAT(pool.traces(), Contains("p-0 cordoned"));
  cluster.kubelet.holdUnready({});
  drain.expectStatus(0);
  EXPECT_THAT(pool.traces(), IsEmpty());
}

TEST_F(AnUpgrade, ByReplacementWaitsForANewNodeEachTime) {
  BackgroundDrain drain{pool, rolling(fmt::format(R"(kubectl --kubeconfig {} delete node "$NODE")",
                                                  cluster.plane.kubeconfig()),
                                      {"--replace"})};
  drain.waitToSay("no new Ready node");
  for (size_t replaced = 1; replaced <= 3; ++replaced) {
    drain.process().waitUntil("the next command", [&] { return ran().size() >= replaced; });
    EXPECT_THAT(ran(), testing::SizeIs(replaced));
    pool.addNode("4");
  }
  drain.expectStatus(0);
  EXPECT_THAT(ran(), testing::UnorderedElementsAre("p-0", "p-1", "p-2"));
  EXPECT_THAT(pool.traces(), IsEmpty());
  EXPECT_EQ(pool.strandedPods(), 0U);
}

TEST_F(AnUpgrade, ByReplacementLeavesTheNewNodesAloneWhenItGoesOn) {
  const Args args = rolling(
      fmt::format(R"(kubectl --kubeconfig {} delete node "$NODE")", cluster.plane.kubeconfig()),
      {"--replace"});
  BackgroundDrain first{pool, args};
  first.waitToSay("no new Ready node");
  first.process().signal(SIGINT);
  first.expectStatus(1);
  pool.addNode("4");
  BackgroundDrain{pool, args}.waitToSay("2 of 2 nodes left");
}

TEST_F(AnUpgrade, StopsOnceItsLeaseHasBeenInOtherHandsAndEndsAStubbornCommand) {
  BackgroundDrain drain{pool, rolling("trap '' TERM; echo stubborn; sleep 600")};
  drain.waitToSay("stubborn");
  cluster.plane.kubectl({"delete", "lease", "ebbway-drain"});
  drain.expectStatus(1);
  EXPECT_THAT(drain.process().log(), HasSubstr("another run has taken the Lease"));
}

TEST_F(AnUpgrade, WaitsForPodsThatWaitedForTheirNode) {
  std::vector<Pool::Placed> disks;
  for (const std::string& node : pool.nodes()) {
    disks.push_back(
        {"osd" + node, PodBuilder{}.nodeSelector("kubernetes.io/hostname", node), {node}});
  }
  pool.addPlaced(disks);
  cluster.kubelet.holdUnready(
      [](json::View pod) { return pod["metadata"]["name"].string().starts_with("osd"); });
  BackgroundDrain drain{pool, rolling("true")};
  drain.waitToSay("its replacement is not Ready");
  EXPECT_THAT(ran(), testing::SizeIs(1));
  cluster.kubelet.holdUnready({});
  drain.expectStatus(0);
  EXPECT_TRUE(pool.isWhole());
}

TEST_F(AnUpgrade, TakesItsCommandAlongWhenItIsKilled) {
  const std::string pid_file = folder.file("pid");
  BackgroundDrain drain{
      pool, rolling(fmt::format("echo $$ >{0}.new && mv {0}.new {0} && sleep 600", pid_file))};
  drain.process().waitUntil("the command to start",
                            [&] { return std::filesystem::exists(pid_file); });
  const std::string status =
      fmt::format("/proc/{}/status", std::stoi(orThrow(readFile(pid_file, kMebibyte))));
  drain.process().signal(SIGKILL);
  waitFor("the command to end",
          [&] { return readFile(status, kMebibyte).value_or("zombie").contains("zombie"); });
  EXPECT_THAT(drainExpecting(0, pool, rolling("true")), HasSubstr("to run out"));
  EXPECT_THAT(ran(), testing::UnorderedElementsAre("p-0", "p-1", "p-2"));
}

TEST(SeededUpgrades, KeepEveryServiceUpAndEveryBudget) {
  LiveCluster cluster;
  Pool pool{cluster, "p"};
  const ReadyWatch::Counts services =
      buildMixed(pool, std::getenv("EBBWAY_SOAK") != nullptr ? 30 : 4, 1);
  pool.forgetDips();
  drainExpecting(0, pool,
                 {"--rolling", "--max-unavailable", pool.nodes().size() < 30 ? "2" : "20%",
                  "--run=true", "--settle=0"});
  for (const auto& [app, replicas] : services) {
    EXPECT_GE(pool.fewestReady()[app], replicas - 1) << app;
  }
  EXPECT_EQ(pool.strandedPods(), 0U);
  EXPECT_THAT(pool.traces(), IsEmpty());
}

}  // namespace
}  // namespace ebbway::harness
