#pragma once

#include <optional>

#include "tests/harness/builders.h"
#include "tests/harness/fake_kubelet.h"
#include "tests/harness/heartbeats.h"
#include "tests/harness/ready_watch.h"
#include "tests/harness/scheduler.h"

namespace ebbway::harness {

// A control plane with its controllers, the stock scheduler, and kubelets that take their time.
struct LiveCluster {
  explicit LiveCluster(std::optional<uint64_t> slow_seed = 1, Args api_server_flags = {});

  ControlPlane plane;
  FakeKubelet kubelet;
  ReadyWatch watch{plane};
  std::optional<Scheduler> scheduler;
  Heartbeats heartbeats{plane};
};

// Some nodes, and a namespace of the same name whose pods run only there. Many pools share one
// control plane as if each were a cluster, so that their waits overlap.
class Pool {
 public:
  Pool(LiveCluster& cluster, std::string name);

  const std::string& name() const { return name_; }
  std::string selector() const { return "pool=" + name_; }
  const Args& nodes() const { return nodes_; }
  const ControlPlane& plane() const { return cluster_.plane; }

  // Named NAME-0, NAME-1 and so on, in three zones. Returns the name.
  std::string addNode(std::string_view cpu, const std::function<void(NodeBuilder&)>& edit = {});
  // Keeps the pod to the pool.
  PodBuilder own(PodBuilder pod) const;
  void addWorkload(std::string_view kind, const std::string& app, size_t replicas,
                   const PodBuilder& pod, const std::function<void(WorkloadBuilder&)>& edit = {});
  struct Placed {
    std::string app;
    PodBuilder pod;
    Args nodes;
  };
  // ReplicaSets whose pods start on these nodes, and are named APP-0, APP-1 and so on.
  void addPlaced(const std::vector<Placed>& apps);
  void addBudget(BudgetBuilder budget) const;
  // It selects the pods whose label has the Service's name as its value.
  void addService(const std::string& name, std::string_view label = "app") const;
  // Deletes its workloads, pods and nodes.
  void clear();

  // Until every workload has all its pods Ready and no others, and the budgets know it.
  void waitUntilWhole() const;
  bool isWhole() const;
  // Starts counting afresh.
  void forgetDips() const { cluster_.watch.forgetDips(name_); }
  ReadyWatch::Counts fewestReady() const { return cluster_.watch.fewest(name_); }
  // Names of the pool's pods, by node. Pending ones are under the empty name.
  std::map<std::string, Args> podsByNode() const;

  void cordon(const Args& nodes, bool cordoned = true) const;
  // The Eviction API's status.
  int evict(const std::string& pod) const;
  // `ebbway ARGS` on the control plane.
  Command ebbway(const Args& args) const;
  // `kubectl drain`, which returns once the nodes' pods have gone.
  Output kubectlDrain(const Args& nodes) const;
  // Once every pod is Ready or has been turned down by the scheduler: how many have.
  size_t strandedPods() const;
  // "NODE cordoned", "NODE marked" and so on, for all that `ebbway drain` may have put on its
  // nodes.
  Args traces() const;

 private:
  LiveCluster& cluster_;
  std::string name_;
  Args nodes_;
  ReadyWatch::Counts replicas_;
};

// Calls `work` with 0 to `count` - 1, `at_once` at a time, and throws what any call threw.
void sideBySide(uint64_t count, size_t at_once, const std::function<void(uint64_t)>& work);

}  // namespace ebbway::harness
