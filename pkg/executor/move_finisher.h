#pragma once

#include "pkg/executor/evictions.h"

namespace ebbway::executor {

// Evicts a released pod once its replacement serves, and gives it back if that cannot be. The
// drain and the server both end moves with it, whoever began them.
class MoveFinisher {
 public:
  struct Move {
    PodPtr pod;
    Release release;
    MoveState state;
  };

  // `assumed` is `seen` with the evictions under way. Returns the moves that `is_ours` picks.
  std::vector<Move> follow(const Snapshot& seen, const Snapshot& assumed,
                           const std::function<bool(const Pod&, const Release&)>& is_ours,
                           Evictions& evictions, Calls& calls, Step& step);
  static void onOutcome(const RestorePod& restore, const Outcome& outcome, Step& step);

  // How many moves it has seen end with the old pod's eviction.
  size_t finished() const { return finished_; }

 private:
  struct Track {
    PodPtr pod;
    // Its replacement served at the last look, so if it goes, the move has finished.
    bool was_due = false;
    // The watch is given time to show that it has been given back.
    Time restore_again_at;
  };

  static void settle(const Move& move, Track& track, Evictions& evictions, Calls& calls,
                     Step& step);

  // By UID.
  std::map<Symbol, Track> tracks_;
  size_t finished_ = 0;
};

// All that the server does about released pods.
class ServerMoves final : public Reconciler {
 public:
  // A replica that does not lead steps in only for moves that are long overdue.
  explicit ServerMoves(std::function<bool()> leads) : leads_(std::move(leads)) {}

  Step next(const Situation& situation, std::span<const Completion> completions, Time now) override;
  size_t finished() const { return finisher_.finished(); }

 private:
  std::function<bool()> leads_;
  Calls calls_;
  Evictions evictions_;
  MoveFinisher finisher_;
};

}  // namespace ebbway::executor
