#pragma once

#include <absl/container/flat_hash_map.h>

#include <mutex>
#include <utility>

#include "pkg/api/pod.h"

namespace ebbway {

// What filter last told each recent pod. It holds only hashes, in bounded memory. Thread-safe.
class FilterHistory {
 public:
  bool wasAsked(const Pod& pod) const {
    const std::scoped_lock lock{mutex_};
    return recent_.contains(idOf(pod)) || older_.contains(idOf(pod));
  }

  // `narrowed`: our answer may have hidden a node that has room.
  void record(const Pod& pod, bool narrowed) {
    const std::scoped_lock lock{mutex_};
    if (recent_.size() >= kGeneration) {
      older_ = std::exchange(recent_, {});
    }
    recent_[idOf(pod)] = narrowed;
  }

  // True once for each narrowed answer.
  bool takeNarrowed(const Pod& pod) {
    const std::scoped_lock lock{mutex_};
    const auto entry = recent_.find(idOf(pod));
    return entry != recent_.end() && std::exchange(entry->second, false);
  }

 private:
  static constexpr size_t kGeneration = 100'000;

  static size_t idOf(const Pod& pod) { return combineHashes(pod.key.hash(), pod.uid.hash()); }

  mutable std::mutex mutex_;
  absl::flat_hash_map<size_t, bool> recent_;
  absl::flat_hash_map<size_t, bool> older_;
};

}  // namespace ebbway
