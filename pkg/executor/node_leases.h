#pragma once

#include <map>

#include "pkg/executor/look.h"
#include "pkg/executor/node_marks.h"

namespace ebbway::executor {

bool hasNodeLeases(const Snapshot& snapshot);

// Where medik8s runs, holds each node's Lease from just before its command until it is back, so
// that a reboot is not taken for a failure and fenced. A Lease that is not given up runs out.
class NodeLeases {
 public:
  // `marks` must outlive this object. `longest_absence` is how long a node may take to be back.
  NodeLeases(const NodeMarks& marks, const Snapshot& snapshot, Duration longest_absence);

  // Takes the Lease, and returns whether the node may go down.
  bool isHeld(const Symbol& name, const Look& look);
  // Whether it has yet to be given up.
  bool holds(const Symbol& name) const { return leases_.contains(name); }
  // Ends a step: takes, renews and gives up Leases as their nodes' phases ask.
  void write(Calls& calls, Step& step);
  void onOutcome(const HoldNodeLease& hold, const Outcome& outcome, Step& step);

 private:
  struct Lease {
    std::optional<HoldNodeLease::Answer> answer;
    Time due_at;
  };

  const NodeMarks& marks_;
  Duration term_;
  std::map<Symbol, Lease> leases_;
  bool warned_ = false;
};

}  // namespace ebbway::executor
