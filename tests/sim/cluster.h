#pragma once

#include "pkg/snapshot/snapshot.h"
#include "tests/sim/scenario.h"
#include "tests/sim/timeline.h"

namespace ebbway::sim {

inline const Symbol kNamespace{"default"};
inline const Symbol kAppLabel{"app"};
inline const Symbol kServiceLabel{"service"};
inline const Symbol kRoleLabel{"cnpg.io/instanceRole"};
// The PriorityClass of the pods that a quota counts.
inline const Symbol kCountedClass{"team"};

// A node, with what the API server's object does not show.
struct Machine {
  NodePtr node;
  // Who owns its cordon, as server-side apply keeps track.
  bool cordoned_by_us = false;
  bool cordoned_by_others = false;
  bool powered = true;
  std::optional<Duration> upgrade_time;
  Time powered_off_at;
  int boots = 0;
  // Its command has done its work, which a second run would find.
  bool upgraded = false;
  // From the start of its command until the drain says that it is back.
  bool under_command = false;
  // Since when it has been out of the load balancers.
  std::optional<Time> unbalanced_since;
  // Until when ebbway holds its Lease.
  Time leased_until;
};

// The objects as the API server has them.
class Cluster {
 public:
  // `before` is null for a new object, and `after` for one that is deleted.
  using Listener = std::function<void(const ObjectPtr& before, const ObjectPtr& after)>;

  explicit Cluster(Timeline& timeline) : timeline_(timeline) {}

  void listen(Listener listener) { listeners_.push_back(std::move(listener)); }
  Snapshot list() const;

  // By name.
  std::map<Symbol, Machine>& machines() { return machines_; }
  const std::map<Symbol, PodPtr>& pods() const { return pods_; }
  // Null if that very one has gone.
  Machine* machineOf(const Node& node);
  Machine* machineNamed(const Symbol& name);
  PodPtr current(const Pod& pod) const;
  std::vector<PodPtr> podsOf(const Symbol& app) const { return podsUnder(app, by_app_); }
  std::vector<PodPtr> podsOn(const Symbol& node) const { return podsUnder(node, by_node_); }
  template <typename T>
  const T* find(Kind kind, const Symbol& name) const {
    const auto found = others_.find({kind, name});
    return found == others_.end() ? nullptr : static_cast<const T*>(found->second.get());
  }

  ObjectPtr get(Kind kind, const Symbol& name) const {
    const auto found = others_.find({kind, name});
    return found == others_.end() ? nullptr : found->second;
  }

  // It gets a UID if it has none, and a new version.
  void put(std::shared_ptr<Object> object);
  void erase(const ObjectPtr& object);
  template <typename T, typename Change>
  void edit(const T& object, const Change& change) {
    auto edited = std::make_shared<T>(object);
    change(*edited);
    put(std::move(edited));
  }

  void addNode(const NodeSpec& spec);
  // Also makes the node's cordon what its owners say.
  void editNode(Machine& machine, const std::function<void(Node&)>& change = {});
  // A pod that has no node goes at once.
  void beginToEnd(const PodPtr& pod);

 private:
  using Index = std::map<Symbol, std::map<Symbol, PodPtr>>;

  static std::vector<PodPtr> podsUnder(const Symbol& key, const Index& index);
  void reindex(const PodPtr& before, const PodPtr& after);

  Timeline& timeline_;
  std::map<Symbol, Machine> machines_;
  std::map<Symbol, PodPtr> pods_;
  Index by_app_;
  Index by_node_;
  std::map<std::pair<Kind, Symbol>, ObjectPtr> others_;
  std::vector<Listener> listeners_;
  uint64_t version_ = 0;
};

inline Symbol appOf(const Pod& pod) { return *pod.labels.find(kAppLabel); }

// What one client sees: each kind in order, and each behind by its own delays.
class Watch {
 public:
  Watch(Timeline& timeline, Cluster& cluster, Duration lag);

  const Snapshot& snapshot() const { return snapshot_; }
  // Starts again from the cluster as it is.
  void relist(Duration skew, std::function<void()> on_change);

 private:
  ObjectPtr stamped(const ObjectPtr& object) const;

  Timeline& timeline_;
  Cluster& cluster_;
  Snapshot snapshot_;
  std::function<void()> on_change_;
  int lists_ = 0;
  Duration skew_{0};
  std::array<Time, kKindCount> delivered_at_{};
};

}  // namespace ebbway::sim
