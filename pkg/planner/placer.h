#pragma once

#include "pkg/api/well_known.h"
#include "pkg/planner/simulation.h"

namespace ebbway::planner {

// A pod that leaves a node and needs another.
struct Mover {
  PodPtr pod;
  NodeId from = 0;
  const Exit& exit;
  const Pod& replacement = *exit.replacement;
  // Its budget, if that allows fewer evictions than the drain needs.
  const PodDisruptionBudget* queue = nullptr;
  // It stays on its node, and counts there, until its turn comes.
  bool evicted_late = false;

  // It makes way before its replacement is placed, or only after.
  bool leavesBefore() const { return evicted_late && !exit.starts_first; }
  bool leavesAfter() const { return evicted_late && exit.starts_first; }

  // kube-scheduler would put it on another OS, but it would not start there.
  bool canRunOn(const Node& node) const {
    const Symbol* os = exit.os.empty() ? nullptr : node.labels.find(keys::kOs);
    return os == nullptr || *os == exit.os;
  }
  // Whether placing other pods can open a node to it.
  bool dependsOnOthers() const {
    return !replacement.rules().affinity.empty() || !replacement.rules().hard_spread.empty();
  }
};

// Indexes into the movers.
using Order = std::vector<size_t>;

struct Placement {
  struct Step {
    size_t mover;
    NodeId to;
    bool certain = false;
  };

  std::vector<Step> steps;
  Order stranded;
  // Those of them, sorted, for which a longer search might have found a place.
  Order undecided;
};

// How to choose among the nodes that a pod fits. All but the first are for searches.
enum class Choice : uint8_t { Scheduler, First, Emptiest, Fullest, Any };

// Puts movers on nodes, only ever where every predicate passes.
class Placer {
 public:
  Placer(Simulation& simulation, std::span<const Mover> movers, uint64_t seed = 0)
      : simulation_(simulation), movers_(movers), random_(seed) {}

  // kube-scheduler does not know which nodes will be drained later.
  void ignoreLastResort() { heeds_last_resort_ = false; }

  // Places each in turn, and comes back to those that were waiting for others. Gives up once
  // enough are stranded.
  Placement placeInOrder(Order order, Choice choice, size_t enough_stranded = SIZE_MAX);
  // Tries combinations until one works or the work reaches `limit`. Edits only on success.
  std::optional<Placement> backtrack(const Order& order, Work limit);
  bool fitsAnywhere(size_t mover) { return !destinations(mover, 1).empty(); }
  void apply(const Placement::Step& step);
  // Makes the moves. Where one no longer passes the predicates, the scheduler chooses again.
  Placement applyOrRankAgain(const Placement& placement);

 private:
  using NodeIds = std::vector<NodeId>;

  void evictIfLate(size_t mover);
  void land(size_t mover, NodeId to);
  bool applyIfItFits(const Placement::Step& step);
  NodeIds destinations(size_t mover, size_t most);
  // The mover has been evicted.
  NodeIds scan(const Mover& mover, size_t most, bool to_rank);
  Placement::Step ranked(size_t mover, const NodeIds& nodes);
  double fullnessWith(const Mover& mover, NodeId id) const;
  NodeId choose(const Mover& mover, const NodeIds& nodes, Choice choice);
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
