#include "pkg/planner/placer.h"

#include <algorithm>
#include <ranges>

#include "pkg/api/well_known.h"

namespace ebbway::planner {
namespace {

// How many fitting nodes a choice compares.
constexpr size_t kSample = 32;
// So many pods in a row go round all nodes anyway.
constexpr size_t kCrowd = 10'000;
constexpr size_t kSampleInACrowd = 8;
constexpr size_t kSkipsPerCheck = 32;
// The scheduler ranks every node until a plan has taken this much work, and from then on the fewest
// that kube-scheduler ever samples.
constexpr Work kWholeRankingEffort = 1'000'000;
constexpr size_t kSmallestSample = 100;
constexpr size_t kUpgradeSample = 16;

}  // namespace

Placer::NodeIds Placer::scan(const Mover& mover, size_t most, bool to_rank) {
  if (mover.exit.stuck) {
    return {};
  }
  const NodeFilter filter = simulation_.prepare(mover.replacement, to_rank);
  const Resources& wanted = mover.replacement.spec->requests;
  const auto among = [&](std::optional<bool> last_resort, size_t enough) {
    size_t checked = 0;
    NodeIds fitting = filter.sample(
        simulation_.nodeCount(), enough, cursors_[last_resort.value_or(false) ? 1 : 0],
        [&](NodeId id) -> const NodeInfo* {
          ++checked;
          const NodeInfo& info = simulation_.node(id);
          return mover.canRunOn(info.node()) ? &info : nullptr;
        },
        [&](NodeId from, NodeId end) {
          return simulation_.nextWithRoom(from, end, wanted, last_resort);
        });
    const size_t skipped = fitting.size() < enough ? simulation_.nodeCount() - checked : 0;
    simulation_.spend(static_cast<Work>(checked + skipped / kSkipsPerCheck));
    return fitting;
  };
  // In an upgrade one of the finished nodes nearly always wins, so a small sample is enough.
  if (to_rank && simulation_.isUpgrading() && most < simulation_.nodeCount()) {
    NodeIds found = among(false, kUpgradeSample);
    found.append_range(among(true, kUpgradeSample - found.size() * 3 / 4));
    return found;
  }
  if (!heeds_last_resort_ || to_rank) {
    return among(std::nullopt, most);
  }
  NodeIds found = among(false, most);
  return found.empty() ? among(true, most) : std::move(found);
}

void Placer::evictIfLate(size_t mover) {
  if (movers_[mover].leavesBefore()) {
    simulation_.evict(movers_[mover].pod, movers_[mover].from);
  }
}

void Placer::land(size_t mover, NodeId to) {
  if (movers_[mover].leavesAfter()) {
    simulation_.evict(movers_[mover].pod, movers_[mover].from);
  }
  simulation_.place(movers_[mover].replacement, to);
}

Placer::NodeIds Placer::destinations(size_t mover, size_t most) {
  const Simulation::Trial trial{simulation_};
  evictIfLate(mover);
  return scan(movers_[mover], most, false);
}

Placement::Step Placer::ranked(size_t mover, const NodeIds& nodes) {
  const Pod& pod = movers_[mover].replacement;
  const bool overlaps = movers_[mover].pod->ready && overlapsReplacement(pod);
  const std::vector<Rank> ranks = simulation_.rank(
      pod, overlaps ? &simulation_.node(movers_[mover].from).node() : nullptr, nodes, random_);
  // Of nodes that tie, one that will not be drained later.
  const size_t best = std::ranges::max(
      std::views::iota(size_t{0}, nodes.size()), {},
      [&](size_t i) { return std::pair{ranks[i], !simulation_.room(nodes[i]).last_resort}; });
  // The old pod counts in its zone for as long as it takes to end.
  const auto sees_old_pod = [&](const PodAffinityTerm& term) {
    return term.topology_key != keys::kHostname && term.selector.matches(pod.labels);
  };
  const PlacementRules& rules = pod.rules();
  // The extender cannot know as much of another drainer's upgrade as its plan does.
  const bool by_turn =
      simulation_.isUpgrading() && std::ranges::any_of(nodes, [&](NodeId id) {
        return simulation_.room(id).last_resort != simulation_.room(nodes[best]).last_resort;
      });
  return {mover, nodes[best],
          simulation_.nodeCount() <= kSmallestSample && !by_turn &&
              std::ranges::count(ranks, ranks[best]) == 1 &&
              !pod.spec->tolerates({keys::kUnschedulableTaint}) &&
              std::ranges::none_of(rules.anti_affinity, sees_old_pod) &&
              std::ranges::none_of(rules.affinity, sees_old_pod) &&
              std::ranges::none_of(rules.preferred_pods, sees_old_pod)};
}

double Placer::fullnessWith(const Mover& mover, NodeId id) const {
  const NodeInfo& info = simulation_.node(id);
  return info.cpuShareWith(mover.replacement.scoredCpu()) +
         info.memoryShareWith(mover.replacement.scoredMemory());
}

NodeId Placer::choose(const Mover& mover, const NodeIds& nodes, Choice choice) {
  const auto fullness = [&](NodeId id) { return fullnessWith(mover, id); };
  switch (choice) {
    case Choice::Emptiest:
      return *std::ranges::min_element(nodes, {}, fullness);
    case Choice::Fullest:
      return *std::ranges::max_element(nodes, {}, fullness);
    case Choice::Any:
      return nodes[randomBelow(random_, nodes.size())];
    case Choice::First:
    case Choice::Scheduler:
      break;
  }
  return nodes.front();
}

void Placer::apply(const Placement::Step& step) {
  evictIfLate(step.mover);
  land(step.mover, step.to);
}

Placement Placer::applyOrRankAgain(const Placement& placement) {
  Placement made;
  Order waiting;
  bool changed = false;
  for (const Placement::Step& step : placement.steps) {
    if (applyIfItFits(step)) {
      made.steps.push_back(step);
      continue;
    }
    changed = true;
    if (!placeOne(step.mover, Choice::Scheduler, made)) {
      waiting.push_back(step.mover);
    }
  }
  if (changed) {
    Placement rest = placeInOrder(std::move(waiting), Choice::Scheduler, 1);
    made.steps.append_range(rest.steps);
    made.stranded = std::move(rest.stranded);
    std::ranges::for_each(made.steps, [](Placement::Step& step) { step.certain = false; });
  }
  return made;
}

bool Placer::applyIfItFits(const Placement::Step& step) {
  Simulation::Trial trial{simulation_};
  evictIfLate(step.mover);
  if (!simulation_.prepare(movers_[step.mover].replacement).fits(simulation_.node(step.to))) {
    return false;
  }
  land(step.mover, step.to);
  trial.keep();
  return true;
}

bool Placer::placeOne(size_t mover, Choice choice, Placement& placement) {
  const bool to_rank = choice == Choice::Scheduler;
  size_t most = choice == Choice::First ? 1 : kSample;
  if (most == kSample && movers_.size() > kCrowd) {
    most = kSampleInACrowd;
  }
  if (to_rank) {
    most = simulation_.work() < kWholeRankingEffort ? simulation_.nodeCount() : kSmallestSample;
  }
  Simulation::Trial trial{simulation_};
  evictIfLate(mover);
  const NodeIds nodes = scan(movers_[mover], most, to_rank);
  if (nodes.empty()) {
    return false;
  }
  placement.steps.push_back(to_rank
                                ? ranked(mover, nodes)
                                : Placement::Step{mover, choose(movers_[mover], nodes, choice)});
  land(mover, placement.steps.back().to);
  trial.keep();
  return true;
}

Placement Placer::placeInOrder(Order order, Choice choice, size_t enough_stranded) {
  Placement placement;
  placement.steps.reserve(order.size());
  // A pod that has yet to leave may be what repels another.
  const bool some_stay = std::ranges::any_of(movers_, &Mover::evicted_late);
  const auto may_wait = [&](const Mover& mover) {
    return mover.dependsOnOthers() ||
           (some_stay && simulation_.prepare(mover.replacement).countsPods());
  };
  while (!order.empty()) {
    Order waiting;
    const size_t placed_before = placement.steps.size();
    for (const size_t mover : order) {
      if (!placeOne(mover, choice, placement)) {
        (may_wait(movers_[mover]) ? waiting : placement.stranded).push_back(mover);
      }
      if (placement.stranded.size() >= enough_stranded) {
        return placement;
      }
    }
    order = std::move(waiting);
    if (placement.steps.size() == placed_before) {
      break;
    }
  }
  placement.stranded.append_range(order);
  return placement;
}

bool Placer::extend(const Order& remaining, Work limit, Placement& placement) {
  if (remaining.empty()) {
    return true;
  }
  // Branch on the pod with the fewest nodes, but let pods that must join others go after them.
  const auto urgency = [&](size_t mover, const NodeIds& nodes) {
    return std::pair{!movers_[mover].pod->rules().affinity.empty(), nodes.size()};
  };
  size_t next = 0;
  NodeIds options;
  for (const size_t mover : remaining) {
    NodeIds nodes = destinations(mover, kSample);
    if (simulation_.work() > limit || (nodes.empty() && !movers_[mover].dependsOnOthers())) {
      return false;
    }
    if (!nodes.empty() && (options.empty() || urgency(mover, nodes) < urgency(next, options))) {
      next = mover;
      options = std::move(nodes);
    }
  }

  Order rest = remaining;
  std::erase(rest, next);
  std::ranges::sort(options, std::greater{},
                    [&](NodeId id) { return fullnessWith(movers_[next], id); });
  for (const NodeId to : options) {
    Simulation::Trial trial{simulation_};
    apply(placement.steps.emplace_back(next, to));
    if (extend(rest, limit, placement)) {
      trial.keep();
      return true;
    }
    placement.steps.pop_back();
  }
  return false;
}

std::optional<Placement> Placer::backtrack(const Order& order, Work limit) {
  ignoreLastResort();
  Placement placement;
  return extend(order, limit, placement) ? std::optional{std::move(placement)} : std::nullopt;
}

}  // namespace ebbway::planner
