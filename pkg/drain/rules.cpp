#include "pkg/drain/rules.h"

#include <absl/strings/str_split.h>

#include <algorithm>

#include "pkg/api/well_known.h"

namespace ebbway {
namespace {

const Symbol kSystemNamespace{"kube-system"};

Verdict blockIf(bool condition, BlockReason reason) {
  return condition ? Verdict::block(reason) : Verdict::abstain();
}

Verdict mirrorRule(const Pod& pod, const DrainContext& /*context*/) {
  return pod.isMirror() ? Verdict::skip() : Verdict::abstain();
}

Verdict longTerminatingRule(const Pod& pod, const DrainContext& context) {
  constexpr std::chrono::seconds kMargin{30};
  return pod.deleted_at && context.now > *pod.deleted_at + pod.spec->termination_grace + kMargin
             ? Verdict::skip()
             : Verdict::abstain();
}

Verdict replicaCountRule(int64_t minimum, const Pod& pod, const DrainContext& context) {
  if (!pod.controller || !pod.controller->kind) {
    return Verdict::abstain();
  }
  const Controller* controller = context.snapshot.controllerOf(pod);
  if (!controller) {
    return blockIf(context.budgets != nullptr && context.snapshot.knows(*pod.controller->kind),
                   BlockReason::ControllerNotFound);
  }
  const bool counted =
      controller->kind == Kind::ReplicaSet || controller->kind == Kind::ReplicationController;
  return blockIf(counted && controller->replicas < minimum, BlockReason::MinReplicasReached);
}

Verdict daemonSetRule(const Pod& pod, const DrainContext& /*context*/) {
  return isDaemonSetPod(pod) ? Verdict::drainable() : Verdict::abstain();
}

Verdict doNotDisruptRule(const Pod& pod, const DrainContext& context) {
  const auto end = doNotDisruptEnd(pod);
  return blockIf(end && *end > context.now && !pod.finished() && !pod.terminating(),
                 BlockReason::DoNotDisruptAnnotation);
}

Verdict safeToEvictRule(const Pod& pod, const DrainContext& /*context*/) {
  return pod.annotations.get(keys::kSafeToEvict) == "true" ? Verdict::drainable()
                                                           : Verdict::abstain();
}

Verdict terminalRule(const Pod& pod, const DrainContext& /*context*/) {
  const bool terminal = pod.phase == PodPhase::Failed ||
                        (pod.phase == PodPhase::Succeeded && !pod.spec->restarts_always);
  return terminal ? Verdict::drainable() : Verdict::abstain();
}

Verdict onCompletionRule(const Pod& pod, const DrainContext& /*context*/) {
  return blockIf(pod.annotations.get(keys::kSafeToEvict) == "on-completion",
                 BlockReason::BlockedByOnCompletionPod);
}

Verdict replicatedRule(bool known_kinds_only, const Pod& pod, const DrainContext& /*context*/) {
  if (!pod.controller) {
    return Verdict::block(BlockReason::NotReplicated);
  }
  // The autoscaler goes by the kind's name, whatever its group.
  const Symbol& kind = pod.controller->kind_name;
  const bool known = pod.controller->kind || kind == "ReplicaSet" || kind == "StatefulSet" ||
                     kind == "Job" || kind == "ReplicationController";
  return blockIf(known_kinds_only && !known, BlockReason::NotReplicated);
}

Verdict systemRule(std::optional<Duration> timeout, const Pod& pod, const DrainContext& context) {
  if (pod.key.ns != kSystemNamespace || !context.snapshot.budgetsOf(pod).empty()) {
    return Verdict::abstain();
  }
  return timeout && pod.created_at && context.now > *pod.created_at + *timeout
             ? Verdict::drainable()
             : Verdict::block(BlockReason::UnmovableKubeSystemPod);
}

Verdict notSafeToEvictRule(const Pod& pod, const DrainContext& /*context*/) {
  return blockIf(pod.annotations.get(keys::kSafeToEvict) == "false",
                 BlockReason::NotSafeToEvictAnnotation);
}

Verdict localStorageRule(const Pod& pod, const DrainContext& /*context*/) {
  for (const Volume& volume : pod.spec->volumes) {
    if (volume.type == Volume::Type::EmptyDir || volume.type == Volume::Type::HostPath) {
      const absl::InlinedVector<std::string_view, 4> safe =
          absl::StrSplit(pod.annotations.get(keys::kSafeLocalVolumes), ',');
      if (!std::ranges::contains(safe, volume.name.view())) {
        return Verdict::block(BlockReason::LocalStorageRequested, volume.name);
      }
    }
  }
  return Verdict::abstain();
}

Verdict budgetRule(const Pod& pod, const DrainContext& context) {
  const Budgets budgets = context.snapshot.budgetsOf(pod);
  for (const PodDisruptionBudget* budget : budgets) {
    if (context.budgets ? context.budgets->of(*budget) < 1
                        : neverAllowsEviction(*budget, context.snapshot, pod)) {
      return Verdict::block(BlockReason::NotEnoughPdb, budget->key.name);
    }
  }
  // The autoscaler's simulation misses this, but such a pod can never be evicted.
  return blockIf(context.budgets == nullptr && budgets.size() > 1, BlockReason::MultiplePdbs);
}

Verdict expendableRule(int64_t cutoff, const Pod& pod, const DrainContext& /*context*/) {
  return pod.priority < cutoff ? Verdict::skip() : Verdict::abstain();
}

Verdict userRule(const UserRule& rule, const Pod& pod, const DrainContext& /*context*/) {
  if (pod.finished() ||
      (!rule.namespaces.empty() && !std::ranges::contains(rule.namespaces, pod.key.ns)) ||
      !rule.labels.matches(pod.labels) || !rule.annotations.matches(pod.annotations)) {
    return Verdict::abstain();
  }
  if (rule.action == UserRule::Action::Block) {
    return Verdict::block(BlockReason::BlockedByRule, rule.name);
  }
  return {.outcome = Outcome::Drainable, .overrides = {Outcome::Blocked}};
}

}  // namespace

std::vector<DrainRule> standardRules(const DrainOptions& options) {
  std::vector<DrainRule> rules;
  const auto add = [&](Symbol name, auto evaluate, bool enabled = true) {
    if (enabled) {
      rules.push_back({std::move(name), std::move(evaluate)});
    }
  };
  const auto add_users = [&](UserRule::Action action) {
    for (const UserRule& rule : options.rules) {
      add(rule.name, std::bind_front(userRule, rule), rule.action == action);
    }
  };
  const bool check_controllers = options.skip_nodes_with_custom_controller_pods;

  add_users(UserRule::Action::Allow);
  add("Expendable", std::bind_front(expendableRule, options.expendable_priority_cutoff));
  add("Mirror", mirrorRule);
  add("LongTerminating", longTerminatingRule);
  add("ReplicaCount", std::bind_front(replicaCountRule, options.min_replica_count),
      check_controllers);
  add("DaemonSet", daemonSetRule);
  // After DaemonSet, so that a broad rule does not pin every node, and before SafeToEvict, so that
  // a tenant's annotation does not outrank the operator.
  add_users(UserRule::Action::Block);
  add("DoNotDisrupt", doNotDisruptRule);
  add("SafeToEvict", safeToEvictRule);
  add("Terminal", terminalRule);
  add("OnCompletion", onCompletionRule);
  add("Replicated", std::bind_front(replicatedRule, check_controllers));
  add("System", std::bind_front(systemRule, options.system_pod_timeout),
      options.skip_nodes_with_system_pods);
  add("NotSafeToEvict", notSafeToEvictRule);
  add("LocalStorage", localStorageRule, options.skip_nodes_with_local_storage);
  add("Budget", budgetRule);
  return rules;
}

bool isDaemonSetPod(const Pod& pod) {
  return (pod.controller && pod.controller->kind_name == "DaemonSet") ||
         pod.annotations.get(keys::kDaemonSetPod) == "true";
}

std::optional<Time> doNotDisruptEnd(const Pod& pod) {
  const Symbol* value = pod.annotations.find(keys::kDoNotDisrupt);
  if (!value) {
    return std::nullopt;
  }
  if (*value == "true") {
    return Time::max();
  }
  const auto duration = parseDuration(value->view());
  if (!duration || *duration <= Duration::zero()) {
    return std::nullopt;
  }
  return pod.started_at ? *pod.started_at + *duration : Time::max();
}

}  // namespace ebbway
