#pragma once

#include <absl/container/flat_hash_map.h>

#include <deque>
#include <memory>
#include <mutex>
#include <vector>

#include "pkg/drain/cluster_rules.h"
#include "pkg/drain/drain_watch.h"

namespace ebbway {

// The newest Snapshot of a cluster, with each bound pod's pin kept current and the placements that
// we have steered but not yet seen. Thread-safe; no call holds the lock for long.
class Store {
 public:
  // How long a steered placement counts without word from the cluster.
  static constexpr Duration kAssumeFor = std::chrono::seconds{10};

  // A third of the memory of a hash set that is growing.
  using Keys = std::deque<ObjectKey>;

  Store(const DrainOptions& options, Clock clock);

  Snapshot current() const;
  DrainsUnderWay drains() const;
  std::shared_ptr<const UpgradeSigns> upgradeSigns(Time now) const;

  void put(std::shared_ptr<Object> object);
  // Calls get their turns in between.
  void putAll(std::vector<std::shared_ptr<Object>> objects);
  void erase(Kind kind, const ObjectKey& key);
  // Whether this very version of the object is held.
  bool holds(Kind kind, const ObjectKey& key, std::string_view uid, uint64_t version) const;
  // Makes the kind equal to a list: `changed` is put, and whatever is not `listed` goes.
  void replace(Kind kind, std::vector<std::shared_ptr<Object>> changed, Keys listed);
  void setKnown(Kind kind, bool known);

  // Counts the pod as being on the node, unless it is known to be bound.
  void assume(const Pod& pod, const Symbol& node_name);
  void forgetAssumption(const ObjectKey& key);
  void expireAssumptions();

  void setDrainOptions(const DrainOptions& options);
  // Whether a budget, a controller or the options have changed since the last refreshPins.
  bool pinsMayBeStale() const;
  // Looks at every pod, without holding up other callers.
  void refreshPins();

 private:
  struct Assumption {
    Symbol uid;
    Time expires_at;
    // What the cluster last said of the pod, if anything.
    ObjectPtr observed;
  };

  void putLocked(std::shared_ptr<Object> object, Time now);
  void eraseLocked(Kind kind, const ObjectKey& key, Time now);
  void restore(const ObjectKey& key, ObjectPtr observed);
  template <typename Range, typename Apply>
  void inBatches(Range& range, const Apply& apply);

  const Clock clock_;
  mutable std::mutex mutex_;
  Snapshot snapshot_;
  std::shared_ptr<const ClusterRules> rules_;
  absl::flat_hash_map<ObjectKey, Assumption> assumptions_;
  DrainWatch drain_watch_;
  bool pins_may_be_stale_ = false;
};

}  // namespace ebbway
