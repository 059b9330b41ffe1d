#include "pkg/config/parser.h"
#include "tests/fixtures/manifest.h"
#include "tests/planner/planning.h"

namespace ebbway::planner {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::SizeIs;

PodBuilder runBy(std::string_view on, std::string_view name, std::string_view kind,
                 std::string_view group) {
  return PodBuilder{name}
      .label("app", "db")
      .onNode(on)
      .cpu("1")
      .running()
      .ownedBy(kind, "db", {}, fmt::format("{}/v1", group));
}

PodBuilder postgres(std::string_view on, std::string_view role) {
  return runBy(on, fmt::format("db-{}", on), "Cluster", "postgresql.cnpg.io")
      .label("cnpg.io/instanceRole", role);
}

PodBuilder broker(std::string_view on) {
  return runBy(on, fmt::format("kafka-{}", on), "StrimziPodSet", "core.strimzi.io")
      .label("strimzi.io/kind", "Kafka")
      .label("strimzi.io/name", "bus-kafka");
}

BudgetBuilder shut(std::string_view key = "app", std::string_view value = "db") {
  return BudgetBuilder{"shut"}.selects(key, value).maxUnavailable(0).allows(0);
}

std::string webhookNamed(std::string_view name, std::string_view resource = "pods/eviction",
                         std::string_view more = {}, Kind kind = Kind::ValidatingWebhooks) {
  return manifest(kind, "hook",
                  absl::Substitute("webhooks: [{name: $0, rules: [{apiGroups: [''], operations: "
                                   "[CREATE], resources: ['$1']}], $2}]",
                                   name, resource, more));
}

NodePlan firstNode(const Objects& objects, const PlanOptions& options = kEviction) {
  return drainOf(clusterWith(4, objects), {"n1"}, options).nodes.at(0);
}

TEST(APrimary, IsSwitchedOverIfAnotherInstanceCanTakeOver) {
  const BudgetBuilder budget = shut("cnpg.io/instanceRole", "primary");
  const Objects pair{postgres("n1", "primary"), postgres("n2", "replica"), budget};
  EXPECT_THAT(blockersOf(firstNode(pair)), IsEmpty());
  EXPECT_THAT(warningsOf(firstNode(pair)), ElementsAre("db-n1 WaitsForOperator"));
  EXPECT_THAT(blockersOf(firstNode(pair, kAutoscaler)), Contains("db-n1 NotEnoughPdb"));
  EXPECT_THAT(blockersOf(drainOf(clusterWith(4, pair), {"n1", "n2"}).nodes[0]),
              ElementsAre("db-n1 NotEnoughPdb (waits)"));
  EXPECT_THAT(blockersOf(firstNode(
                  {postgres("n1", "primary"), postgres("n2", "replica").running(false), budget})),
              ElementsAre("db-n1 NotEnoughPdb (waits)"));
  EXPECT_THAT(blockersOf(firstNode({postgres("n1", "primary"), postgres("n2", "replica"), shut()})),
              ElementsAre("db-n1 NotEnoughPdb"))
      << "this budget holds every role";

  const NodePlan alone = firstNode({postgres("n1", "primary"), budget});
  ASSERT_THAT(blockersOf(alone), ElementsAre("db-n1 NotEnoughPdb"));
  EXPECT_THAT(alone.blockers[0].fix, HasSubstr("enablePDB"));

  const Plan upgrade = upgradeOf(clusterWith(4, pair));
  EXPECT_TRUE(upgrade.allDrainable());
  EXPECT_FALSE(upgrade.doesHarm());
}

TEST(APrimary, WaitsForAnInstanceThatHasNoNodeYet) {
  const PodBuilder pending =
      PodBuilder{"db-new"}.ownedBy("Cluster", "db", {}, "postgresql.cnpg.io/v1");
  const BudgetBuilder budget = shut("cnpg.io/instanceRole", "primary");
  EXPECT_THAT(blockersOf(firstNode({postgres("n1", "primary"), pending, budget})),
              ElementsAre("db-n1 NotEnoughPdb (waits)"));
  EXPECT_THAT(blockersOf(firstNode(
                  {postgres("n1", "primary"), postgres("n2", "replica"), pending, budget})),
              ElementsAre("db-n1 NotEnoughPdb (waits)"));
}

TEST(APrimary, SwitchesOverOnceTheReplicaBesideItHasLeft) {
  const std::string budget = shut("cnpg.io/instanceRole", "primary");
  PodBuilder beside = postgres("n2", "replica").onNode("n1");
  const Plan plan = drainOf(clusterWith(2, {postgres("n1", "primary"), beside, budget}));
  EXPECT_THAT(warningsOf(plan.nodes[0]), ElementsAre("db-n1 WaitsForOperator"));
  EXPECT_TRUE(plan.allDrainable());
  EXPECT_FALSE(plan.doesHarm());

  beside.nodeSelector("kubernetes.io/hostname", "n1");
  EXPECT_THAT(
      blockersOf(upgradeOf(clusterWith(2, {postgres("n1", "primary"), beside, budget})).nodes[0]),
      ElementsAre("db-n1 NotEnoughPdb"));
}

TEST(AMaster, IsSwitchedOverOnACordon) {
  const auto spilo = [](std::string_view on, std::string_view role) {
    return runBy(on, role, "StatefulSet", "apps")
        .label("application", "spilo")
        .label("spilo-role", role);
  };
  const NodePlan plan = firstNode({spilo("n1", "master"), spilo("n2", "replica"),
                                   WorkloadBuilder{"StatefulSet", "db", 2},
                                   BudgetBuilder{"pdb"}
                                       .selects("spilo-role", "master")
                                       .minAvailable(1)
                                       .allows(0)
                                       .status("expectedPods", "1")});
  EXPECT_TRUE(plan.drainable());
  EXPECT_THAT(warningsOf(plan), ElementsAre("master WaitsForOperator"));
}

TEST(AVirtualMachine, ThatIsTiedToItsNodeBlocksAnUpgrade) {
  const Plan plan =
      upgradeOf(clusterWith(2, {runBy("n1", "vm", "VirtualMachineInstance", "kubevirt.io")
                                    .spec("nodeSelector", R"({"kubernetes.io/hostname":"n1"})")}));
  EXPECT_FALSE(plan.allDrainable());
}

TEST(Advice, NeverSaysToPutAnOperatorsPodUnderADeployment) {
  const NodePlan plan = firstNode({broker("n1")}, kAutoscaler);
  ASSERT_THAT(blockersOf(plan), ElementsAre("kafka-n1 NotReplicated"));
  EXPECT_THAT(plan.blockers[0].fix, AllOf(HasSubstr("Strimzi"), Not(HasSubstr("Deployment"))));
}

TEST(ABroker, IsRolledOnlyIfTheWebhookIsInstalled) {
  Objects objects{broker("n1"), broker("n2"), broker("n3"), shut()};
  EXPECT_THAT(blockersOf(firstNode(objects)), ElementsAre("kafka-n1 NotEnoughPdb"));
  objects.append_range(
      Objects{webhookNamed("strimzi-drain-cleaner.strimzi.io"), podOn("n1", "web")});
  EXPECT_THAT(blockersOf(firstNode(objects)), IsEmpty());
  EXPECT_THAT(warningsOf(firstNode(objects)), ElementsAre("kafka-n1 WaitsForOperator"));
  EXPECT_THAT(planRolling(clusterWith(6, objects), Names{"n1", "n2", "n3"}, kEviction).waves,
              SizeIs(3));
}

TEST(AStorageManager, StaysWithItsNodeAndGoesOneNodeAtATime) {
  const Objects objects{runBy("n1", "a", "InstanceManager", "longhorn.io"),
                        runBy("n2", "b", "InstanceManager", "longhorn.io"),
                        runBy("n3", "c", "InstanceManager", "longhorn.io"), shut()};
  const Plan plan = upgradeOf(clusterWith(3, objects));
  EXPECT_THAT(plan.waves, SizeIs(3));
  EXPECT_THAT(warningsOf(plan.nodes[0]), ElementsAre("a WaitsForOperator"));
  EXPECT_THAT(plan.nodes[0].moves, IsEmpty());
  EXPECT_FALSE(plan.doesHarm());
}

TEST(AVirtualMachine, MigratesWithNoBudgetAndNoOutage) {
  const Plan plan =
      drainOf(clusterWith(2, {runBy("n1", "vm", "VirtualMachineInstance", "kubevirt.io"),
                              webhookNamed("virt-launcher-eviction-interceptor.kubevirt.io")}));
  EXPECT_THAT(warningsOf(plan.nodes[0]), ElementsAre("vm WaitsForOperator"));
  EXPECT_THAT(movesOf(plan.nodes[0]), ElementsAre("vm n2"));
  EXPECT_FALSE(plan.doesHarm());
}

TEST(OnePodDeployments, ThatTheTableGroupsAreOneWorkload) {
  const Snapshot cluster = clusterWith(6, {podOn("n1", "mona").label("app", "rook-ceph-mon"),
                                           podOn("n2", "monb").label("app", "rook-ceph-mon"),
                                           podOn("n3", "monc").label("app", "rook-ceph-mon")});
  EXPECT_FALSE(drainOf(cluster).doesHarm());
  EXPECT_THAT(podsWarned(drainOf(cluster, {"n1", "n2", "n3"}), WarningReason::Outage), SizeIs(3));
  EXPECT_THAT(planRolling(cluster, Names{"n1", "n2", "n3"}, kEviction).waves, SizeIs(3));
}

TEST(Advice, NeverSaysToEditAnOperatorsBudget) {
  const auto stateful = [] { return runBy("n1", "db-0", "StatefulSet", "apps"); };
  const auto owned = [] { return shut().ownedBy("Redis", "cache", {}, "example.com/v1"); };
  for (const auto& [objects, advice] : std::vector<std::pair<Objects, std::string>>{
           {{stateful().label("application", "spilo").label("spilo-role", "master"), shut()},
            "second instance"},
           {{stateful().label("elasticsearch.k8s.elastic.co/cluster-name", "logs"), shut()},
            "green"},
           {{podOn("n1", "osd").label("app", "rook-ceph-osd"), shut("app", "rook-ceph-osd")},
            "Ceph"},
           {{broker("n1"), shut()}, "Drain Cleaner"},
           {{stateful(), owned()}, "Redis cache"},
           {{stateful(), owned(), budgetOf("db", 1)}, "narrow the selector of default/db,"}}) {
    const NodePlan plan = firstNode(objects);
    ASSERT_THAT(plan.blockers, SizeIs(1)) << advice;
    EXPECT_THAT(plan.blockers[0].fix, AllOf(HasSubstr(advice), Not(HasSubstr("the budget's"))));
  }
}

TEST(TheOperatorTable, TakesTheUsersRowsFirst) {
  PlanOptions options = kEviction;
  options.config = orThrow(parseConfig(R"(drain:
  operators:
  - {name: Redis, ownerKind: Redis, ownerGroup: example.com, clears: onCordon}
  - {name: Longhorn, labels: unused}
  gangs:
  - {name: Ring, labels: [ring]})",
                                       "config"));
  EXPECT_THAT(warningsOf(firstNode({runBy("n1", "a", "Redis", "example.com"), shut()}, options)),
              ElementsAre("a WaitsForOperator"));
  EXPECT_FALSE(firstNode({runBy("n1", "a", "Redis", "example.org"), shut()}, options).drainable());
  EXPECT_FALSE(
      firstNode({runBy("n1", "a", "InstanceManager", "longhorn.io"), shut()}, options).drainable());
  EXPECT_THAT(warningsOf(firstNode({runBy("n1", "a", "X", "x.io").label("ring", "1"),
                                    runBy("n2", "b", "X", "x.io").label("ring", "1")},
                                   options)),
              ElementsAre("a GangRestarts"));
  for (const char* row :
       {"operators: [{name: a}]", "operators: [{labels: a}]", "gangs: [{name: a}]",
        "operators: [{name: a, labels: a, clears: byWebhook}]", "ruleSet: eviction"}) {
    EXPECT_FALSE(parseConfig(fmt::format("drain: {{{}}}", row), "config")) << row;
  }
}

TEST(AnUnknownWebhook, IsWarnedOfIfItSeesTheEviction) {
  const auto warns = [](const std::string& webhook) {
    return !warningsOf(firstNode({podOn("n1", "web"), webhook})).empty();
  };
  EXPECT_THAT(warningsOf(firstNode({podOn("n1", "web"), webhookNamed("guard")})),
              ElementsAre("web EvictionWebhook"));
  EXPECT_TRUE(warns(webhookNamed("guard", "*/*", {}, Kind::MutatingWebhooks)));
  EXPECT_FALSE(warns(webhookNamed("guard", "*")));
  EXPECT_FALSE(warns(webhookNamed("guard", "pods")));
  EXPECT_TRUE(warns(
      webhookNamed("guard", "pods/*",
                   "namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: default}}")));
  EXPECT_FALSE(
      warns(webhookNamed("guard", "pods/*", "namespaceSelector: {matchLabels: {team: a}}")));
  EXPECT_FALSE(warns(webhookNamed("guard", "pods/*", "objectSelector: {matchLabels: {app: web}}")));
}

}  // namespace
}  // namespace ebbway::planner
