// Upgrades of clusters in which every service has a budget of maxUnavailable: 1.
#include <fmt/ranges.h>

#include <algorithm>
#include <iostream>
#include <numeric>
#include <ranges>

#include "tests/harness/ebbway.h"
#include "tests/harness/pools.h"

namespace ebbway::harness {
namespace {

constexpr size_t kAtOnce = 4;

// From 2 to 12.
std::vector<size_t> replicasOf(size_t services) {
  Random random{1};
  std::vector<size_t> replicas(services);
  std::ranges::generate(replicas, [&] { return 2 + randomBelow(random, 11); });
  return replicas;
}

size_t lengthOf(json::View array) {
  size_t length = 0;
  for ([[maybe_unused]] const json::View element : array.elements()) {
    ++length;
  }
  return length;
}

void planLargeUpgrade() {
  constexpr size_t kNodes = 100;
  std::vector<std::string> objects;
  objects.reserve(kNodes);
  for (size_t node = 0; node < kNodes; ++node) {
    objects.push_back(
        NodeBuilder{fmt::format("node-{}", node)}.cpu("16").zone(fmt::format("zone-{}", node % 3)));
  }
  Random random{2};
  size_t pods = 0;
  for (size_t service = 0; const size_t replicas : replicasOf(500)) {
    const std::string app = fmt::format("app-{}", service++);
    objects.push_back(WorkloadBuilder{"ReplicaSet", app, static_cast<int64_t>(replicas),
                                      PodBuilder{}.cpu("250m")});
    objects.push_back(BudgetBuilder{app}
                          .selects("app", app)
                          .maxUnavailable(1)
                          .allows(1)
                          .status("expectedPods", std::to_string(replicas))
                          .status("currentHealthy", std::to_string(replicas))
                          .status("desiredHealthy", std::to_string(replicas - 1)));
    std::vector<size_t> nodes(kNodes);
    std::ranges::iota(nodes, 0);
    std::ranges::shuffle(nodes, random);
    for (const size_t node : std::span{nodes}.first(replicas)) {
      objects.push_back(PodBuilder{fmt::format("pod-{}", pods++)}
                            .cpu("250m")
                            .label("app", app)
                            .ownedBy("ReplicaSet", app)
                            .onNode(fmt::format("node-{}", node))
                            .running());
    }
  }
  const json::Document plan = orThrow(json::Document::parse(outputOf(
      {{ebbwayBinary(), "plan", "--rolling", "--max-unavailable=20%", "-f", "-", "-o", "json"},
       {},
       fmt::format(R"({{"apiVersion":"v1","kind":"List","items":[{}]}})",
                   fmt::join(objects, ","))})));
  size_t moves = 0;
  for (const json::View node : plan.root()["nodes"].elements()) {
    moves += lengthOf(node["moves"]);
  }
  std::cout << fmt::format(
      "100 nodes, 500 services, 20% at once: {} waves, where the floor is 5; a pod moves {:.2f} "
      "times\n",
      lengthOf(plan.root()["waves"]), static_cast<double>(moves) / static_cast<double>(pods));
}

// The pause stands for the command, --settle and the wait for a heartbeat.
void upgradeWithKubectl(const Pool& pool) {
  sideBySide(pool.nodes().size(), kAtOnce, [&](uint64_t index) {
    const std::string& node = pool.nodes()[index];
    if (const Output drained = pool.kubectlDrain({node}); drained.status != 0) {
      throw std::runtime_error(drained.err);
    }
    outputOf({{"sleep", "6.3"}});
    pool.plane().kubectl({"uncordon", node});
  });
}

void upgradeWithEbbway(const Pool& pool) {
  const Output output = run(pool.ebbway({"drain", "--yes", "-l", pool.selector(), "--rolling",
                                         fmt::format("--max-unavailable={}", kAtOnce),
                                         "--settle=1s", "--run", "sleep 5"}),
                            std::chrono::minutes{30});
  if (output.status != 0) {
    throw std::runtime_error(output.out + output.err);
  }
}

double bindingsSoFar(const ControlPlane& plane) {
  return sumOfSeries(orThrow(kube::successBody(plane.client().get("/metrics"))),
                     "apiserver_request_total", {R"(subresource="binding")", R"(code="201")"})
      .value();
}

struct Figures {
  double seconds = 0;
  double moves_a_pod = 0;
};

// Each on a new control plane, where the stock scheduler has placed the pods.
Figures measure(void (*upgrade)(const Pool&), bool with_extender) {
  LiveCluster cluster{std::nullopt};
  Pool pool{cluster, "pool"};
  for (int node = 0; node < 20; ++node) {
    pool.addNode("8");
  }
  std::optional<Ebbway> extender;
  size_t pods = 0;
  for (size_t service = 0; const size_t replicas : replicasOf(40)) {
    const std::string app = fmt::format("app-{}", service++);
    pool.addWorkload("Deployment", app, replicas, PodBuilder{}.cpu("250m"));
    pool.addBudget(BudgetBuilder{app}.selects("app", app).maxUnavailable(1));
    pods += replicas;
  }
  cluster.kubelet.setTimes(std::chrono::seconds{1}, Duration{0});
  pool.waitUntilWhole();
  if (with_extender) {
    const std::string config = extender.emplace(cluster.plane).schedulerConfig("default-scheduler");
    cluster.scheduler.emplace(cluster.plane, SchedulerOptions{.config = config}).waitUntilReady();
  }
  pool.forgetDips();
  const double bound_before = bindingsSoFar(cluster.plane);
  const Time start = systemNow();
  upgrade(pool);
  const double seconds = toSeconds(systemNow() - start);
  pool.waitUntilWhole();
  if (std::ranges::contains(pool.fewestReady() | std::views::values, 0)) {
    throw std::runtime_error("a service went down");
  }
  return {seconds, (bindingsSoFar(cluster.plane) - bound_before) / static_cast<double>(pods)};
}

void compare() {
  planLargeUpgrade();
  for (const bool with_extender : {false, true}) {
    const Figures kubectl = measure(upgradeWithKubectl, with_extender);
    const Figures ebbway = measure(upgradeWithEbbway, with_extender);
    std::cout
        << fmt::format(
               "20 nodes, 40 services, 4 at once, {}: kubectl takes {:.1f} s and ebbway {:.1f} s, "
               "which is "
               "{:.2f} of that; a pod moves {:.2f} times under kubectl and {:.2f} under ebbway\n",
               with_extender ? "through the extender" : "with the stock scheduler", kubectl.seconds,
               ebbway.seconds, ebbway.seconds / kubectl.seconds, kubectl.moves_a_pod,
               ebbway.moves_a_pod)
        << std::flush;
  }
}

}  // namespace
}  // namespace ebbway::harness

int main() {
  try {
    ebbway::harness::compare();
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 2;
  }
}
