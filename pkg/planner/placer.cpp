#include "pkg/planner/placer.h"

#include <algorithm>

namespace ebbway::planner {
namespace {

// How many fitting nodes a choice compares.
constexpr size_t kSample = 32;
constexpr Work kSkipsPerCheck = 32;

}  // namespace

void Placer::scan(const Mover& mover, const PodFit& fit, bool last_resort, size_t most,
                  Nodes& found) {
  const Resources& wanted = mover.replacement.spec->requests;
  const size_t count = simulation_.nodeCount();
  NodeId& id = cursors_[last_resort ? 1 : 0];
  Work skipped = 0;
  for (size_t seen = 0; seen < count; ++seen, id = id + 1 == count ? 0 : id + 1) {
    const Simulation::Room& room = simulation_.room(id);
    if (!room.holds(wanted) || (heeds_last_resort_ && room.last_resort != last_resort)) {
      ++skipped;
      continue;
    }
    simulation_.spend(1);
    if (fit.fits(simulation_.node(id))) {
      found.push_back(id);
      if (found.size() == most) {
        break;
      }
    }
  }
  simulation_.spend(skipped / kSkipsPerCheck);
}

Placer::Nodes Placer::destinations(size_t mover, size_t most) {
  const Mover& moving = movers_[mover];
  if (moving.stuck) {
    return {};
  }
  const Simulation::Trial trial{simulation_};
  if (moving.evicted_late) {
    simulation_.evict(moving.pod, moving.from);
  }
  const PodFit fit = simulation_.prepare(moving.replacement);
  Nodes found;
  scan(moving, fit, false, most, found);
  if (found.empty() && heeds_last_resort_) {
    scan(moving, fit, true, most, found);
  }
  return found;
}

double Placer::fullnessWith(const Mover& mover, NodeId id) const {
  const NodeInfo& info = simulation_.node(id);
  return info.cpuShareWith(mover.replacement.scoredCpu()) +
         info.memoryShareWith(mover.replacement.scoredMemory());
}

NodeId Placer::choose(const Mover& mover, const Nodes& nodes, Choice choice) {
  const auto fullness = [&](NodeId id) { return fullnessWith(mover, id); };
  switch (choice) {
    case Choice::Emptiest:
      return *std::ranges::min_element(nodes, {}, fullness);
    case Choice::Fullest:
      return *std::ranges::max_element(nodes, {}, fullness);
    case Choice::Any:
      return nodes[randomBelow(random_, nodes.size())];
    case Choice::First:
      break;
  }
  return nodes.front();
}

void Placer::apply(const Placement::Step& step) {
  const Mover& mover = movers_[step.mover];
  if (mover.evicted_late) {
    simulation_.evict(mover.pod, mover.from);
  }
  simulation_.place(mover.replacement, step.to);
}

bool Placer::placeOne(size_t mover, Choice choice, Placement& placement) {
  const Nodes nodes = destinations(mover, choice == Choice::First ? 1 : kSample);
  if (nodes.empty()) {
    return false;
  }
  apply(placement.steps.emplace_back(mover, choose(movers_[mover], nodes, choice)));
  return true;
}

Placement Placer::placeInOrder(Order order, Choice choice) {
  Placement placement;
  placement.steps.reserve(order.size());
  const bool some_stay = std::ranges::any_of(movers_, &Mover::evicted_late);
  while (!order.empty()) {
    Order waiting;
    const size_t placed_before = placement.steps.size();
    for (const size_t mover : order) {
      if (!placeOne(mover, choice, placement)) {
        (some_stay || movers_[mover].dependsOnOthers() ? waiting : placement.stranded)
            .push_back(mover);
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
  const auto urgency = [&](size_t mover, const Nodes& nodes) {
    return std::pair{!movers_[mover].pod->rules().affinity.empty(), nodes.size()};
  };
  size_t next = 0;
  Nodes options;
  for (const size_t mover : remaining) {
    Nodes nodes = destinations(mover, kSample);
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
