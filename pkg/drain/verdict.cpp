#include "pkg/drain/verdict.h"

#include <fmt/format.h>

#include "pkg/api/well_known.h"

namespace ebbway {

std::string_view nameOf(BlockReason reason) {
  static constexpr std::array<std::string_view, static_cast<size_t>(BlockReason::BlockedByRule) + 1>
      kNames{"None",
             "ControllerNotFound",
             "MinReplicasReached",
             "NotReplicated",
             "LocalStorageRequested",
             "NotSafeToEvictAnnotation",
             "UnmovableKubeSystemPod",
             "NotEnoughPdb",
             "BlockedByOnCompletionPod",
             "NoPlaceToMovePods",
             "ScaleDownDisabledAnnotation",
             "DoNotDisruptAnnotation",
             "MultiplePdbs",
             "BlockedByRule"};
  return kNames[static_cast<size_t>(reason)];
}

std::string describeBlock(const Verdict& verdict, const Pod& pod) {
  const std::string owner =
      pod.controller ? fmt::format("{} {}", pod.controller->kind_name, pod.controller->name) : "";
  const auto annotated = [&](const Symbol& key) {
    return fmt::format("it is annotated {}: \"{}\"", key, pod.annotations.get(key));
  };
  switch (verdict.reason) {
    case BlockReason::ControllerNotFound:
      return fmt::format("its {} does not exist", owner);
    case BlockReason::MinReplicasReached:
      return fmt::format("its {} has fewer replicas than drain.minReplicaCount", owner);
    case BlockReason::NotReplicated:
      return pod.controller ? fmt::format("its {} is not known to recreate pods", owner)
                            : "it has no controller to recreate it";
    case BlockReason::LocalStorageRequested:
      return fmt::format("it keeps data on the node in volume {}", verdict.subject);
    case BlockReason::NotSafeToEvictAnnotation:
    case BlockReason::BlockedByOnCompletionPod:
      return annotated(keys::kSafeToEvict);
    case BlockReason::DoNotDisruptAnnotation:
      return annotated(keys::kDoNotDisrupt);
    case BlockReason::UnmovableKubeSystemPod:
      return "it is in kube-system and no PodDisruptionBudget covers it";
    case BlockReason::NotEnoughPdb:
      return fmt::format("PodDisruptionBudget {}/{} allows no disruption", pod.key.ns,
                         verdict.subject);
    case BlockReason::MultiplePdbs:
      return "more than one PodDisruptionBudget covers it, and the Eviction API refuses such pods";
    case BlockReason::BlockedByRule:
      return fmt::format("the configured rule \"{}\" blocks it", verdict.subject);
    case BlockReason::NoPlaceToMovePods:
      return "it fits on no other node";
    case BlockReason::ScaleDownDisabledAnnotation:
      return fmt::format("its node is annotated {}", keys::kScaleDownDisabled);
    case BlockReason::None:
      break;
  }
  return {};
}

}  // namespace ebbway
