#include "pkg/planner/evacuation.h"

#include <algorithm>
#include <numeric>

namespace ebbway::planner {
namespace {

// Orders that are tried whatever the effort, and at most.
constexpr size_t kLeastRetries = 2;
constexpr size_t kMostRetries = 9;
constexpr size_t kMostToBacktrack = 64;

double hardness(const Pod& pod, const Simulation& simulation) {
  const PodSpec& spec = *pod.spec;
  const PlacementRules& rules = pod.rules();
  const bool picky = rules.restrictsNodes() || !rules.affinity.empty() ||
                     !rules.anti_affinity.empty() || !rules.hard_spread.empty() ||
                     !spec.host_ports.empty() || !spec.requests.others.empty() ||
                     std::ranges::any_of(spec.volumes, &Volume::usesClaim);
  return (picky ? 1 : 0) + simulation.sizeOf(spec.requests.cpu, spec.requests.memory);
}

void queueBehindBudgets(std::vector<Mover>& movers, const PodRules& rules) {
  absl::flat_hash_map<const PodDisruptionBudget*, int64_t> drawn;
  for (Mover& mover : movers) {
    mover.queue = rules.budgetDrawnBy(*mover.pod);
    if (mover.queue) {
      ++drawn[mover.queue];
    }
  }
  for (Mover& mover : movers) {
    if (mover.queue != nullptr &&
        drawn[mover.queue] <= std::max<int64_t>(1, mover.queue->disruptions_allowed)) {
      mover.queue = nullptr;
    }
    mover.evicted_late = mover.queue != nullptr;
  }
}

bool mightFit(const Simulation& simulation, std::span<const Mover> movers, const Order& order) {
  Capacity wanted;
  for (const size_t mover : order) {
    wanted += Capacity::takenBy(*movers[mover].pod);
  }
  return Capacity::freeIn(simulation).covers(wanted);
}

void moveToFront(Order& order, Order first) {
  std::ranges::sort(first);
  std::ranges::stable_partition(
      order, [&](size_t mover) { return std::ranges::binary_search(first, mover); });
}

// Looks for better than `best`, which strands some. Leaves the simulation as it is.
Placement retry(Simulation& simulation, std::span<const Mover> movers, Order order, Placement best,
                Work effort) {
  const Work limit = simulation.work() + effort;
  Placer placer{simulation, movers};

  // No order helps a pod that fits nowhere even when it goes first.
  Order hopeless;
  for (const size_t mover : best.stranded) {
    if (!movers[mover].dependsOnOthers() && !placer.fitsAnywhere(mover)) {
      hopeless.push_back(mover);
    }
  }
  std::ranges::sort(hopeless);
  std::erase_if(order, [&](size_t mover) { return std::ranges::binary_search(hopeless, mover); });
  const auto solved = [&] { return best.stranded.size() == hopeless.size(); };
  const auto offer = [&](Placement placement) {
    placement.stranded.append_range(hopeless);
    if (placement.stranded.size() < best.stranded.size()) {
      best = std::move(placement);
    }
  };
  if (solved() || !mightFit(simulation, movers, order)) {
    return best;
  }

  constexpr std::array kChoices{Choice::Fullest, Choice::Emptiest, Choice::Any};
  for (size_t round = 0;
       round < kMostRetries && !solved() && (round < kLeastRetries || simulation.work() < limit);
       ++round) {
    const Simulation::Trial trial{simulation};
    Placement placement = placer.placeInOrder(order, kChoices[round % kChoices.size()]);
    moveToFront(order, placement.stranded);
    offer(std::move(placement));
  }
  if (!solved() && order.size() <= kMostToBacktrack) {
    const Simulation::Trial trial{simulation};
    std::ranges::sort(order);
    if (auto found = placer.backtrack(order, limit)) {
      offer(*std::move(found));
    }
  }
  return best;
}

}  // namespace

Capacity Capacity::takenBy(const Pod& pod) {
  const Resources& requests = pod.spec->requests;
  return {static_cast<double>(requests.cpu), static_cast<double>(requests.memory), 1};
}

Capacity Capacity::freeOn(const Simulation& simulation, NodeId id) {
  const Simulation::Room& room = simulation.room(id);
  if (!room.open) {
    return {};
  }
  const NodeInfo& info = simulation.node(id);
  return {static_cast<double>(room.cpu), static_cast<double>(room.memory),
          std::max(0.0, static_cast<double>(info.node().max_pods - std::ssize(info.pods())))};
}

Capacity Capacity::freeIn(const Simulation& simulation) {
  Capacity total;
  for (NodeId id = 0; id < simulation.nodeCount(); ++id) {
    total += freeOn(simulation, id);
  }
  return total;
}

Capacity& Capacity::operator+=(const Capacity& other) {
  cpu += other.cpu;
  memory += other.memory;
  pods += other.pods;
  return *this;
}

Capacity& Capacity::operator-=(const Capacity& other) {
  return *this += {-other.cpu, -other.memory, -other.pods};
}

std::vector<Mover> startEvicting(Simulation& simulation, const PodRules& rules,
                                 std::span<const NodeId> nodes, Departure departure) {
  struct Leaver {
    double hardness;
    PodPtr pod;
    NodeId from;
  };
  std::vector<Leaver> leavers;
  for (const NodeId id : nodes) {
    for (const PodPtr& pod : simulation.node(id).pods()) {
      leavers.push_back({hardness(*pod, simulation), pod, id});
    }
  }
  std::ranges::sort(leavers, [](const Leaver& left, const Leaver& right) {
    return left.hardness != right.hardness ? left.hardness > right.hardness
                                           : left.pod->key < right.pod->key;
  });

  std::vector<Mover> movers;
  movers.reserve(leavers.size());
  for (const Leaver& leaver : leavers) {
    const Fate fate = rules.fateOf(*leaver.pod);
    if (fate == Fate::Goes) {
      simulation.evict(leaver.pod, leaver.from);
    } else if (fate == Fate::Moves) {
      movers.push_back({leaver.pod, leaver.from, rules.replacementOf(*leaver.pod), nullptr,
                        departure == Departure::OneByOne,
                        rules.blockerOnceReplaced(*leaver.pod).has_value()});
    }
  }
  if (departure == Departure::AsBudgetsAllow && rules.ruleSet() == RuleSet::Eviction) {
    queueBehindBudgets(movers, rules);
  }
  for (const Mover& mover : movers) {
    if (!mover.evicted_late) {
      simulation.evict(mover.pod, mover.from);
    }
  }
  return movers;
}

Evacuation evacuate(Simulation& simulation, const PodRules& rules, std::span<const NodeId> nodes,
                    const Search& search) {
  Evacuation result{startEvicting(simulation, rules, nodes, Departure::AsBudgetsAllow)};
  Order order(result.movers.size());
  std::ranges::iota(order, 0);
  Placer placer{simulation, result.movers};
  {
    Simulation::Trial trial{simulation};
    result.placement = placer.placeInOrder(order, search.choice);
    if (result.complete()) {
      trial.keep();
      return result;
    }
  }
  result.placement = retry(simulation, result.movers, std::move(order), std::move(result.placement),
                           search.effort);
  for (const Placement::Step& step : result.placement.steps) {
    placer.apply(step);
  }
  return result;
}

void repeat(Simulation& simulation, const PodRules& rules, std::span<const NodeId> nodes,
            const Evacuation& evacuation) {
  startEvicting(simulation, rules, nodes, Departure::AllAtOnce);
  for (const Placement::Step& step : evacuation.placement.steps) {
    simulation.place(evacuation.movers[step.mover].replacement, step.to);
  }
}

}  // namespace ebbway::planner
