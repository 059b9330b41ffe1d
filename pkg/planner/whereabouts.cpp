#include "pkg/planner/whereabouts.h"

#include <algorithm>

#include "pkg/planner/advice.h"

namespace ebbway::planner {

void Whereabouts::addTrips(const Evacuation& evacuation, Trips& trips) {
  for (const Placement::Step& step : evacuation.placement.steps) {
    const Mover& mover = evacuation.movers[step.mover];
    const Workload* workload = mover.exit.membership.workload;
    if (workload && workload->is_service && workload->pods.size() > 1) {
      trips[mover.pod->key] = {mover.from, step.to, workload};
    }
  }
}

void Whereabouts::note(const Evacuation& evacuation) { addTrips(evacuation, trips_); }

const Node& Whereabouts::nodeOf(const Pod& pod) const {
  const auto trip = trips_.find(pod.key);
  return simulation_.node(trip == trips_.end() ? simulation_.idOf(pod.node_name) : trip->second.to)
      .node();
}

std::vector<NodeId> Whereabouts::gatherers(const Evacuation& evacuation) const {
  Trips next;
  addTrips(evacuation, next);
  std::vector<NodeId> nodes;
  for (const Placement::Step& step : evacuation.placement.steps) {
    const Mover& mover = evacuation.movers[step.mover];
    const Membership& membership = mover.exit.membership;
    if (!simulation_.room(step.to).last_resort || !membership.serves ||
        !next.contains(mover.pod->key) || membership.workload->serving < 2 ||
        leaveInTurn(mover.exit, membership.workload->serving)) {
      continue;
    }
    const auto serves_elsewhere = [&](const Pod* pod) {
      const auto trip = next.find(pod->key);
      const bool there = trip == next.end()
                             ? nodeOf(*pod).name() == simulation_.node(step.to).name()
                             : trip->second.to == step.to;
      return !there && rules_.exitOf(*pod).membership.serves;
    };
    if (std::ranges::none_of(membership.workload->pods, serves_elsewhere) &&
        !std::ranges::contains(nodes, mover.from)) {
      nodes.push_back(mover.from);
    }
  }
  return nodes;
}

std::vector<Finding> Whereabouts::lostSpread() const {
  // The first pod by name speaks for its workload.
  absl::flat_hash_map<const Workload*, ObjectKey> moved;
  for (const auto& [key, trip] : trips_) {
    ObjectKey& first = moved.try_emplace(trip.workload, key).first->second;
    first = std::min(first, key);
  }
  const auto origin = [&](const Pod* pod) -> const Node& {
    return rules_.snapshot().node(pod->node_name)->node();
  };
  const auto destination = [&](const Pod* pod) -> const Node& { return nodeOf(*pod); };

  std::vector<Finding> findings;
  for (const auto& [workload, key] : moved) {
    const std::vector<const Pod*>& pods = workload->pods;
    const auto collapses = [&](const auto& domain_of) {
      const auto in_one = [&](const auto& node_of) {
        const Symbol& first = domain_of(node_of(pods.front()));
        return std::ranges::all_of(
            pods, [&](const Pod* pod) { return domain_of(node_of(pod)) == first; });
      };
      return in_one(destination) && !in_one(origin);
    };
    const Node& last = destination(pods.front());
    std::string place;
    if (collapses(std::mem_fn(&Node::name))) {
      place = fmt::format("on node {}", last.name());
    } else if (!last.zone.empty() && collapses(std::mem_fn(&Node::zone))) {
      place = fmt::format("in zone {}", last.zone);
    } else {
      continue;
    }
    const Pod& pod = *rules_.snapshot().find<Pod>(key);
    findings.push_back({trips_.at(key).from,
                        {key, WarningReason::SpreadLost,
                         fmt::format("all {} pods of {} end {}", pods.size(),
                                     workloadOf(pod, rules_.snapshot()), place)}});
  }
  std::ranges::sort(findings, {}, [](const Finding& finding) { return finding.warning.pod; });
  return findings;
}

}  // namespace ebbway::planner
