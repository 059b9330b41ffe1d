#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "pkg/drain/budgets.h"
#include "pkg/workloads/gangs.h"
#include "pkg/workloads/operators.h"
#include "pkg/workloads/providers.h"

namespace ebbway {

// A rule from the config. A pod must meet all of the conditions that are set.
struct UserRule {
  enum class Action : uint8_t { Block, Allow };

  Symbol name;
  Action action = Action::Block;
  std::vector<Symbol> namespaces;
  LabelSelector labels;
  LabelSelector annotations;
};

// The switches keep the names and defaults of cluster-autoscaler's flags.
struct DrainOptions {
  bool skip_nodes_with_system_pods = true;
  bool skip_nodes_with_local_storage = true;
  bool skip_nodes_with_custom_controller_pods = true;
  int64_t min_replica_count = 0;
  // After this age a kube-system pod stops blocking. Absent: never.
  std::optional<Duration> system_pod_timeout = std::chrono::hours{1};
  // Pods of lower priority are disregarded.
  int64_t expendable_priority_cutoff = -10;
  std::vector<UserRule> rules;
  // Which of the above the user wrote. A rule set has its own defaults for the others.
  struct Written {
    bool system_pods = false;
    bool local_storage = false;
    bool custom_controller_pods = false;
    bool system_pod_timeout = false;
    bool expendable_priority_cutoff = false;
  } written;
  // Absent: each node goes by its remover's.
  std::optional<RuleSet> rule_set;
  std::vector<OperatorRow> operators = knownOperators();
  std::vector<GangRow> gangs = knownGangs();
  std::vector<ProviderRow> providers = knownProviders();
  // Those that place pods as kube-scheduler does.
  std::vector<Symbol> known_schedulers{"default-scheduler", "ebbway",
                                       "gke.io/optimize-utilization-scheduler"};
  // kubectl's flags, for the eviction rules.
  bool force = false;
  bool delete_emptydir_data = false;
};

struct DrainContext {
  const Snapshot& snapshot;
  Time now;
  // Null asks for lasting reasons only, which leaves out spent budgets and unseen controllers.
  const BudgetLedger* budgets = nullptr;
};

// All that a built-in rule sees.
struct RuleInput : DrainContext {
  const Pod& pod;
  const DrainOptions& options;
};

struct BuiltInRule {
  std::string_view name;
  Verdict (*evaluate)(const RuleInput&);
};

struct DrainRule {
  Symbol name;
  std::function<Verdict(const Pod&, const DrainContext&)> evaluate;
};

// With that set's own defaults for the settings that the user did not write.
DrainOptions optionsUnder(RuleSet set, DrainOptions options);

// In order of precedence.
std::vector<DrainRule> standardRules(const DrainOptions& options,
                                     RuleSet set = RuleSet::Autoscaler);

// The taint that keeps pods off a node while it is drained.
const Symbol& drainTaint(RuleSet set);

// The node's annotations that forbid removing it for good.
std::vector<const BlockReason*> removalBlocks(const Node& node, RuleSet set);

// What a drain does to a pod, once nothing blocks it.
enum class Fate : uint8_t {
  // DaemonSet and mirror pods.
  Stays,
  // It leaves, and no replacement needs a place.
  Goes,
  Moves,
  // It leaves, and its replacement can run only on this node once that is back.
  Waits,
};

Fate fateUnderKubectl(const Pod& pod, const Snapshot& snapshot);
Fate fateUnderAutoscaler(const Pod& pod, const DrainOptions& options);
Fate fateUnderKarpenter(const Pod& pod, const DrainOptions& options);

// Such a pod is recreated on its own node, so it needs no destination.
bool isDaemonSetPod(const Pod& pod);

// When Karpenter's do-not-disrupt stops protecting the pod: Time::max() for never, and empty if it
// protects nothing.
std::optional<Time> doNotDisruptEnd(const Pod& pod);

}  // namespace ebbway
