#include "pkg/executor/put_off.h"

#include <algorithm>
#include <ranges>

namespace ebbway::executor {

bool blocksOnlyItsNode(WaitReason reason) {
  using enum WaitReason;
  return std::ranges::contains(
      std::array{Blocked, BlockedForNow, Budget, Harm, LastReadyPod, EarlierMember, MemberDown,
                 NoRoom, NoRoomYet, EvictionRefused, Operator, Volume, NodeLease, MustStayUp},
      reason);
}

void PutOff::add(const Symbol& node, const Wait& cause, size_t nodes_done) {
  entries_[node] = {cause, nodes_done};
}

bool PutOff::reconsider(const Snapshot& snapshot, size_t nodes_done) {
  if (entries_.empty() || std::exchange(reconsidered_, true)) {
    return false;
  }
  return std::erase_if(entries_, [&](const auto& entry) {
           const Wait& cause = entry.second.cause;
           const Pod* pod = snapshot.find<Pod>(cause.pod);
           if (!cause.pod.name.empty() && (pod == nullptr || pod->node_name != cause.node)) {
             return true;
           }
           // A pod that asks not to move would only be waited for again.
           return nodes_done > entry.second.nodes_done && cause.reason != WaitReason::Harm;
         }) > 0;
}

std::vector<std::string> PutOff::names() const {
  return {std::from_range, entries_ | std::views::keys | std::views::transform(&Symbol::str)};
}

}  // namespace ebbway::executor
