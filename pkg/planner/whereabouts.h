#pragma once

#include "pkg/planner/harm.h"

namespace ebbway::planner {

// Where a plan's moves so far have left each pod.
class Whereabouts {
 public:
  // The arguments must outlive this object.
  Whereabouts(const Simulation& simulation, const PodRules& rules)
      : simulation_(simulation), rules_(rules) {}

  void note(const Evacuation& evacuation);

  // The nodes whose pods the evacuation, if it came next, would send to join all the other serving
  // pods of their service on a node that is still to be drained.
  std::vector<NodeId> gatherers(const Evacuation& evacuation) const;

  // One for each workload that ends on one node, or in one zone, and did not start so.
  std::vector<Finding> lostSpread() const;

 private:
  struct Trip {
    NodeId from;
    NodeId to;
    const Workload* workload;
  };
  using Trips = absl::flat_hash_map<ObjectKey, Trip>;

  static void addTrips(const Evacuation& evacuation, Trips& trips);
  const Node& nodeOf(const Pod& pod) const;

  const Simulation& simulation_;
  const PodRules& rules_;
  // Each pod's last.
  Trips trips_;
};

}  // namespace ebbway::planner
