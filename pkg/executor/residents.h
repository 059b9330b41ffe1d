#pragma once

#include "pkg/executor/look.h"

namespace ebbway::executor {

// Tells the pods that have to leave a cordoned node from those that have come back in spite of the
// cordon. Like kubectl it leaves the latter, for another would only follow.
class Residents {
 public:
  // Whatever is on the node now has to leave.
  void list(const NodeInfo& node, Mark& mark, const planner::PodRules& rules);
  // Terminating ones included. Says once of each newcomer that it is left.
  std::vector<PodPtr> toEvict(const NodeInfo& node, const Mark& mark, const Look& look);
  // Once the others have left: for the pods that are never evicted, and end after their clients.
  std::optional<Wait> untilHelpersEnd(const NodeInfo& node, const Look& look);
  // Says once of each newcomer that it goes down with the node.
  void warnOfNewcomers(const NodeInfo& node, const Look& look);

 private:
  struct Resident {
    ObjectKey pod;
    WorkloadKey workload;
    // How many of its workload have come and been evicted, one after another, before it.
    int predecessors = 0;
    bool told = false;
  };

  Resident& meet(const Pod& pod, const Snapshot& snapshot);

  // By UID.
  std::map<Symbol, Resident> met_;
  std::optional<Time> clients_gone_at_;
};

}  // namespace ebbway::executor
