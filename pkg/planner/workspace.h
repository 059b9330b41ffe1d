#pragma once

#include "pkg/planner/diagnosis.h"
#include "pkg/planner/harm.h"
#include "pkg/planner/judge.h"
#include "pkg/planner/rehearsal.h"

namespace ebbway::planner {

// The most that one drain, and one question, may spend on a search that has not worked yet.
inline constexpr Work kDrainEffort = 500'000;
inline constexpr Work kQuestionEffort = 10'000'000;

// What every kind of plan works with: the rules, a simulation, and the answer as it grows.
// The arguments must outlive this object.
class Workspace {
 public:
  // Starts from the rules' verdict on each node, except that at DrainStyle::EachNode `planAlone`
  // gives it.
  Workspace(const Snapshot& snapshot, std::span<const Symbol> nodes, const PlanOptions& options,
            DrainStyle style);

  const PodRules& rules() const { return rules_; }
  Simulation& simulation() { return simulation_; }
  // The nodes asked about, in that order.
  const std::vector<NodeId>& nodes() const { return nodes_; }
  // Those of them that nothing blocks so far.
  std::vector<NodeId> unblocked() const;
  NodePlan& planOf(NodeId id) { return plan_.nodes[positions_[id]]; }

  // The whole answer for one node.
  void planAlone(NodeId id);
  // Drains one node and takes it back, noting what finds no place.
  Evacuation tryAlone(NodeId id, Choice choice);
  // The simulation holds the evacuation.
  void noteStranded(const Evacuation& evacuation);
  void noteMoves(const Evacuation& evacuation);
  void note(std::vector<Finding> findings);
  // For a plan of one step, whose nodes still hold their pods.
  void noteHarm(std::span<const NodeId> nodes, const Evacuation& evacuation);
  void noteWaves(std::span<const Wave> waves, const std::optional<Risk>& risk);

  Plan finish() &&;

 private:
  PodRules rules_;
  Simulation simulation_;
  Diagnosis diagnosis_;
  Judge judge_;
  Plan plan_;
  std::vector<NodeId> nodes_;
  // Where each node is in `plan_.nodes`.
  std::vector<size_t> positions_;
};

}  // namespace ebbway::planner
