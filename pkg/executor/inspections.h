#pragma once

#include "pkg/executor/calls.h"

namespace ebbway::executor {

// Reads nodes past the watch, again and again for as long as a step keeps asking.
class Inspections {
 public:
  // The latest answer, or null. It is read anew once it is older than `period`.
  const InspectNode::Answer* poll(InspectNode what, Duration period, Step& step);
  const InspectNode::Answer* latest(const Symbol& node) const;
  // Only a read that starts after this will do.
  void forget(const Symbol& node);

  // Ends a step. Those that have waited longest go first.
  void send(Calls& calls, Step& step);
  void onOutcome(const InspectNode& what, const Outcome& outcome, Time now);

 private:
  struct Entry {
    std::optional<InspectNode::Answer> answer;
    Time answered_at;
    // A read is under way, and its answer will count.
    bool awaited = false;
  };

  std::map<Symbol, Entry> entries_;
  std::vector<InspectNode> due_;
};

}  // namespace ebbway::executor
