#pragma once

#include <absl/container/inlined_vector.h>
#include <absl/container/node_hash_map.h>

#include "pkg/predicates/pod_fit.h"

namespace ebbway::planner {

// A snapshot that hears of a pod's moves only when a rule is about to count that pod, and then only
// of the last. Its indexes cost far more to edit than a move does to note.
class LazySnapshot {
 public:
  explicit LazySnapshot(Snapshot snapshot) : snapshot_(std::move(snapshot)) {}

  void expectMoves(size_t pods) { changes_.reserve(pods); }
  // Its pods lag. Its other objects may be edited.
  Snapshot& lagging() { return snapshot_; }
  // A pod and its replacements have the same key, labels and controller.
  void note(const PodPtr& pod, bool present);
  // Returns how many pods it had to index.
  int64_t catchUp(const Pod& pod, const Reach& reach);
  // Indexes every move and frees the notes, which is cheap once the moves have been taken back.
  void settle();

 private:
  struct Change;
  // The changes that may be due, each with the place that this list has among its own.
  using Changes = std::vector<std::pair<Change*, size_t>>;

  struct Change {
    PodPtr pod;
    // What the snapshot has under its key.
    const Pod* indexed = nullptr;
    bool present = false;
    bool due = false;
    // The lists that it belongs in, and whether it is in each now.
    absl::InlinedVector<std::pair<Changes*, bool>, 4> lists;
  };

  void index(Changes& changes);
  void indexSelected(const LabelSelector& selector);

  Snapshot snapshot_;
  absl::node_hash_map<ObjectKey, Change> changes_;
  // By the hash of each label, and of the controller's name.
  absl::node_hash_map<size_t, Changes> topics_;
  // Pods with anti-affinity: by the hash of a label that a pod needs to be repelled, and the rest.
  absl::node_hash_map<size_t, Changes> repellers_of_;
  Changes repellers_;
  Changes all_;
  int64_t indexed_ = 0;
};

}  // namespace ebbway::planner
