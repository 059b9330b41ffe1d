#include "pkg/simulator/fill.h"

#include <algorithm>

namespace ebbway::simulator {
namespace {

constexpr size_t kMaxFillPods = 2'000'000;

// The trace shuffled, then cut short or extended with random copies, to ask for `demand`.
Result<std::vector<const TracePod*>> arrivalsFor(std::span<const TracePod> pods, double demand,
                                                 Random& random) {
  std::vector<const TracePod*> arrivals;
  std::ranges::transform(pods, std::back_inserter(arrivals),
                         [](const TracePod& pod) { return &pod; });
  std::ranges::shuffle(arrivals, random);
  for (size_t count = 0; count <= kMaxFillPods; ++count) {
    if (count == arrivals.size()) {
      arrivals.push_back(&pods[randomBelow(random, pods.size())]);
    }
    demand -= arrivals[count]->gpus.thousandths();
    if (demand < 0) {
      arrivals.resize(count);
      return arrivals;
    }
  }
  return fail("filling the cluster would take more than the limit of {} pods", kMaxFillPods);
}

}  // namespace

Result<FillResult> runFill(std::span<const TracePod> pods, std::span<const TraceNode> nodes,
                           const FillOptions& options, Policy policy, const Config& config,
                           uint64_t seed, const OnProgress& on_progress) {
  double capacity = 0;
  for (const TraceNode& node : nodes) {
    capacity += static_cast<double>(node.gpus * kWholeDevice);
  }
  if (capacity == 0) {
    return fail("no node has a GPU, so there is nothing to fill");
  }
  if (std::ranges::none_of(pods, [](const TracePod& pod) { return pod.gpus.count > 0; })) {
    return fail("no pod asks for a GPU, so the cluster would never fill");
  }
  Random random{seed};
  const auto arrivals = arrivalsFor(pods, capacity * options.demand_percent / 100, random);
  if (!arrivals) {
    return std::unexpected(arrivals.error());
  }

  const Placer placer = makePlacer(policy, config, pods, nodes);
  SimulatedCluster cluster{placer, random, 100};
  // Shuffled, so that the order of the file does not break ties.
  std::vector<TraceNode> shuffled{nodes.begin(), nodes.end()};
  std::ranges::shuffle(shuffled, random);
  for (const TraceNode& node : shuffled) {
    cluster.addNode(nodeOf(node, cluster.nodes().size()));
  }

  FillResult result;
  double demand = 0;
  double allocated = 0;
  const auto sample_up_to = [&](double demand_percent) {
    while (static_cast<double>(result.samples.size()) <= demand_percent) {
      const auto percent = static_cast<double>(result.samples.size());
      result.samples.push_back({percent, 100 * allocated / capacity});
      on_progress(percent / options.demand_percent);
    }
  };
  for (const TracePod* arrival : *arrivals) {
    Pod pod;
    pod.key.name = fmt::format("pod-{}", result.pods_placed);
    pod.spec = specOf(*arrival);
    demand += arrival->gpus.thousandths();
    if (cluster.place(pod)) {
      allocated += arrival->gpus.thousandths();
      ++result.pods_placed;
    } else {
      ++result.pods_dropped;
    }
    sample_up_to(100 * demand / capacity);
  }
  sample_up_to(options.demand_percent);
  result.gpu_allocated_percent = 100 * allocated / capacity;
  return result;
}

}  // namespace ebbway::simulator
