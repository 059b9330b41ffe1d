#include "pkg/simulator/policy.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace ebbway::simulator {
namespace {

Choice placeAtRandom(const ScoringContext& context) {
  const size_t node = randomBelow(context.random, context.nodes.size());
  const DeviceRequest request = DeviceRequest::of(context.pod, kNvidiaGpu);
  if (!request.shared()) {
    return {node};
  }
  const FreeDevices& free = *context.free_gpus[node];
  const size_t first = free.tightestPart(request);
  const size_t device = first + randomBelow(context.random, free.parts.size() - first + free.whole);
  return {node, std::min(device, free.parts.size())};
}

Placer placerFor(Priority priority) {
  return [policy = ScoringPolicy{{}, {{"", 1, std::move(priority)}}}](
             const ScoringContext& context) -> Choice {
    return {pickBest(rankNodes(context, policy), context.random)};
  };
}

// Leaves the least CPU and GPU, each as a share of the largest node's, in whole points out of 100.
Placer bestFitPlacer(std::span<const TraceNode> nodes) {
  const auto points_per = [](int64_t largest) {
    return 50.0 / static_cast<double>(std::max<int64_t>(largest, 1));
  };
  const double per_cpu = points_per(std::ranges::max(nodes, {}, &TraceNode::cpu).cpu);
  const double per_gpu =
      points_per(std::ranges::max(nodes, {}, &TraceNode::gpus).gpus * kWholeDevice);
  return [=](const ScoringContext& context) -> Choice {
    const MilliCpu cpu = context.pod.spec->requests.cpu;
    const double gpu = DeviceRequest::of(context.pod, kNvidiaGpu).thousandths();
    return {firstHighest(context.nodes.size(), [&](size_t i) {
      const Room room = Room::on(*context.nodes[i], *context.free_gpus[i]);
      return std::floor(100 - static_cast<double>(room.cpu - cpu) * per_cpu -
                        (room.devices.thousandths() - gpu) * per_gpu);
    })};
  };
}

// Prioritize. The recommended extender weight lets the top score outweigh kube-scheduler's own.
size_t prioritize(const ScoringContext& context, const Config& config) {
  const std::vector<Rank> ranks = rankNodes(context, config.scoring);
  const std::vector<int> scores = extenderScores(ranks, pickBest(ranks, context.random));
  return std::ranges::max_element(scores) - scores.begin();
}

// Filter, then prioritize. No simulated node has a label that our own predicates would act on.
Choice placeAsExtender(const Config& config, const ScoringContext& context) {
  if (!config.shortlist.enabled ||
      context.snapshot.nodeCount() < config.shortlist.min_cluster_nodes) {
    return {prioritize(context, config)};
  }
  const std::vector<size_t> kept = shortlist(context.nodes, rankNodes(context, config.scoring),
                                             config.shortlist.size, context.random);
  std::vector<const NodeInfo*> nodes(kept.size());
  std::vector<const FreeDevices*> free_gpus(kept.size());
  for (size_t i = 0; i < kept.size(); ++i) {
    nodes[i] = context.nodes[kept[i]];
    free_gpus[i] = context.free_gpus[kept[i]];
  }
  return {
      kept[prioritize({context.snapshot, context.pod, nodes, context.random, free_gpus}, config)]};
}

}  // namespace

Placer makePlacer(Policy policy, const Config& config, std::span<const TracePod> workload,
                  std::span<const TraceNode> nodes) {
  switch (policy) {
    case Policy::Random:
      return placeAtRandom;
    case Policy::LeastAllocated:
      return placerFor(leastAllocatedPriority());
    case Policy::MostAllocated:
      return placerFor(mostAllocatedPriority());
    case Policy::BestFit:
      return bestFitPlacer(nodes);
    case Policy::Fgd:
      return fgdPlacer(workload);
    case Policy::Ebbway:
      return std::bind_front(placeAsExtender, std::cref(config));
  }
  std::unreachable();
}

}  // namespace ebbway::simulator
