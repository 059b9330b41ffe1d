#pragma once

#include "tests/sim/cluster.h"

namespace ebbway::sim {

// One app, as its controllers know it.
struct App {
  struct Revision {
    Symbol hash;
    int replicas = 0;
    bool starts = true;
  };

  AppSpec spec;
  int replicas = 0;
  // A Deployment's ReplicaSets, the newest last.
  std::vector<Revision> revisions;
  int pods_made = 0;
  int failures = 0;
  // Its new pods never get Ready, or its old ones never end.
  bool crashes = false;
  bool never_ends = false;
  // Its new pods are Ready for a moment only.
  bool crashes_soon = false;
  bool sync_due = false;
  bool retry_due = false;

  bool isService() const {
    return spec.kind == AppKind::Deployment || spec.kind == AppKind::StatefulSet;
  }
  bool canStart(const Pod& pod) const;
  bool isAvailable(const Pod& pod, Time now) const;
};

// The controllers of workloads and of disruption budgets. Each acts a moment after a change.
class Controllers {
 public:
  Controllers(Timeline& timeline, Cluster& cluster, const std::vector<AppSpec>& apps);

  std::map<Symbol, App>& apps() { return apps_; }
  App& appOf(const Pod& pod) { return apps_.at(sim::appOf(pod)); }
  void syncSoon(App& app);

  // Whether the API server takes a new pod. One that it refuses is tried again.
  std::function<bool(const Pod&)> admits;

 private:
  void onChange(const ObjectPtr& before, const ObjectPtr& after);
  void sync(App& app);
  void syncDeployment(App& app);
  void syncReplicas(App& app, const Symbol& owner, int wanted, const Symbol& hash = {});
  void syncStatefulSet(App& app);
  void syncPerNode(App& app);
  bool create(App& app, std::shared_ptr<Pod> pod);
  void syncBudget(const App& app);
  void publish(const App& app);
  std::shared_ptr<Pod> makePod(const App& app, const Symbol& owner, const Symbol& hash,
                               int ordinal) const;

  Timeline& timeline_;
  Cluster& cluster_;
  std::map<Symbol, App> apps_;
};

}  // namespace ebbway::sim
