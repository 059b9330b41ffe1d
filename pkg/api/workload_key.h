#pragma once

#include "pkg/api/pod.h"
#include "pkg/api/workloads.h"

namespace ebbway {

// Names pods that belong together. It means the same in every snapshot.
struct WorkloadKey {
  Symbol ns;
  // An owner's kind, or the name of a row in the tables of operators and gangs.
  Symbol kind;
  // The owner's name, or the values of the row's labels, each followed by a slash.
  Symbol name;

  bool isFromTable() const { return name.view().ends_with('/'); }
  // Such as "Deployment shop/web".
  std::string str() const { return fmt::format("{} {}/{}", kind, ns, name); }
  size_t hash() const { return combineHashes(kind.hash(), combineHashes(ns.hash(), name.hash())); }
  bool operator==(const WorkloadKey&) const = default;
  auto operator<=>(const WorkloadKey&) const = default;

  template <typename State>
  friend State AbslHashValue(State state, const WorkloadKey& key) {
    return State::combine(std::move(state), key.ns, key.kind, key.name);
  }
};

// Its controller or, if it has none, the pod itself.
WorkloadKey controllerKeyOf(const Pod& pod);
WorkloadKey keyOf(const Controller& controller);
// The Deployment or CronJob above it.
inline WorkloadKey ownerKeyOf(const Controller& controller) {
  return {controller.key.ns, controller.owner_kind, controller.owner_name};
}

// A Deployment names its ReplicaSets after itself and a hash, which tells of it where they were not
// read. Empty if no Deployment could have made this one.
std::optional<WorkloadKey> deploymentNamedIn(const WorkloadKey& replica_set);

}  // namespace ebbway
