#pragma once

#include "tests/sim/scenario.h"

// Whole upgrades with nothing going wrong, in which pods and nodes take as long as real ones.
namespace ebbway::sim {

// Pods start in 5 to 90 s, and nodes take 2 to 8 minutes. The seed chooses the rest of the shape.
Scenario lifelikeUpgrade(uint64_t seed, size_t nodes, bool budgets_everywhere);

// No drainer can be faster that keeps to the limit on nodes, lets each settle, and moves a
// workload's pods one at a time: not even one that knows every time beforehand, and never moves a
// pod twice.
Duration lowerBoundOf(const Scenario& scenario);

struct Race {
  Duration took{0};
  int evictions = 0;
};

// As many loops as the limit allows share a list of the nodes. Each runs `kubectl drain`, the
// command, a pause as long as --settle, and `kubectl uncordon`.
Race upgradeWithKubectl(const Scenario& scenario);

}  // namespace ebbway::sim
