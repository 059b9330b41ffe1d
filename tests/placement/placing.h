#pragma once

#include <algorithm>
#include <map>
#include <string>
#include <vector>

#include "pkg/scheduler/scheduler.h"
#include "tests/fixtures/cluster.h"

namespace ebbway {

using Names = std::vector<std::string>;

// The names of all nodes, best first. Those that tie share an entry, such as "a=b".
inline Names ranking(const Snapshot& snapshot, const std::string& pod,
                     const ScoringPolicy& policy = ScoringPolicy::defaults()) {
  Random random{1};
  const std::vector<const NodeInfo*> nodes = snapshot.nodes();
  const std::vector<Rank> ranks =
      rankNodes({snapshot, incoming(pod, snapshot), nodes, random}, policy);
  std::map<Rank, std::string, std::greater<>> levels;
  for (size_t i = 0; i < nodes.size(); ++i) {
    std::string& level = levels[ranks[i]];
    level += (level.empty() ? "" : "=") + nodes[i]->name().str();
  }
  Names names;
  for (const auto& [rank, level] : levels) {
    names.push_back(level);
  }
  return names;
}

inline ScoringPolicy only(Priority priority) { return {{}, {{"", 1, std::move(priority)}}}; }

// Schedules the pod with the defaults and binds it.
inline NodePtr placeIn(Snapshot& snapshot, const std::string& text, Random& random) {
  const Pod pod = incoming(text, snapshot);
  const Symbol name = Scheduler{}.schedule(snapshot, pod, snapshot.nodes(), random).value()->name();
  mustSucceed(snapshot.addPod(pod, name));
  return snapshot.node(name)->nodePtr();
}

// Neither is spread as a replica.
inline PodBuilder jobPod(std::string_view name) { return PodBuilder{name}.ownedBy("Job", "job"); }
inline PodBuilder pinnedPod(std::string_view name) { return jobPod(name).safeToEvict(false); }

}  // namespace ebbway
