#pragma once

#include <expected>
#include <map>
#include <span>
#include <string>

#include "pkg/predicates/pod_fit.h"
#include "pkg/scoring/ranking.h"

namespace ebbway {

// Why nodes turned a pod down.
struct FitError {
  size_t nodes = 0;
  size_t available = 0;
  // How many nodes gave each reason.
  std::map<std::string, size_t> reasons;

  void count(const Fit& fit);
  // As kube-scheduler puts it: "0/3 nodes are available: 1 Too many pods, 2 Insufficient cpu."
  std::string message() const;
};

// A generic scheduler: every predicate must pass, the highest rank wins, and `random` breaks ties.
struct Scheduler {
  PredicateSet predicates = PredicateSet::all();
  ScoringPolicy scoring = ScoringPolicy::defaults();

  std::expected<const NodeInfo*, FitError> schedule(const Snapshot& snapshot, const Pod& pod,
                                                    std::span<const NodeInfo* const> candidates,
                                                    Random& random) const;
};

}  // namespace ebbway
