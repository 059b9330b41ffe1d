#pragma once

#include "tests/sim/cluster.h"

namespace ebbway::sim {

// What depends on a node beside its pods: disks, a load balancer and medik8s.
class Surroundings {
 public:
  Surroundings(const Scenario& scenario, Timeline& timeline, Cluster& cluster);

 private:
  void attach(const Pod& pod);
  void detachSoon(const Pod& pod);

  Timeline& timeline_;
  Cluster& cluster_;
};

// Of the pod's disk to its node.
Symbol attachmentNameOf(const Pod& pod);

}  // namespace ebbway::sim
