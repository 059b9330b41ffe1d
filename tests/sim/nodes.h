#pragma once

#include "tests/sim/controllers.h"

namespace ebbway::sim {

// Whether a scheduler could put the pod there, given the node's other pods.
bool fits(const Pod& pod, const Node& node, std::span<const PodPtr> others);

// The scheduler, the kubelets, and the controller that notices when one goes silent.
class Nodes {
 public:
  Nodes(Timeline& timeline, Cluster& cluster, Controllers& controllers, const Scenario& scenario);

  // What a kubelet last wrote to say that it is alive.
  std::string beatOf(const Machine& machine) const;
  void powerOff(Machine& machine);
  void powerOn(Machine& machine);
  // With its pods.
  void remove(Machine& machine);
  // It is Ready again after a while.
  void falter(const Pod& pod, Duration time);

 private:
  void onChange(const ObjectPtr& before, const ObjectPtr& after);
  void schedule();
  // Empty if it fits nowhere. `binding` holds the pods that are on their way, by node.
  Symbol chooseNode(const Pod& pod, std::map<Symbol, std::vector<PodPtr>>& binding);
  // To start or, if it is terminating, to end.
  Duration timeOf(const Pod& pod);
  void tend(const PodPtr& pod, Duration delay);

  Timeline& timeline_;
  Cluster& cluster_;
  Controllers& controllers_;
  const Scenario& scenario_;
  bool schedule_due_ = false;
  // By name: the pods whose binding is on its way to the API server.
  std::map<Symbol, PodPtr> binding_;
};

}  // namespace ebbway::sim
