#include "pkg/workloads/stateful_sets.h"

#include <absl/strings/numbers.h>

#include "pkg/workloads/serving.h"

namespace ebbway {

std::optional<int64_t> ordinalOf(const Pod& pod) {
  const std::string_view name = pod.key.name.view();
  int64_t ordinal = 0;
  return absl::SimpleAtoi(name.substr(name.rfind('-') + 1), &ordinal) ? std::optional{ordinal}
                                                                      : std::nullopt;
}

std::vector<ObjectKey> membersHoldingUp(const Pod& pod, const Snapshot& snapshot, Time now) {
  const Controller* set = snapshot.controllerOf(pod);
  if (!set || !set->in_order) {
    return {};
  }
  std::vector<ObjectKey> holding;
  for (int64_t ordinal = set->first_ordinal, own = ordinalOf(pod).value_or(0); ordinal < own;
       ++ordinal) {
    ObjectKey key{pod.key.ns, fmt::format("{}-{}", set->key.name, ordinal)};
    if (const Pod* earlier = snapshot.find<Pod>(key);
        !earlier || !isAvailable(*earlier, snapshot, now)) {
      holding.push_back(std::move(key));
    }
  }
  return holding;
}

}  // namespace ebbway
