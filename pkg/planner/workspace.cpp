#include "pkg/planner/workspace.h"

#include <absl/container/flat_hash_set.h>

#include <algorithm>

#include "pkg/base/text.h"
#include "pkg/planner/whereabouts.h"

namespace ebbway::planner {

Workspace::Workspace(const Snapshot& snapshot, std::span<const Symbol> nodes,
                     const PlanOptions& options, DrainStyle style)
    : rules_(snapshot, options, style),
      simulation_(snapshot, rules_),
      diagnosis_(snapshot, simulation_),
      judge_(rules_, nodes),
      positions_(simulation_.nodeCount()) {
  if (style != DrainStyle::EachNode) {
    const size_t pods = snapshot.objects(Kind::Pod).size() * nodes.size() /
                        std::max<size_t>(1, snapshot.nodeCount());
    rules_.expectExits(pods);
    simulation_.expectMoves(pods);
  }
  for (const Symbol& name : nodes) {
    positions_[simulation_.idOf(name)] = nodes_.size();
    nodes_.push_back(simulation_.idOf(name));
    plan_.nodes.push_back(style == DrainStyle::EachNode ? NodePlan{}
                                                        : judge_.next(*snapshot.node(name)));
  }
}

std::vector<NodeId> Workspace::unblocked() const {
  std::vector<NodeId> ids;
  std::ranges::copy_if(nodes_, std::back_inserter(ids),
                       [&](NodeId id) { return plan_.nodes[positions_[id]].drainable(); });
  return ids;
}

void Workspace::planAlone(NodeId id) {
  // What the last node needed would only push this one's pods out of the cache.
  rules_.forgetExits();
  simulation_.settle();
  planOf(id) = judge_.next(simulation_.node(id));
  const Evacuation evacuation = tryAlone(id, Choice::First);
  if (planOf(id).drainable()) {
    noteMoves(evacuation);
    // First fit says nothing of spread.
    note(HarmWatch{rules_}.step(simulation_, {&id, 1}));
  }
}

Evacuation Workspace::tryAlone(NodeId id, Choice choice) {
  const Simulation::Trial trial{simulation_};
  simulation_.close(id);
  const Work effort = std::min(kDrainEffort, kQuestionEffort / std::ssize(nodes_));
  Evacuation evacuation = evacuate(simulation_, rules_, {&id, 1}, {choice, effort});
  noteStranded(evacuation);
  return evacuation;
}

void Workspace::noteStranded(const Evacuation& evacuation) {
  BudgetLedger pending;
  for (const size_t index : evacuation.placement.stranded) {
    const Mover& mover = evacuation.movers[index];
    NodePlan& plan = planOf(mover.from);
    if (mover.exit.stuck) {
      plan.blockers.push_back(*rules_.blockerOnceReplaced(*mover.pod));
      continue;
    }
    diagnosis_.explain(mover, !evacuation.placement.steps.empty(), plan);
    if (std::ranges::binary_search(evacuation.placement.undecided, index)) {
      plan.blockers.back().message.insert(
          0, "the search stopped at its limit, so a place may exist; with the best moves found, ");
    }
    // Replacements that stay Pending keep the budget spent, so the rest are never evicted.
    const PodDisruptionBudget* budget = mover.queue;
    if (budget == nullptr || budget->disruptions_allowed <= 0) {
      continue;
    }
    pending.spend(*budget);
    if (pending.remaining(*budget) < 0) {
      Blocker held = plan.blockers.back();
      held.reason = kNotEnoughPdb.name;
      held.budgets = {budget->key};
      held.message =
          fmt::format("PodDisruptionBudget {} would be used up by a replacement that stays Pending",
                      budget->key);
      plan.blockers.push_back(std::move(held));
    }
  }
}

void Workspace::noteMoves(const Evacuation& evacuation) {
  absl::flat_hash_set<const PodDisruptionBudget*> mentioned;
  size_t number = 0;
  for (const Placement::Step& step : evacuation.placement.steps) {
    const Mover& mover = evacuation.movers[step.mover];
    NodePlan& plan = planOf(mover.from);
    plan.moves.push_back(
        {mover.pod->key, simulation_.node(step.to).name(), ++number, step.certain});
    if (mover.queue != nullptr && mentioned.insert(mover.queue).second) {
      plan.warnings.push_back(
          {mover.pod->key, WarningReason::WaitsForBudget,
           fmt::format("PodDisruptionBudget {} lets {} go at a time, so the drain waits for "
                       "replacements to become Ready",
                       mover.queue->key,
                       countOf(std::max<int64_t>(1, mover.queue->disruptions_allowed), "pod"))});
    }
  }
}

void Workspace::note(std::vector<Finding> findings) {
  for (Finding& finding : findings) {
    planOf(finding.node).warnings.push_back(std::move(finding.warning));
  }
}

void Workspace::noteHarm(std::span<const NodeId> nodes, const Evacuation& evacuation) {
  note(HarmWatch{rules_}.step(simulation_, nodes));
  Whereabouts whereabouts{simulation_, rules_};
  whereabouts.note(evacuation);
  note(whereabouts.lostSpread());
}

void Workspace::noteWaves(std::span<const Wave> waves, const std::optional<Risk>& risk) {
  for (const Wave& wave : waves) {
    std::vector<Symbol>& names = plan_.waves.emplace_back();
    for (const NodeId id : wave) {
      names.push_back(simulation_.node(id).name());
    }
    std::ranges::sort(names);
  }
  if (risk) {
    plan_.tight = true;
    planOf(risk->from)
        .warnings.push_back(
            {risk->pod, WarningReason::Tight,
             "it can be stranded if kube-scheduler picks other nodes than these moves do"});
  }
}

Plan Workspace::finish() && {
  for (NodePlan& node : plan_.nodes) {
    std::ranges::stable_sort(node.blockers, {}, &Blocker::pod);
    std::ranges::stable_sort(node.warnings, {}, &Warning::pod);
  }
  return std::move(plan_);
}

}  // namespace ebbway::planner
