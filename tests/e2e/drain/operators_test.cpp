#include "tests/e2e/drain/timeline.h"
#include "tests/harness/stand_in_operators.h"

namespace ebbway::harness {
namespace {

void awaitInstances(const LiveCluster& cluster, const Pool& pool, size_t ready) {
  waitFor("the operator's pods",
          [&] { return cluster.watch.ready(pool.name())["db"] == ready && pool.isWhole(); });
}

TEST(Operators, APrimaryThatIsRefusedLetsTheReplicaBesideItGoFirst) {
  LiveCluster cluster{std::nullopt};
  const Pool pool = poolOf(cluster, "p", 2);
  const StandInOperator database = startDatabase(pool, {"p-0", "p-0"});
  awaitInstances(cluster, pool, 2);
  pool.forgetDips();
  EXPECT_THAT(eventsIn(drainExpecting(0, pool, {"p-0", "--strict", "--timeout=40s"}), "Evicted"),
              ElementsAre(HasSubstr("db-1"), HasSubstr("db-0")));
  EXPECT_EQ(pool.fewestReady()["db"], 1U);
}

TEST(Operators, AVirtualMachineThatWouldNotMigrateIsAnOutageAndIsWaitedFor) {
  LiveCluster cluster{std::nullopt};
  const Pool pool = poolOf(cluster, "p", 3);
  const VirtualMachines machines{pool, {"p-0", "p-1"}};
  awaitInstances(cluster, pool, 2);

  EXPECT_EQ(run(pool.ebbway({"plan", "p-0", "--strict"})).status, 0);
  EXPECT_EQ(run(pool.ebbway({"plan", "p-1", "--strict"})).status, 1);
  EXPECT_THAT((Timeline{1, pool, {"p-1", "--strict"}}.planned("blockers")), ElementsAre("Outage"));
  EXPECT_THAT(eventsIn(drainExpecting(1, pool, {"p-1", "--timeout=2s"}), "Stopped"),
              ElementsAre(HasSubstr("would not migrate it")));
  EXPECT_THAT(pool.podsByNode()["p-1"], ElementsAre("db-1"));

  drainExpecting(0, pool, {"p-0", "--strict"});
  EXPECT_THAT(eventsIn(drainExpecting(0, pool, {"p-1", "--evict-anyway"}), "Warning"),
              Contains(HasSubstr("would not migrate it")));
}

TEST(Operators, AnOsdGoesOnlyOnceItsClientsHaveEnded) {
  LiveCluster cluster{std::nullopt};
  Pool pool = poolOf(cluster, "p", 2);
  pool.addPlaced({{"rook-ceph-osd", PodBuilder{}, {"p-0", "p-1"}}, {"web", PodBuilder{}, {"p-0"}}});
  cluster.kubelet.pauseDeletions(true);
  BackgroundDrain drain{pool, {"p-0"}};
  drain.waitToSay("Replaced");
  drain.waitToCarryOn(cluster.plane);
  EXPECT_THAT(drain.events("Evicted"), ElementsAre(HasSubstr("web-0")));
  cluster.kubelet.pauseDeletions(false);
  drain.expectStatus(0);
  EXPECT_THAT(drain.events("Evicted"), SizeIs(2));
}

}  // namespace
}  // namespace ebbway::harness
