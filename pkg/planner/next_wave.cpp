#include "pkg/planner/next_wave.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>
#include <ranges>

namespace ebbway::planner {
namespace {

constexpr size_t kMostAttempts = 8;
constexpr size_t kLargeWave = 100;

using NodeIds = std::vector<NodeId>;

std::vector<const Workload*> gangsOn(std::span<const NodeId> nodes, const Simulation& simulation,
                                     const PodRules& rules) {
  std::vector<const Workload*> gangs;
  for (const NodeId id : nodes) {
    for (const PodPtr& pod : simulation.node(id).pods()) {
      const Workload* gang = rules.exitOf(*pod).membership.gang;
      if (restartsGang(*pod, rules) && !std::ranges::contains(gangs, gang)) {
        gangs.push_back(gang);
      }
    }
  }
  return gangs;
}

// The sets of nodes that gangs link, directly or through other nodes.
std::vector<NodeIds> linkedByGangs(std::span<const NodeId> nodes, const Simulation& simulation,
                                   const PodRules& rules) {
  absl::flat_hash_map<const Workload*, NodeIds> members;
  for (const NodeId id : nodes) {
    for (const Workload* gang : gangsOn({&id, 1}, simulation, rules)) {
      members[gang].push_back(id);
    }
  }
  std::vector<NodeIds> sets;
  absl::flat_hash_set<NodeId> seen;
  for (const NodeId start : nodes) {
    if (gangsOn({&start, 1}, simulation, rules).empty() || !seen.insert(start).second) {
      continue;
    }
    NodeIds& set = sets.emplace_back(NodeIds{start});
    for (size_t next = 0; next < set.size(); ++next) {
      for (const Workload* gang : gangsOn({&set[next], 1}, simulation, rules)) {
        std::ranges::copy_if(std::exchange(members[gang], {}), std::back_inserter(set),
                             [&](NodeId id) { return seen.insert(id).second; });
      }
    }
  }
  return sets;
}

NodeIds without(std::span<const NodeId> nodes, std::span<const NodeId> removed) {
  const absl::flat_hash_set<NodeId> gone{removed.begin(), removed.end()};
  return {std::from_range,
          nodes | std::views::filter([&](NodeId id) { return !gone.contains(id); })};
}

// As many whole sets as can go together, or failing that, part of one.
Selection selectWholeSets(Simulation& simulation, const PodRules& rules, std::vector<NodeIds> sets,
                          const SelectionLimits& limits) {
  const auto select = [&](std::span<const NodeIds> some) {
    return selectMost(simulation, rules, NodeIds{std::from_range, some | std::views::join}, limits);
  };
  Selection most = select(sets);
  const auto split = std::ranges::stable_partition(
      sets, [&](const NodeIds& set) { return without(set, most.nodes).empty(); });
  if (split.empty()) {
    return most;
  }
  if (split.begin() != sets.begin()) {
    return select({sets.begin(), split.begin()});
  }
  Selection part;
  for (const NodeIds& set : sets | std::views::take(kMostAttempts)) {
    Selection alone = select({&set, 1});
    if (alone.nodes.size() == set.size()) {
      return alone;
    }
    if (part.nodes.empty()) {
      part = std::move(alone);
    }
  }
  return part.nodes.empty() ? std::move(most) : std::move(part);
}

// The nodes to hold back, so that one replica stays up of each service that is made of gangs.
NodeIds lastReplicasOn(std::span<const NodeId> nodes, const Simulation& simulation,
                       const PodRules& rules) {
  const std::vector<const Workload*> restarted = gangsOn(nodes, simulation, rules);
  absl::flat_hash_map<const std::vector<const Workload*>*, size_t> down;
  absl::flat_hash_set<const Workload*> spared;
  for (const Workload* gang : restarted) {
    if (gang->replicas && gang->replicas->size() > 1 &&
        ++down[gang->replicas] == gang->replicas->size()) {
      spared.insert(gang);
    }
  }
  return {std::from_range, nodes | std::views::filter([&](NodeId id) {
                             return std::ranges::any_of(
                                 gangsOn({&id, 1}, simulation, rules),
                                 [&](const Workload* gang) { return spared.contains(gang); });
                           })};
}

Selection selectKeepingGangs(Simulation& simulation, const PodRules& rules,
                             const NodeIds& candidates, const WaveRules& how) {
  Selection all = selectMost(simulation, rules, candidates, how.limits);
  if (!how.has_gangs || all.nodes.size() == candidates.size()) {
    return all;
  }
  const std::vector<NodeIds> sets = linkedByGangs(candidates, simulation, rules);
  if (sets.empty()) {
    return all;
  }
  const NodeIds plain = without(candidates, NodeIds{std::from_range, sets | std::views::join});
  for (const bool gangs : {how.gang_turn == GangTurn::First, how.gang_turn == GangTurn::Last}) {
    Selection wave = gangs ? selectWholeSets(simulation, rules, sets, how.limits)
                           : selectMost(simulation, rules, plain, how.limits);
    if (!wave.nodes.empty()) {
      return wave;
    }
  }
  return all;
}

// A large wave mostly works as the scheduler would place it, and then needs no other proof.
std::optional<NextWave> drainUnproved(Simulation& simulation, const PodRules& rules,
                                      const Whereabouts& whereabouts,
                                      std::span<const NodeId> candidates,
                                      const SelectionLimits& limits) {
  const NodeIds nodes = firstFullWave(simulation, rules, candidates, limits);
  Simulation::Trial trial{simulation};
  for (const NodeId id : nodes) {
    simulation.close(id);
  }
  std::optional<Evacuation> evacuation = evacuateAsScheduled(simulation, rules, nodes);
  if (nodes.empty() || !evacuation || !whereabouts.gatherers(*evacuation).empty()) {
    return std::nullopt;
  }
  trial.keep();
  return NextWave{{nodes, *std::move(evacuation)}};
}

}  // namespace

NextWave drainNextWave(Simulation& simulation, const PodRules& rules,
                       const Whereabouts& whereabouts, std::span<const NodeId> candidates,
                       const WaveRules& how) {
  std::optional<NextWave> best;
  if (how.as_scheduled && !how.has_gangs && how.limits.most_nodes >= kLargeWave) {
    best = drainUnproved(simulation, rules, whereabouts, candidates, how.limits);
    if (best) {
      return *std::move(best);
    }
  }
  NodeIds untried{candidates.begin(), candidates.end()};
  NodeIds pool = untried;
  for (size_t attempt = 0; attempt < kMostAttempts && !pool.empty(); ++attempt) {
    NextWave wave{selectKeepingGangs(simulation, rules, pool, how)};
    const NodeIds nodes = wave.selection.nodes;
    if (nodes.empty()) {
      break;
    }
    if (const NodeIds held = how.has_gangs ? lastReplicasOn(nodes, simulation, rules) : NodeIds{};
        !held.empty() && held.size() < nodes.size()) {
      pool = without(nodes, held);
      continue;
    }
    if (how.has_gangs) {
      wave.restarted_gangs = gangsOn(nodes, simulation, rules);
    }
    Simulation::Trial trial{simulation};
    wave.selection.carryOut(simulation, rules, how.as_scheduled);
    const NodeIds gatherers = whereabouts.gatherers(wave.selection.evacuation);
    if (gatherers.empty()) {
      trial.keep();
      return wave;
    }
    wave.gatherings = gatherers.size();
    if (!best || wave.gatherings < best->gatherings) {
      best = std::move(wave);
    }
    // Without the culprits, the wave leaves nodes that are done, and that their pods can go to.
    if (gatherers.size() < nodes.size()) {
      pool = without(nodes, gatherers);
    } else if (nodes.size() > 1) {
      pool.assign(nodes.begin(), nodes.begin() + std::ssize(nodes) / 2);
    } else {
      pool = untried = without(untried, nodes);
    }
  }
  if (!best) {
    return {};
  }
  best->selection.carryOut(simulation, rules, false);
  return *std::move(best);
}

}  // namespace ebbway::planner
