#include "pkg/executor/window.h"

#include <algorithm>
#include <ranges>

#include "pkg/executor/obstacles.h"
#include "pkg/planner/harm.h"
#include "pkg/planner/judge.h"

namespace ebbway::executor {
namespace {

using planner::Chore;
using planner::Claim;

// After this many nodes that lack room, the others are taken to lack it too.
constexpr size_t kMostTooLarge = 4;
constexpr Duration kLongestBetweenTries = std::chrono::seconds{30};

std::vector<Claim> heldAmong(std::vector<Claim> claims) {
  std::erase_if(claims, [](const Claim& claim) { return claim.held == 0; });
  return claims;
}

void addTurns(const Chore& chore, absl::flat_hash_map<WorkloadKey, planner::Load>& loads) {
  for (const Claim& claim : chore.claims) {
    planner::Load& load = loads[claim.of];
    load.passing = load.passing || claim.passing > 0;
    load.queued += claim.passing * claim.each / claim.lanes;
  }
}

}  // namespace

Window::Window(const DrainRequest& request, const NodeMarks& marks, const Evictor& evictor)
    : request_(request), marks_(marks), evictor_(evictor) {
  for (const auto& [name, mark] : marks.wanted()) {
    if (infoOf(mark.phase).closed || mark.phase == Phase::Back || !mark.replacements.empty()) {
      members_[name];
    }
  }
}

void Window::follow(const Look& look) {
  const size_t before = std::exchange(in_hand_, 0);
  std::erase_if(members_, [&](auto& entry) {
    auto& [name, held] = entry;
    const Mark& mark = marks_.wanted().at(name);
    if (!held && marks_.exists(name)) {
      held = heldAmong(planner::Chores{look.rules}.of(name).claims);
    }
    const bool takes_a_place =
        infoOf(mark.phase).closed || !marks_.isShown(name, look.step) || !mark.replacements.empty();
    in_hand_ += takes_a_place ? 1 : 0;
    return !takes_a_place && mark.phase != Phase::Back;
  });
  // A node's room shows only once its taint is off, and room may come at any time. So the tries
  // only get rarer.
  const Time now = look.step.now;
  freed_at_ = in_hand_ < before ? now : freed_at_;
  if (now - retried_at_ >= std::min(retried_at_ - freed_at_, kLongestBetweenTries) ||
      in_hand_ < before) {
    too_large_.clear();
    retried_at_ = now;
  }
}

Window::Loads Window::loadsNow(planner::Chores& chores, const Look& look) const {
  Loads loads;
  for (const auto& [name, held] : members_) {
    for (const Claim& claim : held ? std::span{*held} : std::span<const Claim>{}) {
      loads[claim.of].held += claim.held;
    }
    if (marks_.wanted().at(name).phase == Phase::Draining && marks_.exists(name)) {
      addTurns(chores.of(name), loads);
    }
  }
  for (const Others::Hand& hand : look.others.inHand()) {
    if (hand.running && hand.mark->isOfUpgrade() && hand.mark->cordons) {
      const Chore chore = chores.of(hand.node);
      addTurns(chore, loads);
      for (const Claim& claim : chore.claims) {
        loads[claim.of].held += claim.held;
      }
    }
  }
  for (const Replacements::UnderWay& each : evictor_.replacements().underWay()) {
    planner::Load& load = loads[each.replacement.workload];
    if (each.replacement.waits_for_node) {
      load.held = std::max<int64_t>(load.held, 1);
    } else {
      load.passing = true;
      load.queued += chores.turnOf(each.replacement.workload) / 2;
    }
  }
  return loads;
}

// What waits only for a move that is under way is no reason to keep a node out.
bool Window::isBlocked(const NodeInfo& node, const Loads& loads, const Look& look) const {
  const Snapshot& snapshot = look.assumed();
  const auto is_passing = [&](const WorkloadKey& key) {
    const auto load = loads.find(key);
    return load != loads.end() && load->second.passing;
  };
  const auto will_pass = [&](const planner::Blocker& blocker) {
    const Pod* pod = blocker.clears_by_waiting ? snapshot.find<Pod>(blocker.pod) : nullptr;
    const Workload* workload = pod ? look.rules.exitOf(*pod).membership.workload : nullptr;
    if (workload == nullptr || look.rules.exitOf(*pod).fate != Fate::Moves) {
      return false;
    }
    return is_passing(workload->key) ||
           std::ranges::any_of(blocker.budgets, [&](const ObjectKey& key) {
             // Its status is a moment behind the pods.
             const auto& budget = *snapshot.find<PodDisruptionBudget>(key);
             return is_passing(planner::keyOfClaimOn(budget)) ||
                    (!isIdle() && workload->serving >= workload->wanted() &&
                     recounted(budget, snapshot).disruptions_allowed > 0);
           });
  };
  planner::NodePlan plan = planner::Judge{look.rules, {}}.next(node);
  if (request_.strict) {
    const std::vector<const Pod*> pods{std::from_range,
                                       node.pods() | std::views::transform(&PodPtr::get)};
    plan.warnings.append_range(planner::HarmWatch{look.rules}.ofEvicting(pods));
  }
  return !std::ranges::all_of(plan.blockers, will_pass) ||
         std::ranges::any_of(plan.warnings, [&](const planner::Warning& warning) {
           return isForbidden(warning, request_);
         });
}

WaveChoice Window::withRoom(std::vector<Symbol> nodes, const Look& look) const {
  std::vector<Symbol> draining{std::from_range, members_ | std::views::keys};
  std::erase_if(draining, [&](const Symbol& name) {
    return marks_.wanted().at(name).phase != Phase::Draining || !marks_.exists(name);
  });
  draining.append_range(look.others.draining());
  const Snapshot snapshot = evictor_.withStandIns(draining, look).first;
  const planner::PodRules rules{look.rules, snapshot};
  for (; !nodes.empty(); nodes.resize(nodes.size() * 2 / 3)) {
    if (std::optional<std::vector<Symbol>> destinations = roomToSpare(rules, draining, nodes)) {
      return {std::move(nodes), *std::move(destinations)};
    }
  }
  return {};
}

WaveChoice Window::choose(std::span<const Symbol> left, size_t most, const Forecast& forecast,
                          const Look& look) {
  if (too_large_.size() >= kMostTooLarge) {
    return {};
  }
  // Pods land on nodes that are still to come, so the line is drawn up again as it shortens.
  if (!lineup_ || lineup_->size() != left.size() || left.size() * 3 < lined_up_ * 2) {
    planner::Course course = planner::Course::of(left, look.rules, request_.pace);
    lineup_.emplace(std::move(course.chores), forecast.cycle(course.away),
                    request_.plan.max_unavailable.value_or(left.size()), lined_up_ > 0);
    lined_up_ = left.size();
  }
  planner::Chores chores{look.rules};
  Loads loads = loadsNow(chores, look);
  const planner::LoadOf load_of = [&](const WorkloadKey& key) {
    const auto load = loads.find(key);
    return load == loads.end() ? planner::Load{} : load->second;
  };
  Chore fresh;
  const auto accepts = [&](const Chore& chore) {
    if (too_large_.contains(chore.node) || !std::ranges::binary_search(left, chore.node)) {
      return false;
    }
    fresh = chores.of(chore.node);
    // It takes a plan to keep a gang's nodes together, or to give up a node's room for good.
    const bool takes_room =
        fresh.pods > 0 && std::ranges::contains(request_.plan.stay_cordoned, chore.node);
    return !fresh.restarts_gang && !takes_room && !conflicts(fresh, load_of) &&
           !isBlocked(*look.assumed().node(chore.node), loads, look);
  };
  std::vector<size_t> picks;
  std::vector<Symbol> nodes;
  while (nodes.size() < most) {
    const std::optional<size_t> pick = lineup_->next(load_of, accepts);
    if (!pick) {
      break;
    }
    picks.push_back(*pick);
    nodes.push_back(fresh.node);
    addTurns(fresh, loads);
    for (const Claim& claim : fresh.claims) {
      loads[claim.of].held += claim.held;
    }
  }
  if (nodes.empty()) {
    return {};
  }
  WaveChoice choice = withRoom(nodes, look);
  if (choice.nodes.empty()) {
    too_large_.insert(nodes.front());
  }
  for (const size_t pick : picks | std::views::drop(choice.nodes.size())) {
    lineup_->putBack(pick);
  }
  return choice;
}

void Window::add(std::span<const Symbol> nodes, const Look& look) {
  planner::Chores chores{look.rules};
  for (const Symbol& name : nodes) {
    members_[name] = heldAmong(chores.of(name).claims);
  }
  in_hand_ += nodes.size();
}

}  // namespace ebbway::executor
