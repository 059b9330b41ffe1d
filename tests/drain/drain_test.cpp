#include <fmt/ranges.h>

#include "pkg/drain/protection.h"
#include "tests/fixtures/objects.h"

namespace ebbway {
namespace {

using namespace std::chrono_literals;

constexpr std::string_view kSafeToEvictKey = "cluster-autoscaler.kubernetes.io/safe-to-evict";
constexpr std::string_view kDoNotDisruptKey = "karpenter.sh/do-not-disrupt";

std::string ago(Duration duration) { return json::quoted(formatTime(kNow - duration)); }

PodBuilder barePod() { return PodBuilder{"p"}.label("app", "web").running(); }
PodBuilder scratchPod(std::string_view source = "emptyDir: {}") {
  return replica("p").volume(jsonOf(Substitute("{name: scratch, $0}", source)));
}
PodBuilder systemPod(Duration age) {
  return replica("p").inNamespace("kube-system").set({"metadata", "creationTimestamp"}, ago(age));
}
BudgetBuilder webBudget(std::string_view name = "web") {
  return BudgetBuilder{name}.selects("app", "web");
}

Snapshot withControllers(Objects objects) {
  objects.insert(objects.begin(),
                 {WorkloadBuilder{"ReplicaSet", "web", 3}, WorkloadBuilder{"DaemonSet", "agent", 0},
                  WorkloadBuilder{"StatefulSet", "db", 1},
                  WorkloadBuilder{"ReplicaSet", "web", 3}.inNamespace("kube-system")});
  return snapshotOf(objects);
}

// "RULE: OUTCOME", with the reason for an outcome that blocks.
std::string describeVerdict(const Verdict& verdict) {
  if (verdict.outcome == Outcome::Undefined) {
    return "movable";
  }
  const std::string_view harmless = verdict.outcome == Outcome::Skip ? "skip" : "drainable";
  return fmt::format("{}: {}", verdict.rule, verdict.blocked() ? verdict.reason->name : harmless);
}

struct DrainCase {
  std::string_view name;
  std::string pod;
  std::string_view verdict;
  Objects cluster;
  DrainOptions options;
};

void expectVerdicts(std::initializer_list<DrainCase> cases, bool lasting_only = false) {
  const BudgetLedger budgets;
  for (const DrainCase& test : cases) {
    const Snapshot snapshot = withControllers(test.cluster);
    const DrainChain chain{test.options};
    const auto pod = decoded<Pod>(test.pod);
    const Verdict verdict = lasting_only ? chain.pinVerdict(*pod, snapshot, kNow)
                                         : chain.evaluate(*pod, {snapshot, kNow, &budgets});
    EXPECT_EQ(describeVerdict(verdict), test.verdict) << test.name;
    EXPECT_EQ(describeBlock(verdict, *pod).empty(), !verdict.blocked()) << test.name;
  }
}

TEST(DrainRules, RunInTheAutoscalersOrder) {
  std::vector<Symbol> names;
  for (const DrainRule& rule :
       standardRules({.rules = {{"blocks"}, {"allows", UserRule::Action::Allow}}})) {
    names.push_back(rule.name);
  }
  EXPECT_EQ(
      fmt::format("{}", fmt::join(names, " ")),
      "allows Expendable Mirror LongTerminating ReplicaCount DaemonSet blocks DoNotDisrupt "
      "SafeToEvict Terminal OnCompletion Replicated System NotSafeToEvict LocalStorage Budget");
}

TEST(DrainRules, EachGivesItsVerdict) {
  const auto deleted = [](Duration since) {
    return barePod().set({"metadata", "deletionTimestamp"}, ago(since));
  };
  const auto undisturbed = [](std::string_view value) {
    return replica("p").annotation(kDoNotDisruptKey, value).status("startTime", ago(1h));
  };
  const auto listed_safe = [](std::string_view names) {
    return scratchPod().annotation("cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes",
                                   names);
  };
  expectVerdicts({
      {"a plain replica", replica("p"), "movable"},
      {"below the cutoff", barePod().priority(-11), "Expendable: skip"},
      {"at the cutoff", replica("p").priority(-10), "movable"},
      {"mirror", barePod().annotation("kubernetes.io/config.mirror", ""), "Mirror: skip"},
      {"past grace and margin", deleted(61s), "LongTerminating: skip"},
      {"within the margin", deleted(60s), "Replicated: NotReplicated"},
      {"within a longer grace", deleted(61s).spec("terminationGracePeriodSeconds", "90"),
       "Replicated: NotReplicated"},
      {"orphan, even if safe", replica("p", "gone").safeToEvict(true),
       "ReplicaCount: ControllerNotFound"},
      {"DaemonSet, even if unsafe", barePod().ownedBy("DaemonSet", "agent").safeToEvict(false),
       "DaemonSet: drainable"},
      {"DaemonSet by annotation",
       barePod().annotation("cluster-autoscaler.kubernetes.io/daemonset-pod", "true"),
       "DaemonSet: drainable"},
      {"do-not-disrupt, even if safe", undisturbed("true").safeToEvict(true),
       "DoNotDisrupt: DoNotDisruptAnnotation"},
      {"do-not-disrupt for a while yet", undisturbed("61m"),
       "DoNotDisrupt: DoNotDisruptAnnotation"},
      {"do-not-disrupt has run out", undisturbed("1h"), "movable"},
      {"do-not-disrupt is unreadable", undisturbed("True"), "movable"},
      {"do-not-disrupt has finished", undisturbed("true").phase("Failed"), "Terminal: drainable"},
      {"safe, even under a spent budget",
       barePod().safeToEvict(true),
       "SafeToEvict: drainable",
       {webBudget()}},
      {"succeeded", barePod().phase("Succeeded").spec("restartPolicy", R"("OnFailure")"),
       "Terminal: drainable"},
      {"succeeded but restarts", barePod().phase("Succeeded"), "Replicated: NotReplicated"},
      {"on completion", barePod().annotation(kSafeToEvictKey, "on-completion"),
       "OnCompletion: BlockedByOnCompletionPod"},
      {"completed", barePod().annotation(kSafeToEvictKey, "on-completion").phase("Failed"),
       "Terminal: drainable"},
      {"an operator's", barePod().ownedBy("Kafka", "k", "", "example.com/v1"),
       "Replicated: NotReplicated"},
      {"a known kind's name in another group",
       barePod().ownedBy("StatefulSet", "k", "", "example.com/v1"), "movable"},
      {"young in kube-system", systemPod(1h), "System: UnmovableKubeSystemPod"},
      {"old in kube-system, even if unsafe", systemPod(61min).safeToEvict(false),
       "System: drainable"},
      {"kube-system with a budget",
       systemPod(1min),
       "movable",
       {webBudget().inNamespace("kube-system").allows(1)}},
      {"unsafe", scratchPod().safeToEvict(false), "NotSafeToEvict: NotSafeToEvictAnnotation"},
      {"values are case-sensitive", replica("p").annotation(kSafeToEvictKey, "False"), "movable"},
      {"emptyDir", scratchPod(), "LocalStorage: LocalStorageRequested", {webBudget()}},
      {"hostPath", scratchPod("hostPath: {path: /}"), "LocalStorage: LocalStorageRequested"},
      {"emptyDir in memory", scratchPod("emptyDir: {medium: Memory}"), "movable"},
      {"listed as safe", listed_safe("other,scratch"), "movable"},
      {"the list is not trimmed", listed_safe("other, scratch"),
       "LocalStorage: LocalStorageRequested"},
      {"one of two budgets is spent",
       replica("p"),
       "Budget: NotEnoughPdb",
       {webBudget("a").allows(1), webBudget("b")}},
      {"an empty selector covers all",
       replica("p"),
       "Budget: NotEnoughPdb",
       {BudgetBuilder{"all"}.spec("selector", "{}")}},
      {"budgets of others",
       replica("p"),
       "movable",
       {BudgetBuilder{"null"}, webBudget().inNamespace("team")}},
  });
}

TEST(DrainRules, FollowTheirSwitches) {
  const DrainOptions any_controller{.skip_nodes_with_custom_controller_pods = false};
  expectVerdicts({
      {"system pods", systemPod(1min), "movable", {}, {.skip_nodes_with_system_pods = false}},
      {"no timeout",
       systemPod(999h),
       "System: UnmovableKubeSystemPod",
       {},
       {.system_pod_timeout = std::nullopt}},
      {"local storage", scratchPod(), "movable", {}, {.skip_nodes_with_local_storage = false}},
      {"any controller will do", barePod().ownedBy("Kafka", "k"), "movable", {}, any_controller},
      {"even a missing one", replica("p", "gone"), "movable", {}, any_controller},
      {"but there must be one", barePod(), "Replicated: NotReplicated", {}, any_controller},
      {"too few replicas",
       replica("p"),
       "ReplicaCount: MinReplicasReached",
       {},
       {.min_replica_count = 4}},
      {"just enough", replica("p"), "movable", {}, {.min_replica_count = 3}},
      {"StatefulSets are not counted",
       barePod().ownedBy("StatefulSet", "db"),
       "movable",
       {},
       {.min_replica_count = 4}},
      {"cutoff", barePod(), "Expendable: skip", {}, {.expendable_priority_cutoff = 1}},
  });
}

TEST(DrainRules, UsersBlockAndAllow) {
  const UserRule block{
      "keep", UserRule::Action::Block, {"default"}, *LabelSelector::parse("app=web")};
  const UserRule allow{"free", UserRule::Action::Allow, {}, {}, *LabelSelector::parse("cache")};
  const DrainOptions both{.rules = {block, allow}};
  expectVerdicts({
      {"a block outranks safe-to-evict",
       replica("p").safeToEvict(true),
       "keep: BlockedByRule",
       {},
       both},
      {"all conditions must hold", replica("p").label("app", "db"), "movable", {}, both},
      {"the namespace too", systemPod(2h), "System: drainable", {}, both},
      {"DaemonSet pods are exempt",
       barePod().ownedBy("DaemonSet", "agent"),
       "DaemonSet: drainable",
       {},
       both},
      {"finished pods are exempt", replica("p").phase("Failed"), "Terminal: drainable", {}, both},
      {"allow lifts a user's block",
       replica("p").annotation("cache", ""),
       "free: drainable",
       {},
       both},
      {"and a built-in one", systemPod(1min).annotation("cache", ""), "free: drainable", {}, both},
      {"but not a skip",
       barePod().priority(-99).annotation("cache", ""),
       "Expendable: skip",
       {},
       both},
      {"with no block it is silent",
       replica("p").label("app", "db").annotation("cache", ""),
       "movable",
       {},
       both},
  });
}

TEST(DrainChain, AnOverrideReplacesOnlyTheOutcomesThatItNames) {
  const auto outcome = [](const std::vector<Verdict>& verdicts) {
    std::vector<DrainRule> rules;
    rules.reserve(verdicts.size());
    for (const Verdict& verdict : verdicts) {
      rules.push_back({std::to_string(rules.size()),
                       [verdict](const Pod&, const DrainContext&) { return verdict; }});
    }
    return describeVerdict(DrainChain{rules}.evaluate({}, {Snapshot{}, kNow}));
  };
  const BlockReason reason{"NotReplicated"};
  const Verdict block = Verdict::block(reason);
  const Verdict skips_blocks{.outcome = Outcome::Skip, .overrides = {Outcome::Blocked}};
  const Verdict lifts_both{.outcome = Outcome::Drainable,
                           .overrides = {Outcome::Skip, Outcome::Blocked}};
  EXPECT_EQ(outcome({}), "movable");
  EXPECT_EQ(outcome({Verdict::abstain(), Verdict::skip(), block}), "1: skip");
  EXPECT_EQ(outcome({skips_blocks}), "movable");
  EXPECT_EQ(outcome({skips_blocks, Verdict::drainable(), block}), "1: drainable");
  EXPECT_EQ(outcome({skips_blocks, lifts_both, block}), "0: skip");
  EXPECT_EQ(outcome({skips_blocks, lifts_both, Verdict::skip()}), "1: drainable");
  EXPECT_EQ(outcome({block, skips_blocks}), "0: NotReplicated");
}

TEST(DrainChain, ListsEveryBlockerInWords) {
  const Snapshot snapshot = withControllers({webBudget()});
  const BudgetLedger budgets;
  const auto pod = decoded<Pod>(barePod().safeToEvict(false).volume(R"({"name":"tmp"})"));
  std::vector<std::string> texts;
  for (const Verdict& verdict : DrainChain{}.blockers(*pod, {snapshot, kNow, &budgets})) {
    texts.push_back(describeBlock(verdict, *pod));
  }
  EXPECT_THAT(texts,
              testing::ElementsAre(
                  "it has no controller to recreate it",
                  R"(it is annotated cluster-autoscaler.kubernetes.io/safe-to-evict: "false")",
                  "it keeps data on the node in volume tmp",
                  "PodDisruptionBudget default/web allows no disruption"));
}

TEST(DrainChain, AControllerThatCannotBeReadIsNotMissing) {
  Snapshot snapshot;
  snapshot.setKnown(Kind::ReplicaSet, false);
  const BudgetLedger budgets;
  EXPECT_FALSE(
      DrainChain{}.evaluate(*decoded<Pod>(replica("p")), {snapshot, kNow, &budgets}).blocked());
}

TEST(Pinning, NeedsAReasonThatLasts) {
  const std::string_view never = "Budget: NotEnoughPdb";
  expectVerdicts(
      {
          {"an annotation", replica("p").safeToEvict(false),
           "NotSafeToEvict: NotSafeToEvictAnnotation"},
          {"on its way out", barePod().set({"metadata", "deletionTimestamp"}, ago(0s)), ": skip"},
          {"an unseen controller", replica("p", "new"), "movable"},
          {"a budget that is spent just now",
           replica("p"),
           "movable",
           {webBudget().maxUnavailable(1)}},
          {"maxUnavailable 0", replica("p"), never, {webBudget().maxUnavailable(0)}},
          {"a percentage rounds up", replica("p"), "movable", {webBudget().maxUnavailable("1%")}},
          {"all replicas", replica("p"), never, {webBudget().minAvailable(3)}},
          {"all, once rounded up", replica("p"), never, {webBudget().minAvailable("67%")}},
          {"still starting",
           replica("p"),
           "movable",
           {webBudget().minAvailable(2).status("expectedPods", "1")}},
          {"more than one workload",
           replica("p"),
           "movable",
           {webBudget().minAvailable(3).status("expectedPods", "5")}},
          {"size unknown",
           replica("p", "new").label("app", "web"),
           "movable",
           {webBudget().minAvailable(3)}},
          {"100% of any size",
           replica("p", "new").label("app", "web"),
           never,
           {webBudget().minAvailable("100%")}},
          {"two budgets",
           replica("p"),
           "Budget: MultiplePdbs",
           {webBudget("a").maxUnavailable(1), webBudget("b").maxUnavailable(1)}},
      },
      true);
}

TEST(Pinning, KnowsWhenAPinLapses) {
  struct Case {
    std::string_view name;
    std::string pod;
    Time until;
  };
  const Snapshot snapshot = withControllers({});
  for (const Case& test : std::initializer_list<Case>{
           {"never", barePod(), Time::max()},
           {"a deadline",
            barePod().spec("activeDeadlineSeconds", "600").status("startTime", ago(1min)),
            kNow + 9min},
           {"a duration, from a start that is now", replica("p").annotation(kDoNotDisruptKey, "2h"),
            kNow + 2h},
           {"another reason outlasts it", scratchPod().annotation(kDoNotDisruptKey, "2h"),
            Time::max()},
           {"kube-system", systemPod(10min), kNow + 50min + 1ms},
           {"the later of two", systemPod(10min).annotation(kDoNotDisruptKey, "2h"), kNow + 2h},
       }) {
    const Pod pod = incoming(test.pod, snapshot);
    EXPECT_TRUE(pod.pinned) << test.name;
    EXPECT_EQ(pod.pinned_until.time_since_epoch().count(), test.until.time_since_epoch().count())
        << test.name;
  }
}

TEST(Pinning, FollowsTimeAndBudgets) {
  Snapshot snapshot =
      withControllers({NodeBuilder{"n1"}, systemPod(1min).onNode("n1"), replica("q").onNode("n1")});
  const ClusterRules chain;
  const auto pinned_at = [&](Time now) {
    chain.refreshPins(snapshot, now);
    return snapshot.node("n1")->pinnedPods();
  };
  EXPECT_EQ(pinned_at(kNow), 1);
  snapshot.put(objectOf(webBudget().maxUnavailable(0)));
  EXPECT_EQ(pinned_at(kNow), 2);
  EXPECT_EQ(pinned_at(kNow + 1h), 1);
  snapshot.erase(Kind::PodDisruptionBudget, {"default", "web"});
  EXPECT_EQ(pinned_at(kNow + 1h), 0);
}

TEST(BudgetLedger, ChargesEveryCoveringBudgetEvenBelowZero) {
  const Snapshot snapshot = withControllers(
      {webBudget("a").allows(1), webBudget("b").allows(5), BudgetBuilder{"c"}.allows(1)});
  const auto pod = decoded<Pod>(replica("p"));
  const auto left = [&](const BudgetLedger& budgets, const char* name) {
    return budgets.remaining(*snapshot.find<PodDisruptionBudget>({"default", name}));
  };
  const BudgetLedger before;
  BudgetLedger after = before;
  after.removePod(snapshot, *pod);
  EXPECT_FALSE(DrainChain{}.evaluate(*pod, {snapshot, kNow, &before}).blocked());
  EXPECT_EQ(DrainChain{}.evaluate(*pod, {snapshot, kNow, &after}).subject, "a");
  after.removePod(snapshot, *pod);
  EXPECT_EQ(left(after, "a"), -1);
  EXPECT_EQ(left(after, "b"), 3);
  EXPECT_EQ(left(after, "c"), 1);
}

TEST(Eviction, IsFreeForPodsThatServeNobody) {
  const auto is_free = [](const std::string& pod, const std::string& budget) {
    return evictionIsFree(*decoded<Pod>(pod), *decoded<PodDisruptionBudget>(budget));
  };
  const std::string healthy =
      webBudget().status("desiredHealthy", "2").status("currentHealthy", "2");
  BudgetBuilder short_of_one =
      webBudget().status("desiredHealthy", "2").status("currentHealthy", "1");
  EXPECT_FALSE(is_free(replica("p"), healthy));
  EXPECT_TRUE(is_free(replica("p").phase("Pending"), short_of_one));
  EXPECT_TRUE(is_free(replica("p").running(false), healthy));
  EXPECT_FALSE(is_free(replica("p").running(false), short_of_one));
  EXPECT_TRUE(is_free(replica("p").running(false),
                      short_of_one.spec("unhealthyPodEvictionPolicy", R"("AlwaysAllow")")));
}

TEST(Protection, ComesOnlyFromExplicitAnnotations) {
  const auto tolerant = [](std::string_view name, std::string_view minimum,
                           std::string_view seconds) {
    return PriorityClassBuilder{name, 10}
        .annotation("preemption-toleration.scheduling.x-k8s.io/minimum-preemptable-priority",
                    minimum)
        .annotation("preemption-toleration.scheduling.x-k8s.io/toleration-seconds", seconds);
  };
  const Snapshot snapshot =
      snapshotOf({tolerant("ever", "101", "-1"), tolerant("outranked", "100", "-1"),
                  tolerant("hour", "101", "3600"), tolerant("garbled", "101", "1h")});
  const auto scheduled = [](std::string_view priority_class, Duration since) {
    return PodBuilder{"p"}
        .priorityClass(priority_class)
        .status("conditions",
                jsonOf(Substitute("[{type: PodScheduled, status: 'True', lastTransitionTime: $0}]",
                                  ago(since))));
  };
  struct Case {
    std::string_view name;
    std::string pod;
    std::string_view protection;
    ProtectionOptions options;
  };
  for (const Case& test : std::initializer_list<Case>{
           {"pinned is not protected", barePod().volume(R"({"name":"tmp"})"), ""},
           {"unsafe", barePod().safeToEvict(false),
            R"(annotation cluster-autoscaler.kubernetes.io/safe-to-evict: "false")"},
           {"ours", barePod().annotation("ebbway.io/preemptible", "false"),
            R"(annotation ebbway.io/preemptible: "false")"},
           {"Karpenter's",
            barePod().annotation(kDoNotDisruptKey, "2h").status("startTime", ago(1h)),
            R"(annotation karpenter.sh/do-not-disrupt: "2h")"},
           {"Karpenter's has run out",
            barePod().annotation(kDoNotDisruptKey, "2h").status("startTime", ago(2h)), ""},
           {"already going",
            barePod().safeToEvict(false).set({"metadata", "deletionTimestamp"}, ago(0s)), ""},
           {"a namespace that is not trusted",
            barePod().safeToEvict(false),
            "",
            {std::vector<Symbol>{"team"}}},
           {"tolerated for ever", scheduled("ever", 99h),
            "the preemption toleration of PriorityClass ever"},
           {"the preemptor is high enough", scheduled("outranked", 0s), ""},
           {"tolerated for now", scheduled("hour", 59min),
            "the preemption toleration of PriorityClass hour"},
           {"tolerated no longer", scheduled("hour", 1h), ""},
           {"not yet marked scheduled", barePod().priorityClass("hour"),
            "the preemption toleration of PriorityClass hour"},
           {"an unreadable toleration", scheduled("garbled", 0s), ""},
       }) {
    EXPECT_EQ(protectionOf(*decoded<Pod>(test.pod), 100, snapshot, test.options, kNow).value_or(""),
              test.protection)
        << test.name;
  }
}

TEST(BudgetLedger, CountsWhatIsLeftAndWhatContends) {
  const auto budget = decoded<PodDisruptionBudget>(webBudget().allows(2));
  const auto holding = [&](int64_t pods) {
    BudgetLedger ledger;
    ledger.spend(*budget, pods);
    return ledger;
  };
  EXPECT_EQ(holding(7).contentionWith(holding(1)), 3);
  BudgetLedger ledger = holding(3);
  ledger.spend(holding(2), -1);
  EXPECT_EQ(ledger.remaining(*budget), 1);
}

}  // namespace
}  // namespace ebbway
