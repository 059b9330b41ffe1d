#pragma once

#include <span>
#include <vector>

#include "pkg/simulator/cluster.h"

// Pods arrive in a fixed cluster until they have asked for more GPUs than it has. None leaves.
namespace ebbway::simulator {

struct FillOptions {
  // Of the cluster's GPUs.
  double demand_percent = 130;
};

struct FillResult {
  struct Sample {
    double demand_percent = 0;
    double allocated_percent = 0;
  };

  double gpu_allocated_percent = 0;
  size_t pods_placed = 0;
  size_t pods_dropped = 0;
  // One for each whole percent of demand.
  std::vector<Sample> samples;
};

// Neither list is empty. A seed gives every policy the same pods in the same order.
Result<FillResult> runFill(std::span<const TracePod> pods, std::span<const TraceNode> nodes,
                           const FillOptions& options, Policy policy, const Config& config,
                           uint64_t seed, const OnProgress& on_progress);

}  // namespace ebbway::simulator
