#pragma once

#include <absl/container/inlined_vector.h>

#include "pkg/workloads/workloads.h"

namespace ebbway {

// Some pods or nodes, and how many of them must stay up.
struct Floor {
  enum class Of : uint8_t { Workload, Service, Budget, StatefulSet, Etcd, ApiServers };

  // Members that go down together.
  struct Share {
    int64_t members = 0;
    int64_t serving = 0;
    int64_t available = 0;
  };

  enum class Verdict : uint8_t {
    Holds,
    // It would, if the other members were up.
    NotNow,
    // These are too many of its members, however the others are.
    Never,
  };

  Of of = Of::Workload;
  // Such as "Service shop/web".
  std::string name;
  // Empty for the control plane.
  WorkloadKey key;
  // How many members there should be, how many are available, and how many must be.
  int64_t size = 0;
  int64_t available = 0;
  int64_t needed = 0;
  // No member may go while another is down.
  bool one_at_a_time = false;
  absl::flat_hash_set<Symbol> nodes;
  // How many a wave may take, in the form that the ledger counts.
  PodDisruptionBudget wave_share;

  bool isQuorum() const { return of >= Of::StatefulSet; }
  Verdict without(const Share& share) const;
  bool othersAreDown(const Share& share) const {
    return available - share.available < size - share.members;
  }
};

using FloorList = absl::InlinedVector<const Floor*, 2>;

// What one floor loses.
struct Loss {
  const Floor* floor;
  Floor::Share share;
  // One of the pods, if it is a floor of pods.
  const Pod* pod = nullptr;
};

// Works out each floor when it is first asked for. The arguments must outlive this object.
class Floors {
 public:
  Floors(const Snapshot& snapshot, const Workloads& workloads, Time now)
      : snapshot_(snapshot), workloads_(workloads), now_(now) {}

  // Those that evicting the pod bears on, beside its workload and its budget.
  FloorList ofEvicted(const Pod& pod, const Membership& membership) const;
  // Those that it bears on if it goes down with its node, which no Eviction API weighs.
  FloorList ofStaying(const Pod& pod, const Membership& membership) const;

  // Adds the pod to the loss of each of these floors.
  void count(const Pod& pod, const FloorList& floors, std::vector<Loss>& losses) const;
  // What the control plane loses with the node.
  std::vector<Loss> lossesOfControlPlane(const NodeInfo& node) const;

 private:
  using Key = std::pair<Floor::Of, WorkloadKey>;

  const Floor& find(const Key& key, const std::function<void(Floor&)>& fill) const;
  const Floor* quorumOf(const Pod& pod, const Membership& membership) const;
  const Floor& controlPlane(Floor::Of of, const NodeInfo& known) const;
  void addServices(const Pod& pod, FloorList& floors) const;
  void enrol(std::span<const Pod* const> pods, Floor& floor) const;
  void enrolSelected(const Symbol& ns, const LabelSelector& selector, Floor& floor) const;

  const Snapshot& snapshot_;
  const Workloads& workloads_;
  Time now_;
  mutable absl::node_hash_map<Key, Floor> found_;
  // The control plane's members that are up, by floor.
  mutable absl::flat_hash_set<std::pair<Floor::Of, Symbol>> up_;
};

}  // namespace ebbway
