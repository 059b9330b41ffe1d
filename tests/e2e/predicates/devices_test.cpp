// ebbway's allocation of devices against the real kube-scheduler's, on random pools.
#include "tests/fixtures/devices.h"

#include <gtest/gtest.h>

#include "pkg/predicates/device_needs.h"
#include "pkg/predicates/pod_fit.h"
#include "tests/e2e/predicates/random_devices.h"
#include "tests/e2e/predicates/recorder.h"
#include "tests/fixtures/environment.h"

namespace ebbway::agreement {
namespace {

std::string requestsOf(const Pod& pod, const Node& node, const Snapshot& snapshot) {
  const predicates::DeviceNeeds needs{snapshot, pod};
  std::string text;
  for (const predicates::Want* want : needs.wantsOn(node)) {
    for (const predicates::Want::Option& option : want->options) {
      const ClaimRequest::Option& asks = *option.asks;
      const auto [matching, free] = countDevices(option, node, snapshot);
      text +=
          fmt::format("\nclaim {} {}: {} of {}, admin {}, constraints {}; {} match, {} free: {}",
                      want->claim, asks.name, asks.count.value_or(-1), asks.device_class,
                      asks.admin_access, asks.constraints, matching, free, asks.selectors);
    }
  }
  return text;
}

class SeededDevices : public testing::Test {
 protected:
  void compare(const Snapshot& snapshot, const Pod& pod, const SchedulerAnswer& answer) {
    const PredicateSet stock = PredicateSet::stock();
    // Its claims from templates are then fresh ones, as a plan's are.
    const Pod asked = ++pods % 2 == 0 ? replacementFor(pod) : pod;
    const PodFit ours{snapshot, asked, stock};
    bool is_unknown = false;
    for (const NodeInfo* node : snapshot.nodes()) {
      const Fit fit = ours.check(*node);
      const bool feasible = answer.feasible.contains(node->name().str());
      is_unknown = is_unknown || fit.status == FitStatus::Unknown;
      EXPECT_FALSE(feasible ? fit.rejected() : fit.fits())
          << fmt::format("{} on {}\nours:   {}\ntheirs: {}", pod.key, node->name(), fit.text(),
                         answer.message.substr(0, answer.message.find("preemption")))
          << requestsOf(asked, node->node(), snapshot);
      for (const Reason& reason : fit.reasons) {
        ++causes[reason.name()];
      }
    }
    unknown += is_unknown ? 1 : 0;
    placeable += answer.feasible.empty() ? 0 : 1;
    errors += answer.message.starts_with("0/") ? 0 : 1;
  }

  void play(uint64_t seed, bool extended) {
    const std::string ns = fmt::format("s{}", seed);
    cluster->create(
        manifest(Kind::Namespace, ns, "", "labels: {resource.kubernetes.io/admin-access: 'true'}"));
    Scenario scenario{seed, cluster->minorVersion()};
    addDevicePools(scenario, ns, extended);
    scenario.applyTo(*cluster);
    const auto answers = askScheduler(*cluster, gates);
    const Snapshot snapshot = readCluster(*cluster);
    ASSERT_EQ(answers.size(), kDevicePools * kPodsInDevicePool);
    for (const auto& [key, answer] : answers) {
      compare(snapshot, *snapshot.find<Pod>(key), answer);
    }
    for (const std::string& path :
         {harness::podPath({}, ns), std::string{"/api/v1/nodes"},
          std::string{"/apis/resource.k8s.io/v1/resourceslices"},
          fmt::format("/apis/resource.k8s.io/v1/namespaces/{}/resourceclaims", ns)}) {
      cluster->remove(path);
    }
  }

  void run(const harness::Args& flags, bool extended) {
    gates = flags;
    cluster.emplace(harness::ControlPlaneOptions{.api_server_flags = gates});
    const std::string large =
        "device.driver == 'gpu.example.com' && "
        "device.capacity['gpu.example.com'].memory.isGreaterThan(quantity('30Gi'))";
    cluster->createAll(
        {dra::deviceClass("gpu", "extendedResourceName: example.com/gpu"), dra::deviceClass("nic"),
         manifest(Kind::DeviceClass, "large", "spec: {" + dra::selecting(large) + "}")});
    const uint64_t first = numberFromEnvironment("EBBWAY_SEED", extended ? 1001 : 1);
    for (uint64_t seed = first; seed < first + seedsToRun(1, 16); ++seed) {
      SCOPED_TRACE(fmt::format("EBBWAY_SEED={}", seed));
      play(seed, extended);
    }
    fmt::println("{} pods in {} pools: {} have a place, {} meet an error, and {} are unknown; {}",
                 pods, pods / kPodsInDevicePool, placeable, errors, unknown, causes);
    EXPECT_LT(unknown * 50, pods);
    EXPECT_GT(placeable * 4, pods);
    EXPECT_GT(errors * 50, pods);
    EXPECT_GT(causes["InsufficientDevices"] * 2, pods);
  }

  void SetUp() override {
    if (harness::installedMinorVersion() < 34) {
      GTEST_SKIP() << "devices are allocated by default from Kubernetes 1.34";
    }
  }

  harness::Args gates;
  std::optional<harness::ControlPlane> cluster;
  std::map<std::string_view, size_t> causes;
  size_t pods = 0;
  size_t unknown = 0;
  size_t placeable = 0;
  size_t errors = 0;
};

TEST_F(SeededDevices, FitWhereKubeSchedulerAllocatesThem) { run({}, false); }

TEST_F(SeededDevices, ServeExtendedResourcesAsKubeSchedulerDoes) {
  run({"--feature-gates=DRAExtendedResource=true"}, true);
}

}  // namespace
}  // namespace ebbway::agreement
