#include "pkg/workloads/replacement.h"

#include "tests/fixtures/manifest.h"
#include "tests/planner/planning.h"

namespace ebbway::planner {
namespace {

using absl::Substitute;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;

PodBuilder running(std::string_view image, std::string_view cpu = "1") {
  return PodBuilder{}.container("image", json::quoted(image)).cpu(cpu);
}

PodBuilder member(int ordinal, std::string_view image, std::string_view revision = "old") {
  return PodBuilder{fmt::format("db-{}", ordinal)}
      .container("image", json::quoted(image))
      .cpu("1")
      .label("controller-revision-hash", revision)
      .ownedBy("StatefulSet", "db")
      .onNode(fmt::format("n{}", ordinal + 1))
      .running();
}

WorkloadBuilder setOf(const PodBuilder& pod) {
  return WorkloadBuilder{"StatefulSet", "db", 2, pod}.status("updateRevision", R"("new")");
}

std::string deployed(const PodBuilder& pod, int replicas = 1) {
  return WorkloadBuilder{"ReplicaSet", "web", replicas, pod}.ownedBy("Deployment", "web");
}

MilliCpu cpuOfReplacement(const PodBuilder& pod, const Objects& others) {
  Objects objects = others;
  objects.push_back(pod);
  const Snapshot cluster = clusterWith(2, objects);
  return trueReplacementFor(*cluster.find<Pod>({"default", "web-1"}), cluster).spec->requests.cpu;
}

std::string quotaOf(std::string_view hard) {
  return manifest(Kind::ResourceQuota, "team", Substitute("spec: {hard: {$0}}", hard));
}

Objects webhookOf(std::string_view fields) {
  return {manifest(Kind::Service, "policy", "spec: {selector: {app: policy}}"),
          manifest(Kind::ValidatingWebhooks, "policy",
                   Substitute("webhooks: [{name: policy.example.com, rules: [{apiGroups: [''], "
                              "operations: [CREATE], resources: [pods]}], clientConfig: {service: "
                              "{namespace: default, name: policy}}, $0}]",
                              fields))};
}

Texts blockersBeside(Objects webhook, const Objects& pods, const PlanOptions& options = kEviction) {
  webhook.append_range(pods);
  return blockersOf(drainOf(clusterWith(3, webhook), {"n1"}, options).nodes[0]);
}

TEST(TheTrueReplacement, HasItsTemplatesSizeAndWhatAdmissionAdded) {
  const std::string sidecar =
      R"({"name":"proxy","image":"proxy","resources":{"requests":{"cpu":"100m"}}})";
  const std::string set = deployed(running("pause", "3"));
  const PodBuilder resized = podOn("n1", "web-1", "1");
  EXPECT_EQ(cpuOfReplacement(resized, {set}), 3000);
  EXPECT_EQ(cpuOfReplacement(PodBuilder{resized}.add({"spec", "containers"}, sidecar), {set}),
            3100);
  EXPECT_EQ(cpuOfReplacement(PodBuilder{resized}.set({"metadata", "generation"}, "1"), {set}), 1000)
      << "a pod that was never edited got its size from admission";
  EXPECT_EQ(cpuOfReplacement(PodBuilder{resized}.annotation("vpaUpdates", "cpu"), {set}), 1000);
  EXPECT_EQ(cpuOfReplacement(resized, {deployed(PodBuilder{})}), 1000);
  EXPECT_EQ(cpuOfReplacement(replica("web-1").onNode("n1"),
                             {manifest(Kind::LimitRange, "usual",
                                       "spec: {limits: [{type: Container, default: {cpu: 2}}]}")}),
            2000);

  EXPECT_THAT(
      blockersOf(drainOf(clusterWith(2, {set, resized, podOn("n2", "api-1", "2")})).nodes[0]),
      ElementsAre("web-1 NoPlaceToMovePods"));
}

TEST(TheTrueReplacement, GoesWhereANewerTemplateAllows) {
  const Plan plan = drainOf(
      clusterWith(3, {member(0, "db:1"), member(1, "db:1"),
                      setOf(running("db:1").nodeSelector("kubernetes.io/hostname", "n2"))}));
  EXPECT_THAT(movesOf(plan.nodes[0]), ElementsAre("db-0 n2"));
}

TEST(TheTrueReplacement, DiffersOnlyWithAnImageThatNoReadyPodRuns) {
  const auto differs = [](const Objects& objects) {
    const Plan plan = drainOf(clusterWith(3, objects));
    return !podsWarned(plan, WarningReason::ReplacementDiffers).empty() && plan.doesHarm();
  };
  EXPECT_TRUE(differs({member(0, "db:1"), member(1, "db:1"), setOf(running("db:2"))}));
  EXPECT_TRUE(
      differs({member(0, "db:1"), member(1, "db:2").running(false), setOf(running("db:2"))}));
  EXPECT_TRUE(differs({member(0, "old/db:1"), member(1, "old/db:1"), setOf(running("new/db:1"))}));
  EXPECT_FALSE(differs({member(0, "db:1"), member(1, "db:2", "new"), setOf(running("db:2"))}));
  EXPECT_FALSE(differs(
      {member(0, "db:1"), member(1, "db:1"),
       setOf(running("db:2")).spec("updateStrategy", R"({"rollingUpdate":{"partition":1}})")}));
  for (const char* rewritten : {"mirror/db:1", "hub/db:1@sha256:ab", "mirror:5000/db@sha256:ab"}) {
    EXPECT_FALSE(differs(
        {member(0, rewritten, "new"), member(1, rewritten, "new"), setOf(running("hub/db:1"))}))
        << rewritten;
  }
}

TEST(ARefusedReplacement, IsOneThatAQuotaHasNoRoomForOnceTheOldPodHasGone) {
  const Objects pods{podOn("n1", "web-1"), podOn("n2", "web-2"), deployed(running("pause"), 2)};
  EXPECT_THAT(blockersBeside({quotaOf("cpu: 2")}, pods), IsEmpty());
  EXPECT_THAT(blockersBeside({quotaOf("cpu: 1999m")}, pods),
              ElementsAre("web-1 ReplacementRefused"));
  EXPECT_THAT(blockersBeside({quotaOf("cpu: 1")}, pods, kAutoscaler), IsEmpty());
  EXPECT_THAT(blockersBeside(
                  {quotaOf("cpu: 2"), WorkloadBuilder{"ReplicaSet", "api", 1, running("x")}}, pods),
              ElementsAre("web-1 ReplacementRefused"))
      << "api would take the room";
  EXPECT_THAT(blockersBeside({quotaOf("cpu: 3")}, {podOn("n1", "web-1"), podOn("n1", "web-2"),
                                                   deployed(running("pause", "2"), 2)}),
              ElementsAre("web-2 ReplacementRefused"))
      << "there is room for one of them to grow";
}

TEST(ARefusedReplacement, IsOneThatAWebhookWithNoPodLeftWouldSee) {
  const Objects sole{podOn("n1", "policy-1"), podOn("n1", "web-1")};
  EXPECT_THAT(blockersBeside(webhookOf(""), sole),
              ElementsAre(HasSubstr("policy-1 ReplacementRefused")));
  for (const char* exempt :
       {"failurePolicy: Ignore", "matchConditions: [{name: some}]",
        "objectSelector: {matchLabels: {app: web}}",
        "namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: shop}}"}) {
    EXPECT_THAT(blockersBeside(webhookOf(exempt), sole), IsEmpty()) << exempt;
  }
  EXPECT_THAT(blockersBeside(webhookOf(""), {podOn("n1", "web-1")}),
              ElementsAre("web-1 ReplacementRefused (waits)"));
  EXPECT_THAT(blockersBeside(webhookOf(""), {podOn("n1", "policy-1"), podOn("n2", "policy-2")}),
              IsEmpty());

  const Objects together{podOn("n1", "policy-1"), podOn("n1", "policy-2")};
  EXPECT_THAT(blockersBeside(webhookOf(""), together), testing::SizeIs(2));
  EXPECT_THAT(blockersBeside(webhookOf(""), together, {.by_drain = true, .now = kNow}), IsEmpty());
}

TEST(ARefusedReplacement, IsOneThatLacksItsClassOrThatItsStatefulSetWouldNotMake) {
  EXPECT_THAT(blockersBeside({PriorityClassBuilder{"system-node-critical", 9}},
                             {podOn("n1", "web-1").priorityClass("gone")}),
              ElementsAre("web-1 ReplacementRefused"));
  const Snapshot cluster =
      clusterWith(3, {member(0, "db:1").running(false), member(1, "db:1"),
                      setOf(running("db:1")).spec("podManagementPolicy", R"("OrderedReady")")});
  EXPECT_THAT(blockersOf(drainOf(cluster, {"n2"}).nodes[0]),
              ElementsAre("db-1 ReplacementRefused (waits)"));
}

TEST(APodThatEndsItself, NeedsNoPlaceAndBlocksNothing) {
  for (const PodBuilder& helper :
       {PodBuilder{"mount"}.label("s3.csi.aws.com/mounted-by-csi-driver-version", "2"),
        PodBuilder{"disk"}.label("kubevirt.io", "hotplug-disk").ownedBy("Pod", "vm", {}, "v1")}) {
    const Plan plan = drainOf(clusterWith(
        2,
        {PodBuilder{helper}.nodeSelector("kubernetes.io/hostname", "n1").onNode("n1").running()}));
    EXPECT_THAT(blockersOf(plan.nodes[0]), IsEmpty());
    EXPECT_THAT(movesOf(plan.nodes[0]), IsEmpty());
  }
}

}  // namespace
}  // namespace ebbway::planner
