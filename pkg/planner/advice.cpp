#include "pkg/planner/advice.h"

#include "pkg/api/well_known.h"

namespace ebbway::planner {
namespace {

void adviseOnBudget(const PodDisruptionBudget& budget, const Pod& pod, const DrainContext& context,
                    RuleSet rules, Blocker& blocker) {
  const auto say = [&](bool clears, std::string_view what, std::string_view fix) {
    blocker.clears_by_waiting = clears;
    blocker.message = fmt::format("PodDisruptionBudget {} {}", budget.key, what);
    blocker.fix = fix;
  };
  blocker.budgets = {budget.key};
  if (neverAllowsEviction(budget, context.snapshot, pod)) {
    say(false, "allows no disruption even with every pod healthy",
        budget.max_unavailable ? "set the budget's maxUnavailable to 1 or more"
                               : "add a replica, or lower the budget's minAvailable");
  } else if (budget.stale) {
    say(true, "has changed, and its status has yet to follow",
        "wait for the disruption controller");
  } else if (budget.disruptions_allowed <= 0 || context.budgets->of(budget) > 0) {
    say(true,
        fmt::format("allows no disruption now: {} of {} pods are healthy and it needs {}",
                    budget.current_healthy, budget.expected_pods, budget.desired_healthy),
        pod.ready || rules == RuleSet::Autoscaler
            ? "wait for its pods to become Ready, or repair them"
            : "repair its pods, or set the budget's unhealthyPodEvictionPolicy to AlwaysAllow");
  } else if (rules == RuleSet::Autoscaler) {
    say(true, "is used up by nodes earlier in this plan", "drain this node after the others");
  } else {
    say(false, "is used up by pods that nothing recreates",
        "relax the budget, or run its pods under a controller");
  }
}

std::string fixForRule(const Verdict& verdict, RuleSet rules) {
  const bool kubectl = rules == RuleSet::Eviction;
  switch (verdict.reason) {
    case BlockReason::ControllerNotFound:
      return kubectl ? "pass --force to delete it for good"
                     : "restore its controller, or delete the pod";
    case BlockReason::MinReplicasReached:
      return "add replicas, or lower drain.minReplicaCount";
    case BlockReason::NotReplicated:
      return kubectl ? "run it under a controller, or pass --force to delete it for good"
                     : fmt::format("run it under a Deployment, or annotate it {}: \"true\"",
                                   keys::kSafeToEvict);
    case BlockReason::LocalStorageRequested:
      return kubectl ? "pass --delete-emptydir-data if the data may be lost"
                     : fmt::format("if the data may be lost, list {} in the annotation {}",
                                   verdict.subject, keys::kSafeLocalVolumes);
    case BlockReason::UnmovableKubeSystemPod:
      return "cover it with a PodDisruptionBudget";
    case BlockReason::MultiplePdbs:
      return "narrow the budgets' selectors so that only one covers it";
    case BlockReason::BlockedByRule:
      return "change the rule in ebbway's configuration, or the pod so that it no longer matches";
    case BlockReason::BlockedByOnCompletionPod:
      return "wait for it to finish, or remove the annotation";
    default:
      return "remove the annotation from the pod and its template";
  }
}

}  // namespace

std::string workloadOf(const Pod& pod, const Snapshot& snapshot) {
  if (!pod.controller) {
    return fmt::format("Pod {}", pod.key);
  }
  const Controller* controller = snapshot.controllerOf(pod);
  return controller != nullptr && !controller->owner_name.empty()
             ? fmt::format("{} {}/{}", controller->owner_kind, pod.key.ns, controller->owner_name)
             : fmt::format("{} {}/{}", pod.controller->kind_name, pod.key.ns, pod.controller->name);
}

Blocker adviseOnRule(const Verdict& verdict, const Pod& pod, const DrainContext& context,
                     const PlanOptions& options) {
  Blocker blocker{.pod = pod.key,
                  .reason = verdict.reason,
                  .workload = workloadOf(pod, context.snapshot),
                  .message = describeBlock(verdict, pod),
                  .fix = fixForRule(verdict, options.rules)};
  switch (verdict.reason) {
    case BlockReason::NotEnoughPdb:
      adviseOnBudget(*context.snapshot.find<PodDisruptionBudget>({pod.key.ns, verdict.subject}),
                     pod, context, options.rules, blocker);
      break;
    case BlockReason::MultiplePdbs:
      for (const PodDisruptionBudget* budget : context.snapshot.budgetsOf(pod)) {
        blocker.message += fmt::format("{} {}", blocker.budgets.empty() ? ":" : ",", budget->key);
        blocker.budgets.push_back(budget->key);
      }
      break;
    case BlockReason::DoNotDisruptAnnotation:
      blocker.constraint = keys::kDoNotDisrupt.str();
      blocker.clears_by_waiting = doNotDisruptEnd(pod) != Time::max();
      break;
    case BlockReason::NotSafeToEvictAnnotation:
    case BlockReason::BlockedByOnCompletionPod:
      blocker.constraint = keys::kSafeToEvict.str();
      blocker.clears_by_waiting = verdict.reason == BlockReason::BlockedByOnCompletionPod;
      break;
    case BlockReason::UnmovableKubeSystemPod:
      blocker.clears_by_waiting = options.drain.system_pod_timeout && pod.created_at;
      break;
    default:
      blocker.constraint = verdict.subject.str();
  }
  // No rule blocks a pod that has ended.
  if (pod.terminating() || pod.ownedBy(Kind::Job) || pod.spec->active_deadline) {
    blocker.clears_by_waiting = true;
  }
  return blocker;
}

bool isLackOfRoom(ReasonCode code) {
  using enum ReasonCode;
  return code == TooManyPods || code == InsufficientCpu || code == InsufficientMemory ||
         code == InsufficientResource || code == VolumeLimit;
}

std::string_view fixForMisfit(ReasonCode code) {
  using enum ReasonCode;
  if (isLackOfRoom(code)) {
    return "add a node, or free room on the others";
  }
  switch (code) {
    case NodeUnschedulable:
      return "uncordon a node, or add one";
    case NodeName:
      return "remove nodeName from its template";
    case UntoleratedTaint:
    case NodeAffinity:
    case KeepDrainable:
    case DrainAt:
      return "add a node that it may run on, or widen its node selector, affinity or tolerations";
    case HostPorts:
      return "add a node on which its host ports are free";
    case TopologySpread:
    case TopologySpreadLabel:
      return "add room in this node's topology domain, or relax the spread constraint with "
             "nodeTaintsPolicy: Honor or whenUnsatisfiable: ScheduleAnyway";
    case PodAffinity:
      return "make room beside the pods that it must join, or make the affinity preferred";
    case PodAntiAffinity:
    case ExistingAntiAffinity:
      return "add a node, or make the anti-affinity preferred";
    case VolumeNodeAffinity:
    case VolumeZone:
      return "add a node that can reach its volume, or move the data";
    case KindUnread:
      return "let ebbway read those objects";
    case ResourceClaimUnavailable:
    case ResourceClaimMissing:
    case ResourceClaimDeleting:
    case ResourceClaimNotAllocated:
      return "check that its devices are to be had on another node";
    default:
      return "check that its volumes can be used from another node";
  }
}

}  // namespace ebbway::planner
