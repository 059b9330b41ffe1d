#pragma once

#include <absl/container/flat_hash_map.h>
#include <absl/container/node_hash_map.h>

#include <string>

#include "pkg/snapshot/snapshot.h"

namespace ebbway {

// What ResourceQuotas will say to replacements, once the pods that are on their way out have gone.
// The snapshot must outlive this object.
class Quotas {
 public:
  // What the replacements so far take beyond their old pods.
  using Growth = absl::flat_hash_map<const ResourceQuota::Limit*, int64_t>;

  // With `sees_every_pod`, the pods say more than a status that may lag behind them.
  Quotas(const Snapshot& snapshot, bool sees_every_pod, Time now)
      : snapshot_(snapshot), sees_every_pod_(sees_every_pod), now_(now) {}

  struct Refusal {
    const ResourceQuota* quota;
    // A clause about the quota, and what to change.
    std::string why;
    std::string fix;
    // The status may only be behind.
    bool may_clear = false;
  };
  // Empty if the replacement would be let in once the pod has gone. Then it adds to `growth`.
  std::optional<Refusal> refusalOf(const Pod& pod, const Pod& replacement, Growth& growth) const;

  // One that has no room for all of these pods of a namespace beside those that it has, or null.
  const ResourceQuota* lackingRoomFor(std::span<const Pod* const> copies) const;

 private:
  struct Account {
    // By limit: what the pods take once every move is over, and what they take now without those
    // that are ending.
    std::vector<int64_t> counted;
    std::vector<int64_t> used;
    // Controllers that have pods still to make, and how many.
    std::vector<std::pair<const Controller*, int64_t>> owed;
  };

  const Account& accountOf(const ResourceQuota& quota) const;
  const std::vector<const Controller*>& controllersIn(const Symbol& ns) const;
  std::optional<Refusal> refusalBy(const ResourceQuota& quota, const Pod& pod,
                                   const Pod& replacement, const Growth& growth) const;

  const Snapshot& snapshot_;
  bool sees_every_pod_;
  Time now_;
  mutable absl::node_hash_map<const ResourceQuota*, Account> accounts_;
  mutable std::optional<absl::node_hash_map<Symbol, std::vector<const Controller*>>> controllers_;
};

// Why a LimitRange would refuse this replacement. Empty if none would.
std::optional<std::string> rangeRefusing(const Pod& pod, const Snapshot& snapshot);

}  // namespace ebbway
