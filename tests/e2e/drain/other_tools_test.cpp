#include <absl/time/clock.h>

#include "tests/e2e/drain/gated_command.h"

namespace ebbway::harness {
namespace {

class BesideOtherTools : public testing::Test {
 protected:
  // As a drain on another machine does.
  void renewLeaseAt(absl::Time time) const {
    const std::string renewed = absl::FormatTime("%Y-%m-%dT%H:%M:%E6SZ", time, absl::UTCTimeZone());
    cluster.plane.patch(
        kDrainLease + "?fieldManager=elsewhere&force=true",
        fmt::format(R"({{"apiVersion":"coordination.k8s.io/v1","kind":"Lease",)"
                    R"("metadata":{{"name":"ebbway-drain"}},"spec":{{"renewTime":"{}",)"
                    R"("holderIdentity":"elsewhere","leaseDurationSeconds":15}}}})",
                    renewed),
        kube::kApplyPatch);
  }

  GatedCommand command;
  LiveCluster cluster{std::nullopt};
  Pool pool = poolOf(cluster, "p", 2);
};

TEST_F(BesideOtherTools, ANodeThatIsUncordonedDuringItsCommandIsCordonedAgain) {
  BackgroundDrain drain{pool, command.rolling({"p-0"})};
  command.waitToStart(drain);
  // Not `pool.cordon`, which would wait to see the node open.
  cluster.plane.patch(nodePath("p-0"), R"({"spec":{"unschedulable":false}})");
  drain.waitToSay("CordonedAgain");
  drain.process().waitUntil("the cordon",
                            [&] { return std::ranges::contains(pool.traces(), "p-0 cordoned"); });
  EXPECT_TRUE(command.isRunning());
  command.letAllFinish();
  drain.expectStatus(0);
  EXPECT_THAT(drain.events("CordonedAgain"), ElementsAre(HasSubstr("p-0")));
  EXPECT_THAT(pool.traces(), IsEmpty());
}

TEST_F(BesideOtherTools, AnAdminsCordonStaysAndIsNotReportedAsLifted) {
  pool.cordon({"p-0"});
  command.letAllFinish();
  const std::string log = drainExpecting(0, pool, command.rolling({"p-0", "p-1"}));
  EXPECT_THAT(eventsIn(log, "LeftCordoned"), ElementsAre(HasSubstr("p-0")));
  EXPECT_THAT(eventsIn(log, "Uncordoned"), ElementsAre(HasSubstr("p-1")));
  EXPECT_THAT(pool.traces(), ElementsAre("p-0 cordoned"));
}

TEST_F(BesideOtherTools, ALiveLeaseIsNotTakenThoughItsHoldersClockIsBehind) {
  const auto renew = [&] { renewLeaseAt(absl::Now() - absl::Seconds(20)); };
  renew();
  BackgroundDrain second{pool, {"p-0"}};
  // A renewal before then could foil the theft by chance.
  second.waitToSay("for the Lease of elsewhere");
  waitFor("the second run to end", [&] {
    renew();
    return !second.process().running();
  });
  second.expectStatus(1);
  EXPECT_THAT(second.events("Refused"), ElementsAre(HasSubstr("elsewhere holds the Lease")));
  EXPECT_THAT(pool.traces(), IsEmpty());
}

}  // namespace
}  // namespace ebbway::harness
