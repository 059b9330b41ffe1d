#pragma once

#include <map>

#include "pkg/executor/dry_runs.h"
#include "pkg/executor/moves.h"

namespace ebbway::executor {

// Where no dry run has shown that a namespace takes new pods, one move has to show it, so that a
// policy which refuses them costs as little as it can.
class FirstMoves {
 public:
  // Learns from the moves, and from the step's events so far.
  void follow(std::span<const MoveUnderWay> moves, const Step& step);

  // Takes out the candidates that have to wait for a first move, and says so.
  void narrow(std::vector<Candidate>& candidates, std::span<const MoveUnderWay> moves,
              const DryRuns& dry_runs, const Look& look, std::vector<Wait>& waits) const;

 private:
  // When a replacement was last seen to be made, by namespace.
  std::map<Symbol, Time> made_at_;
};

}  // namespace ebbway::executor
