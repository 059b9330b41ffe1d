#include "pkg/drain/release.h"

#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>

#include <algorithm>
#include <map>

#include "pkg/api/well_known.h"
#include "pkg/workloads/serving.h"

namespace ebbway {
Release Release::planFor(const Pod& pod, const Snapshot& snapshot, Time until, bool by_webhook) {
  const Controller& set = *snapshot.controllerOf(pod);
  return {
      set.key.name,
      set.uid,
      pod.labels.get(keys::kTemplateHash),
      std::max<int64_t>(1, replicasUnder(replicaKeyOf(set), snapshot).serving),
      std::chrono::ceil<std::chrono::seconds>(until) + std::chrono::seconds{set.min_ready_seconds},
      by_webhook};
}

std::optional<Release> Release::of(const Pod& pod) {
  const Symbol* text = pod.annotations.find(keys::kReleased);
  if (!text) {
    return std::nullopt;
  }
  std::map<std::string_view, std::string_view> fields =
      absl::StrSplit(text->view(), absl::ByAnyChar(",="));
  const std::optional<Time> until = parseTime(fields["until"]);
  int64_t ready = 0;
  if (fields["format"] != "1" || !until || !absl::SimpleAtoi(fields["ready"], &ready)) {
    return std::nullopt;
  }
  return Release{fields["replicaSet"],     fields["uid"], fields["hash"], ready, *until,
                 fields["by"] == "webhook"};
}

std::string Release::str() const {
  return fmt::format("format=1,replicaSet={},uid={},hash={},ready={},until={},by={}", replica_set,
                     replica_set_uid, template_hash, ready, formatTime(until),
                     by_webhook ? "webhook" : "drain");
}

const Controller* replicaSetLeftBy(const Pod& pod, const Release& release,
                                   const Snapshot& snapshot) {
  const auto* set = static_cast<const Controller*>(
      snapshot.find(Kind::ReplicaSet, {pod.key.ns, release.replica_set}));
  return set && set->uid == release.replica_set_uid ? set : nullptr;
}

MoveState stateOfMove(const Pod& pod, const Release& release, const Snapshot& snapshot, Time now) {
  using enum MoveState::Next;
  const Controller* set = replicaSetLeftBy(pod, release, snapshot);
  if (!set) {
    // Once its owner is that ReplicaSet again, the garbage collector takes it.
    return {snapshot.knows(Kind::ReplicaSet) ? Undo : Wait};
  }
  // With no pods wanted a budget may refuse the eviction, but the ReplicaSet needs no leave.
  const Replicas replicas = replicasUnder(replicaKeyOf(*set), snapshot);
  if (pod.controller || replicas.wanted() == 0) {
    return {Undo, set};
  }
  return {replicas.available(now) >= std::min(release.ready, replicas.wanted()) ? Evict : Wait, set,
          std::ssize(replicas.pods) >= replicas.wanted()};
}

bool hasReleasedPod(const Controller& replica_set, const Snapshot& snapshot, Time since) {
  const std::vector<const Controller*> revisions = snapshot.revisionsBeside(replica_set);
  bool found = false;
  snapshot.released().forEach([&](const ObjectKey& /*key*/, const PodPtr& pod) {
    const std::optional<Release> release = pod->terminating() ? std::nullopt : Release::of(*pod);
    found = found || (release && release->until >= since &&
                      std::ranges::contains(revisions, release->replica_set_uid, &Controller::uid));
  });
  return found;
}

}  // namespace ebbway
