#include "pkg/planner/rehearsal.h"

#include <algorithm>

#include "pkg/planner/spare_room.h"

namespace ebbway::planner {
namespace {

constexpr size_t kLeastRehearsals = 2;
constexpr size_t kMostRehearsals = 400;

std::optional<Risk> rehearseOnce(Simulation& simulation, const PodRules& rules,
                                 std::span<const Wave> waves, size_t round) {
  // The scheduler leans towards empty nodes, but its other scores can send a pod anywhere.
  const Choice choice = round % 2 == 0 ? Choice::Emptiest : Choice::Any;
  const Departure departure = round % 4 < 2 ? Departure::AsBudgetsAllow : Departure::OneByOne;
  Random random{round};
  const Simulation::Trial trial{simulation};
  for (const Wave& wave : waves) {
    for (const NodeId id : wave) {
      simulation.close(id);
    }
    const std::vector<Mover> movers = startEvicting(simulation, rules, wave, departure);
    Order order = allOf(movers);
    if (round == 0) {
      std::ranges::reverse(order);  // Hardest last is the likeliest to go wrong.
    } else {
      std::ranges::shuffle(order, random);
    }
    Placer placer{simulation, movers, random()};
    placer.ignoreLastResort();
    const Placement placement = placer.placeInOrder(std::move(order), choice, 1);
    if (!placement.stranded.empty()) {
      const Mover& stranded = movers[placement.stranded.front()];
      return Risk{stranded.pod->key, stranded.from};
    }
    for (const NodeId id : wave) {
      simulation.reopen(id);
    }
  }
  return std::nullopt;
}

}  // namespace

std::optional<Risk> findRisk(Simulation& simulation, const PodRules& rules,
                             std::span<const Wave> waves, Work effort) {
  if (hasRoomToSpare(simulation, rules, waves, effort / 2)) {
    return std::nullopt;
  }
  const Work start = simulation.work();
  for (size_t round = 0; round < kMostRehearsals; ++round) {
    // One that places a whole large cluster's pods has tried as much as many small ones.
    if (simulation.work() - start >=
        (round < kLeastRehearsals ? kRehearsalEffort : effort / (rules.options().quick ? 5 : 1))) {
      break;
    }
    if (auto risk = rehearseOnce(simulation, rules, waves, round)) {
      return risk;
    }
  }
  return std::nullopt;
}

}  // namespace ebbway::planner
