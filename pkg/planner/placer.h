#pragma once

#include <array>
#include <optional>
#include <span>

#include "pkg/base/random.h"
#include "pkg/planner/simulation.h"

namespace ebbway::planner {

// A pod that leaves a node and needs another.
struct Mover {
  PodPtr pod;
  NodeId from = 0;
  Pod replacement;
  // Set when the budget allows fewer evictions than the drain needs.
  const PodDisruptionBudget* queue = nullptr;
  // It stays on its node, and counts there, until its turn comes.
  bool evicted_late = false;
  // It cannot be evicted a second time, so it has no destination.
  bool stuck = false;

  // Whether placing other pods can open a node to it.
  bool dependsOnOthers() const {
    return !pod->rules().affinity.empty() || !pod->rules().hard_spread.empty();
  }
};

// Indexes into the movers.
using Order = std::vector<size_t>;

struct Placement {
  struct Step {
    size_t mover;
    NodeId to;
  };

  std::vector<Step> steps;
  Order stranded;
};

// How to choose among the nodes that a pod fits.
enum class Choice : uint8_t { First, Emptiest, Fullest, Any };

// Puts movers on nodes, only ever where every predicate passes.
class Placer {
 public:
  Placer(Simulation& simulation, std::span<const Mover> movers, uint64_t seed = 0)
      : simulation_(simulation), movers_(movers), random_(seed) {}

  // kube-scheduler does not know which nodes will be drained later.
  void ignoreLastResort() { heeds_last_resort_ = false; }

  // Places each in turn, and comes back to those that were waiting for others.
  Placement placeInOrder(Order order, Choice choice);
  // Tries combinations until one works or the work reaches `limit`. Edits only on success.
  std::optional<Placement> backtrack(const Order& order, Work limit);
  bool fitsAnywhere(size_t mover) { return !destinations(mover, 1).empty(); }
  void apply(const Placement::Step& step);

 private:
  using Nodes = absl::InlinedVector<NodeId, 32>;

  Nodes destinations(size_t mover, size_t most);
  void scan(const Mover& mover, const PodFit& fit, bool last_resort, size_t most, Nodes& found);
  double fullnessWith(const Mover& mover, NodeId id) const;
  NodeId choose(const Mover& mover, const Nodes& nodes, Choice choice);
  bool placeOne(size_t mover, Choice choice, Placement& placement);
  bool extend(const Order& remaining, Work limit, Placement& placement);

  Simulation& simulation_;
  std::span<const Mover> movers_;
  Random random_;
  bool heeds_last_resort_ = true;
  // Each scan resumes where the last one stopped, so that nodes filled earlier are not met again.
  std::array<NodeId, 2> cursors_{};
};

}  // namespace ebbway::planner
