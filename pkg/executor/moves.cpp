#include "pkg/executor/moves.h"

namespace ebbway::executor {
namespace {

MoveUnderWay afterEviction(const Replacements::UnderWay& each, const Replacements& replacements,
                           const Look& look) {
  const PendingReplacement& replacement = each.replacement;
  const bool waits = each.parked;
  // An unready member of a StatefulSet may not be made again for as long as another is down.
  const bool being_made = !each.made && !each.with_operator && replacement.expected &&
                          (!waits || !each.ended || replacement.ready > 0);
  return {.workload = replacement.workload,
          .node = each.node,
          .model = replacements.modelOf(replacement, look),
          .made = each.made,
          .being_made = being_made,
          .starting = !waits || being_made,
          .unsettled = replacement.ready > 0 &&
                       (!waits || look.rules.workloads().find(replacement.workload).serving == 0),
          .waits_for_node = waits};
}

}  // namespace

std::vector<MoveUnderWay> movesUnderWay(std::span<const Leavers> nodes,
                                        const Replacements& replacements,
                                        const absl::flat_hash_set<WorkloadKey>& busy,
                                        const Look& look) {
  std::vector<MoveUnderWay> moves;
  for (const Replacements::UnderWay& each : replacements.underWay()) {
    moves.push_back(afterEviction(each, replacements, look));
  }
  for (const Leavers& each : nodes) {
    for (const PodPtr& pod : each.pods) {
      const std::optional<Release> release = Release::of(*pod);
      const Controller* set = release ? replicaSetLeftBy(*pod, *release, look.assumed()) : nullptr;
      const WorkloadKey key = set ? replicaKeyOf(*set) : replicaKeyOf(*pod, look.assumed());
      if (pod->terminating()) {
        // Calls reach it until it stops being Ready.
        moves.push_back(
            {.workload = key, .node = each.node, .model = pod.get(), .unsettled = pod->ready});
      } else if (set != nullptr || (busy.contains(key) && look.rules.exitOf(*pod).starts_first)) {
        const Workload& workload = look.rules.workloads().find(key);
        const bool made =
            set != nullptr &&
            std::ssize(workload.pods) + std::ssize(workload.pending) >= workload.wanted();
        moves.push_back({key, each.node, pod.get(), made, !made, true, true});
      }
    }
  }
  return moves;
}

}  // namespace ebbway::executor
