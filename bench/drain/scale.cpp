// What an upgrade costs, in API calls and CPU, as it takes more of a cluster of 1,000 nodes.
#include <sys/resource.h>

#include <iostream>

#include "tests/harness/ebbway.h"
#include "tests/harness/pools.h"

namespace ebbway::harness {
namespace {

constexpr size_t kNodes = 1000;
constexpr size_t kServices = 600;
constexpr size_t kReplicas = 5;
constexpr auto kParts = std::to_array<size_t>({50, 100, 200});

double childrensCpuSeconds() {
  rusage usage{};
  getrusage(RUSAGE_CHILDREN, &usage);
  return static_cast<double>(usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
         static_cast<double>(usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

// Only the drain calls as a ServiceAccount.
double callsSoFar(const ControlPlane& plane) {
  return sumOfSeries(orThrow(kube::successBody(plane.client().get("/metrics"))),
                     "apiserver_flowcontrol_dispatched_requests_total",
                     {R"(flow_schema="service-accounts")"})
      .value_or(0);
}

void measure() {
  LiveCluster cluster{std::nullopt, {"--enable-priority-and-fairness=true"}};
  Pool pool{cluster, "pool"};
  for (const size_t part : kParts) {
    for (size_t node = 0; node < part; ++node) {
      pool.addNode("8", [&](NodeBuilder& each) { each.label("part", std::to_string(part)); });
    }
  }
  while (pool.nodes().size() < kNodes) {
    pool.addNode("8");
  }
  for (size_t service = 0; service < kServices; ++service) {
    const std::string app = fmt::format("app-{}", service);
    pool.addWorkload("ReplicaSet", app, kReplicas, PodBuilder{}.cpu("1"));
    pool.addBudget(BudgetBuilder{app}.selects("app", app).maxUnavailable(1));
  }
  cluster.plane.kubectl({"create", "serviceaccount", "drain"});
  cluster.plane.kubectl({"create", "-f", EBBWAY_SOURCE_DIR "/deploy/drain-role.yaml"});
  cluster.plane.kubectl({"create", "clusterrolebinding", "drain", "--clusterrole=ebbway-drain",
                         "--serviceaccount=default:drain"});
  const std::string kubeconfig = cluster.plane.kubeconfigForAccount("default", "drain");
  waitFor(
      "the pods to start",
      [&] {
        return cluster.watch.ready("pool")[fmt::format("app-{}", kServices - 1)] == kReplicas;
      },
      std::chrono::minutes{10});

  for (const size_t part : kParts) {
    pool.waitUntilWhole();
    const double calls = callsSoFar(cluster.plane);
    const double cpu = childrensCpuSeconds();
    const Time start = systemNow();
    const Output output = run({{ebbwayBinary(), "drain", "--yes", "--kubeconfig", kubeconfig, "-l",
                                fmt::format("part={}", part), "--rolling", "--max-unavailable=20%",
                                "--settle=1s", "--run=sleep 5"}},
                              std::chrono::minutes{30});
    if (output.status != 0) {
      throw std::runtime_error(output.out + output.err);
    }
    double moved = 0;
    for (size_t at = 0; (at = output.out.find(" Evicted ", at)) != std::string::npos; ++at) {
      ++moved;
    }
    std::cout << fmt::format(
                     "{} of {} nodes: {:.0f} s and {} pods moved; for each, {:.1f} API calls and "
                     "{:.1f} ms of CPU\n",
                     part, kNodes, toSeconds(systemNow() - start), moved,
                     (callsSoFar(cluster.plane) - calls) / moved,
                     1000 * (childrensCpuSeconds() - cpu) / moved)
              << std::flush;
  }
}

}  // namespace
}  // namespace ebbway::harness

int main() {
  try {
    ebbway::harness::measure();
  } catch (const std::exception& error) {
    std::cerr << "error: " << error.what() << '\n';
    return 2;
  }
}
