#include "pkg/planner/planner.h"

#include "pkg/planner/spares.h"
#include "pkg/planner/workspace.h"

namespace ebbway::planner {
namespace {

Plan drainTogether(const Snapshot& snapshot, std::span<const Symbol> nodes,
                   const PlanOptions& options, bool rehearse) {
  Workspace workspace{snapshot, nodes, options, DrainStyle::Together};
  Simulation& simulation = workspace.simulation();
  std::vector<NodeId> blocked_by_rules;
  for (const NodeId id : workspace.nodes()) {
    simulation.close(id);
    if (!workspace.planOf(id).drainable()) {
      blocked_by_rules.push_back(id);
    }
  }

  // A node with a stranded pod keeps all its pods, so the others' moves are worked out again.
  const Search search{Choice::Scheduler, kDrainEffort};
  Wave wave;
  Evacuation evacuation;
  do {
    const Simulation::Trial trial{simulation};
    wave = workspace.unblocked();
    evacuation = evacuate(simulation, workspace.rules(), wave, search);
    workspace.noteStranded(evacuation);
    if (evacuation.complete()) {
      // What the blocked nodes would run into next.
      workspace.noteStranded(evacuate(simulation, workspace.rules(), blocked_by_rules,
                                      {Choice::Emptiest, kDrainEffort}));
    }
  } while (!evacuation.complete());
  workspace.noteMoves(evacuation);
  workspace.noteHarm(wave, evacuation);
  if (!wave.empty()) {
    const std::span waves{&wave, 1};
    workspace.noteWaves(waves,
                        rehearse ? findRisk(simulation, workspace.rules(), waves) : std::nullopt);
  }
  return std::move(workspace).finish();
}

}  // namespace

Plan planEach(const Snapshot& snapshot, std::span<const Symbol> nodes, const PlanOptions& options) {
  Workspace workspace{snapshot, nodes, options, DrainStyle::EachNode};
  for (const NodeId id : workspace.nodes()) {
    workspace.planAlone(id);
  }
  return std::move(workspace).finish();
}

Plan planTogether(const Snapshot& snapshot, std::span<const Symbol> nodes,
                  const PlanOptions& options) {
  return planWithSpares(snapshot, nodes, options, [&](const Snapshot& with, bool rehearse) {
    return drainTogether(with, nodes, options, rehearse);
  });
}

Plan planAs(DrainStyle style, const Snapshot& snapshot, std::span<const Symbol> nodes,
            const PlanOptions& options) {
  constexpr std::array kPlanners{planEach, planTogether, planRolling, planShrink};
  return kPlanners.at(std::to_underlying(style))(snapshot, nodes, options);
}

}  // namespace ebbway::planner
