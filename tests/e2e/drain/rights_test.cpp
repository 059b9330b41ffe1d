#include "tests/e2e/drain/support.h"
#include "tests/harness/start_first.h"

namespace ebbway::harness {
namespace {

// The drain runs as a user whose rights the test chooses.
class WithFewerRights : public testing::Test {
 protected:
  void administer(const Args& args) const {
    const Output output = cluster.plane.kubectl(args);
    ASSERT_EQ(output.status, 0) << output.err;
  }

  void waitForRight(const Args& right, bool granted) const {
    waitFor("the change of rights to count", [&] {
      return (cluster.plane.kubectl(concat({"auth", "can-i", "--as=operator"}, right)).status ==
              0) == granted;
    });
  }

  // The shipped role, less its rules that allow the verb on the resource.
  void grantAllBut(std::string_view verb, std::string_view resource) const {
    const std::string path = "/apis/rbac.authorization.k8s.io/v1/clusterroles/ebbway-drain";
    const auto lists = [](json::View array, std::string_view word) {
      return json::Writer{}.value(array).text().contains(json::quoted(word));
    };
    administer({"create", "-f", EBBWAY_SOURCE_DIR "/deploy/drain-role.yaml"});
    const json::Document role = cluster.plane.get(path);
    json::Writer kept;
    kept.array([&] {
      for (const json::View rule : role.root()["rules"].elements()) {
        if (!lists(rule["verbs"], verb) || !lists(rule["resources"], resource)) {
          kept.value(rule);
        }
      }
    });
    cluster.plane.patch(path, fmt::format(R"({{"rules":{}}})", kept.text()));
    administer(
        {"create", "clusterrolebinding", "drain", "--clusterrole=ebbway-drain", "--user=operator"});
    waitForRight({"patch", "nodes"}, true);
  }

  Command drainAsOperator(const Args& args) const {
    return drainCommandWith(cluster.plane.kubeconfigFor("operator"), args);
  }

  LiveCluster cluster{std::nullopt};
  Pool pool = poolOf(cluster, "p", 2);
};

class WhenHeartbeatsBecomeForbidden : public WithFewerRights {
 protected:
  WhenHeartbeatsBecomeForbidden() {
    grantAllBut("get", "leases");
    administer({"create", "clusterrole", "leases", "--verb=*", "--resource=leases"});
    for (const char* name_space : {"default", "kube-node-lease"}) {
      administer({"create", "rolebinding", "leases", "--clusterrole=leases", "--user=operator",
                  "-n", name_space});
    }
    waitForRight(read_heartbeats_, true);
  }

  // Its timeout is 10 minutes, so no stop comes of that.
  Command upgrade() const {
    return drainAsOperator({"p-0", "--rolling", "--run=true", "--settle=0"});
  }

  void withdraw() const {
    cluster.plane.remove(
        "/apis/rbac.authorization.k8s.io/v1/namespaces/kube-node-lease/rolebindings/leases");
    waitForRight(read_heartbeats_, false);
  }

  static void expectAStopWithTheReason(BackgroundDrain& drain) {
    EXPECT_NO_THROW(drain.process().wait(std::chrono::seconds{30})) << drain.process().log();
    ASSERT_FALSE(drain.process().running());
    drain.expectStatus(1);
    EXPECT_THAT(drain.events("Stopped"),
                ElementsAre(testing::AllOf(HasSubstr("forbidden"), HasSubstr("kube-node-lease"))));
  }

