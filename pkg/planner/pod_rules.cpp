#include "pkg/planner/pod_rules.h"

#include <algorithm>

#include "pkg/api/well_known.h"
#include "pkg/planner/advice.h"

namespace ebbway::planner {
namespace {

// The Job controller removes this one as soon as the pod is gone.
const Symbol kJobFinalizer{"batch.kubernetes.io/job-tracking"};

// The Eviction API refuses while more evictions than this await the disruption controller.
constexpr size_t kMaxDisruptedPods = 2000;

bool hasDaemonSetOwner(const Pod& pod) {
  return pod.controller && pod.controller->kind_name == "DaemonSet";
}

void judgeNodeAnnotations(const Node& node, NodePlan& plan) {
  for (const auto& [key, reason] :
       {std::pair{&keys::kScaleDownDisabled, BlockReason::ScaleDownDisabledAnnotation},
        std::pair{&keys::kDoNotDisrupt, BlockReason::DoNotDisruptAnnotation}}) {
    if (node.annotations.get(*key) == "true") {
      plan.blockers.push_back({.reason = reason,
                               .constraint = key->str(),
                               .message = fmt::format("the node is annotated {}: \"true\"", *key),
                               .fix = "remove the annotation from the node"});
    }
  }
}

}  // namespace

const Symbol& drainTaint(RuleSet rules) {
  return rules == RuleSet::Eviction ? keys::kUnschedulableTaint : keys::kToBeDeletedTaint;
}

PodRules::PodRules(const Snapshot& snapshot, const PlanOptions& options)
    : snapshot_(snapshot), options_(options), chain_(options.drain) {
  if (options.rules == RuleSet::Eviction) {
    snapshot.forEach<Pod>([&](const Pod& pod) {
      if (pod.finished() && !pod.spec->finalizers.empty()) {
        finished_[pod.node_name].push_back(&pod);
      }
    });
  }
}

// kubectl goes by the kind's name, and looks for it in the apps group.
bool PodRules::isOrphanedDaemonSetPod(const Pod& pod) const {
  return hasDaemonSetOwner(pod) && snapshot_.knows(Kind::DaemonSet) &&
         snapshot_.find(Kind::DaemonSet, {pod.key.ns, pod.controller->name}) == nullptr;
}

Fate PodRules::fateOf(const Pod& pod) const {
  if (pod.isMirror()) {
    return Fate::Stays;
  }
  if (options_.rules == RuleSet::Autoscaler) {
    if (isDaemonSetPod(pod)) {
      return Fate::Stays;
    }
    const bool expendable = pod.priority < options_.drain.expendable_priority_cutoff;
    return pod.terminating() || expendable ? Fate::Goes : Fate::Moves;
  }
  if (hasDaemonSetOwner(pod)) {
    return isOrphanedDaemonSetPod(pod) ? Fate::Goes : Fate::Stays;
  }
  return pod.terminating() || !pod.controller ? Fate::Goes : Fate::Moves;
}

Pod PodRules::replacementOf(const Pod& pod) const {
  Pod replacement = replacementFor(pod);
  if (const Controller* controller = snapshot_.controllerOf(pod)) {
    replacement.node_name = controller->template_node_name;
  }
  return replacement;
}

const PodDisruptionBudget* PodRules::budgetDrawnBy(const Pod& pod) const {
  const Budgets budgets = snapshot_.budgetsOf(pod);
  return budgets.empty() || evictionIsFree(pod, *budgets.front()) ? nullptr : budgets.front();
}

std::optional<Blocker> PodRules::blockerOnceReplaced(const Pod& pod) const {
  if (options_.rules != RuleSet::Eviction || !pod.uid.empty() ||
      snapshot_.find<Pod>(pod.key) == &pod) {
    return std::nullopt;
  }
  const RemainingBudgets budgets;
  const Verdict verdict = evictionApiVerdict(pod, budgets);
  if (!verdict.blocked()) {
    return std::nullopt;
  }
  Blocker blocker = adviseOnRule(verdict, pod, {snapshot_, options_.now, &budgets}, options_);
  // The budget's status does not count the replacement as healthy yet.
  const PodDisruptionBudget& budget = *snapshot_.budgetsOf(pod).front();
  if (verdict.reason == BlockReason::NotEnoughPdb && !neverAllowsEviction(budget, snapshot_, pod) &&
      budget.current_healthy >= budget.desired_healthy) {
    return std::nullopt;
  }
  blocker.message = "an earlier wave moves it here, and once it is Ready " + blocker.message;
  return blocker;
}

std::vector<Verdict> PodRules::kubectlBlocks(const Pod& pod) const {
  std::vector<Verdict> blocks;
  if (!options_.force && isOrphanedDaemonSetPod(pod)) {
    blocks.push_back(Verdict::block(BlockReason::ControllerNotFound));
  }
  const auto scratch = std::ranges::find_if(pod.spec->volumes, [](const Volume& volume) {
    return volume.type == Volume::Type::EmptyDir || volume.type == Volume::Type::MemoryEmptyDir;
  });
  if (!options_.delete_emptydir_data && scratch != pod.spec->volumes.end()) {
    blocks.push_back(Verdict::block(BlockReason::LocalStorageRequested, scratch->name));
  }
  if (!options_.force && !pod.controller) {
    blocks.push_back(Verdict::block(BlockReason::NotReplicated));
  }
  return blocks;
}

Verdict PodRules::evictionApiVerdict(const Pod& pod, const RemainingBudgets& budgets) const {
  const Budgets covering = snapshot_.budgetsOf(pod);
  if (covering.empty() || pod.phase != PodPhase::Running || pod.terminating()) {
    return Verdict::drainable();
  }
  if (covering.size() > 1) {
    return Verdict::block(BlockReason::MultiplePdbs);
  }
  const PodDisruptionBudget& budget = *covering.front();
  const bool allows =
      !budget.stale && budgets.of(budget) > 0 && budget.disrupted_pods.size() <= kMaxDisruptedPods;
  return allows || evictionIsFree(pod, budget)
             ? Verdict::drainable()
             : Verdict::block(BlockReason::NotEnoughPdb, budget.key.name);
}

void PodRules::warnAbout(const Pod& pod, Fate fate, NodePlan& plan) const {
  const auto warn = [&](WarningReason reason, std::string message) {
    plan.warnings.push_back({pod.key, reason, std::move(message)});
  };
  for (const Symbol& finalizer : pod.spec->finalizers) {
    if (fate != Fate::Stays && finalizer != kJobFinalizer) {
      warn(WarningReason::Finalizer,
           fmt::format("the drain waits until finalizer {} is removed", finalizer));
    }
  }
  if (fate != Fate::Moves || options_.deleted) {
    return;
  }
  const Controller* controller = snapshot_.controllerOf(pod);
  if (controller != nullptr && controller->template_node_name == plan.name) {
    warn(WarningReason::MayReturn,
         "its template sets nodeName, so its replacement comes back to this node");
  } else if (pod.spec->tolerates({drainTaint(options_.rules)})) {
    warn(WarningReason::MayReturn,
         fmt::format("it tolerates {}, so its replacement may come back to this node",
                     drainTaint(options_.rules)));
  }
}

void PodRules::judgePod(const Pod& pod, RemainingBudgets& budgets, NodePlan& plan) const {
  const Fate fate = fateOf(pod);
  const DrainContext context{snapshot_, options_.now, &budgets};
  const Verdict api = fate == Fate::Stays ? Verdict::skip() : evictionApiVerdict(pod, budgets);
  std::vector<Verdict> blocks;
  if (options_.rules == RuleSet::Autoscaler) {
    blocks = chain_.blockers(pod, context);
    if (blocks.empty() && api.blocked() && fate == Fate::Moves) {
      plan.warnings.push_back({pod.key, WarningReason::EvictionRefused,
                               "the autoscaler would try, but " + describeBlock(api, pod)});
    }
  } else if (fate != Fate::Stays) {
    blocks = kubectlBlocks(pod);
    if (api.blocked()) {
      blocks.push_back(api);
    }
  }
  for (const Verdict& block : blocks) {
    plan.blockers.push_back(adviseOnRule(block, pod, context, options_));
  }
  warnAbout(pod, fate, plan);

  if (options_.rules == RuleSet::Eviction && fate == Fate::Goes && blocks.empty() &&
      !pod.terminating()) {
    plan.warnings.push_back(
        {pod.key, WarningReason::NotRecreated, "--force deletes it, and nothing recreates it"});
    // With no replacement, the budget never gets this disruption back.
    if (budgetDrawnBy(pod)) {
      budgets.removePod(snapshot_, pod);
    }
  }
}

std::vector<NodePlan> PodRules::judge(std::span<const Symbol> nodes, Pace pace,
                                      bool for_good) const {
  const bool autoscaler = options_.rules == RuleSet::Autoscaler;
  std::vector<NodePlan> plans;
  plans.reserve(nodes.size());
  RemainingBudgets carried;
  for (const Symbol& name : nodes) {
    const NodeInfo& info = *snapshot_.node(name);
    NodePlan& plan = plans.emplace_back(name);
    if (autoscaler || for_good) {
      judgeNodeAnnotations(info.node(), plan);
    }
    RemainingBudgets budgets = carried;
    // In a fixed order, because a pod can use up a budget for those after it.
    std::vector<const Pod*> pods;
    std::ranges::transform(info.pods(), std::back_inserter(pods), &PodPtr::get);
    std::ranges::sort(pods, {}, &Pod::key);
    for (const Pod* pod : pods) {
      judgePod(*pod, budgets, plan);
    }
    if (const auto finished = finished_.find(name); finished != finished_.end()) {
      for (const Pod* pod : finished->second) {
        warnAbout(*pod, Fate::Goes, plan);
      }
    }
    if (pace == Pace::Alone || !plan.drainable()) {
      continue;
    }
    carried = budgets;
    for (const PodPtr& pod : info.pods()) {
      if (autoscaler && pace == Pace::AtOnce && fateOf(*pod) == Fate::Moves) {
        carried.removePod(snapshot_, *pod);
      }
    }
  }
  return plans;
}

}  // namespace ebbway::planner
