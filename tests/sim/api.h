#pragma once

#include <set>

#include "pkg/executor/actions.h"
#include "tests/sim/nodes.h"

namespace ebbway::sim {

// What the API server does with each action.
class Api {
 public:
  Api(Timeline& timeline, Cluster& cluster, const Nodes& nodes)
      : timeline_(timeline), cluster_(cluster), nodes_(nodes) {}

  executor::Outcome serve(const executor::Action& action);

  // In an outage, or while etcd lacks its majority. No call is answered then.
  bool isDown() const;

  Time down_until;
  // The kinds of action that are forbidden, by their index.
  std::set<size_t> withdrawn;
  // Just before an eviction takes effect.
  std::function<void(const Pod&)> on_eviction;

 private:
  executor::Outcome handle(const executor::WriteMark& write);
  executor::Outcome handle(const executor::SetSteeringTaint& write);
  executor::Outcome handle(const executor::InspectNode& read);
  executor::Outcome handle(const executor::InspectPod& read);
  executor::Outcome handle(const executor::Evict& evict);
  executor::Outcome handle(const executor::ReleasePod& release);
  executor::Outcome handle(const executor::RestorePod& restore);

  Timeline& timeline_;
  Cluster& cluster_;
  const Nodes& nodes_;
};

}  // namespace ebbway::sim
