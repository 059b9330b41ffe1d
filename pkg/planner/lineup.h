#pragma once

#include <absl/container/flat_hash_map.h>

#include <functional>
#include <set>

#include "pkg/planner/chore.h"

namespace ebbway::planner {

// What the nodes in hand ask of something that nodes share.
struct Load {
  int64_t held = 0;
  bool passing = false;
  // How long until a pod that joins its queue gets its turn.
  Duration queued{0};
};
using LoadOf = std::function<Load(const WorkloadKey&)>;

// Whether the node would have to wait for one in hand to be back, or make one wait for it.
bool conflicts(const Chore& chore, const LoadOf& load_of);

// Indexes into `zones`, in which each zone keeps its share of every stretch, and otherwise its
// order. A replica that keeps to its zone then soon finds a finished node there.
std::vector<size_t> mixingZones(std::span<const Symbol> zones);

// The nodes whose turn in an upgrade is still to come, and which of them is best to start next.
class Lineup {
 public:
  // `cycle` is about how long a node is in hand, and `limit` how many may be. `has_begun` says that
  // other nodes have gone before these.
  Lineup(std::vector<Chore> chores, Duration cycle, size_t limit, bool has_begun);

  // Takes out the best node that has no conflict and that `accepts` accepts, and gives its index.
  std::optional<size_t> next(const LoadOf& load_of,
                             const std::function<bool(const Chore&)>& accepts);
  void putBack(size_t index) { count(index, 1); }
  const Chore& at(size_t index) const { return chores_[index]; }
  size_t size() const { return waiting_.size(); }
  // Gives a later node the pod of a claim, as if it had landed there.
  void addPod(const Claim& claim);

  // How long what is left of a workload takes, if its pods go one after another.
  struct Backlog {
    WorkloadKey of;
    Duration time{0};
    // Those that have started too.
    std::vector<size_t> chores;
  };
  // The longest at first, longest first.
  const std::vector<Backlog>& longest() const { return longest_; }

 private:
  Duration timeOf(const Claim& claim) const;
  std::vector<size_t> shortlist(const LoadOf& load_of) const;
  double costOf(const Chore& chore, const LoadOf& load_of) const;
  double urgencyOf(const Backlog& backlog, const LoadOf& load_of) const;
  // With 1 it enters the line, and with -1 it leaves.
  void count(size_t index, int change);

  std::vector<Chore> chores_;
  Duration cycle_;
  size_t limit_;
  // Indexes, which follow the order of preference.
  std::set<size_t> waiting_;
  std::vector<Backlog> longest_;
  // By zone: how many nodes it had at first, and how many of them have started.
  absl::flat_hash_map<Symbol, std::pair<int64_t, int64_t>> zones_;
  size_t landings_ = 0;
};

}  // namespace ebbway::planner