 private:
  Args read_heartbeats_{"get", "leases", "-n", "kube-node-lease"};
};

TEST_F(WhenHeartbeatsBecomeForbidden, BeforeTheCommandTheDrainStopsWithTheReason) {
  // This holds the drain up after it has checked its rights.
  cluster.plane.create(ObjectBuilder{"coordination.k8s.io/v1", "Lease", "ebbway-drain"}
                           .inNamespace("default")
                           .spec("holderIdentity", R"("elsewhere")")
                           .spec("leaseDurationSeconds", "600"));
  BackgroundDrain drain{upgrade()};
  drain.waitToSay("to run out");
  withdraw();
  cluster.plane.remove(kDrainLease);
  expectAStopWithTheReason(drain);
}

TEST_F(WhenHeartbeatsBecomeForbidden, AfterTheCommandTheDrainStopsWithTheReason) {
  cluster.heartbeats.pause(true);
  BackgroundDrain drain{upgrade()};
  drain.waitToSay("CommandDone");
  withdraw();
  expectAStopWithTheReason(drain);
  EXPECT_THAT(pool.traces(), Contains("p-0 cordoned"));
}

TEST_F(WithFewerRights, ADrainThatCannotReadServicesSaysSoAndIsNoLessStrict) {
  pool.addPlaced({{"web", PodBuilder{}, {"p-0", "p-1"}}});
  grantAllBut("list", "services");
  const Output output = run(drainAsOperator({"p-0", "--strict", "-o", "json"}));
  EXPECT_EQ(output.status, 0) << output.out << output.err;
  EXPECT_THAT(output.out, HasSubstr(R"("unchecked":["Service"])"));
  EXPECT_THAT(output.out, Not(HasSubstr(R"("event":"Warning")")));
}

TEST_F(WithFewerRights, ADrainThatCannotPatchPodsSaysSoBeforeItsPlan) {
  addOnFirstNode(pool, "web", 1, PodBuilder{});
  grantAllBut("patch", "pods");
  EXPECT_EQ(run(drainAsOperator({"p-0", "--start-first"})).status, 2);
  EXPECT_EQ(run(drainAsOperator({"p-0", "--strict"})).status, 1);
  const Output output = run(drainAsOperator({"p-0"}));
  EXPECT_EQ(output.status, 0) << output.out << output.err;
  EXPECT_THAT(output.out.substr(0, output.out.find("can be drained")),
              HasSubstr("the right to patch pods"));
  EXPECT_THAT(output.out, HasSubstr("Outage"));
}

TEST_F(WithFewerRights, AnotherDrainsReleasedPodsAreLeftAlone) {
  pool.addPlaced({{"web", PodBuilder{}, {"p-1"}}});
  const json::Document set = cluster.plane.get("/apis/apps/v1/namespaces/p/replicasets/web");
  const auto add_released = [&](const std::string& name, std::string_view set_uid) {
    const std::string mark = fmt::format(
        "format=1,replicaSet=web,uid={},hash=abc,ready=1,until=2100-01-01T00:00:00Z,by=drain",
        set_uid);
    cluster.plane.create(pool.own(PodBuilder{name})
                             .label("app", name)
                             .annotation("ebbway.io/released", mark)
                             .onNode("p-1"));
    waitFor(name + " to start", [&] { return cluster.watch.ready("p")[name] == 1; });
  };
  // Their own drain would evict the first two and restore the third. Only the first is allowed.
  add_released("due", set.root()["metadata"]["uid"].string());
  add_released("guarded", set.root()["metadata"]["uid"].string());
  add_released("orphan", "of-a-deleted-set");
  pool.addBudget(BudgetBuilder{"guarded"}.selects("app", "guarded").minAvailable(1));
  pool.waitUntilWhole();
  grantAllBut("patch", "pods");

  BackgroundDrain drain{drainAsOperator({"p-0", "--timeout=30s"})};
  drain.expectStatus(0);
  for (const char* event : {"Evicted", "Restored", "Warning"}) {
    EXPECT_THAT(drain.events(event), IsEmpty());
  }
  EXPECT_THAT(pool.podsByNode()["p-1"], ElementsAre("due", "guarded", "orphan", "web-0"));
  EXPECT_THAT(pool.traces(), ElementsAre("p-0 cordoned", "p-0 marked"));
}

}  // namespace
}  // namespace ebbway::harness
