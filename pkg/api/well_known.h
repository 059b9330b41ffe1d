#pragma once

#include <algorithm>
#include <array>

#include "pkg/base/symbol.h"

// Label, annotation and taint keys that mean something to ebbway.
namespace ebbway::keys {

inline const Symbol kHostname{"kubernetes.io/hostname"};
inline const Symbol kOs{"kubernetes.io/os"};
inline const Symbol kArch{"kubernetes.io/arch"};
inline const Symbol kZone{"topology.kubernetes.io/zone"};
inline const Symbol kRegion{"topology.kubernetes.io/region"};
inline const Symbol kBetaZone{"failure-domain.beta.kubernetes.io/zone"};
inline const Symbol kBetaRegion{"failure-domain.beta.kubernetes.io/region"};
inline const Symbol kInstanceType{"node.kubernetes.io/instance-type"};
inline const Symbol kBetaInstanceType{"beta.kubernetes.io/instance-type"};
inline const Symbol kControlPlaneRole{"node-role.kubernetes.io/control-plane"};
inline const Symbol kMasterRole{"node-role.kubernetes.io/master"};
inline const Symbol kEtcdRole{"node-role.kubernetes.io/etcd"};
inline const Symbol kMachineOwner{"cluster.x-k8s.io/owner-name"};
inline const Symbol kNamespaceName{"kubernetes.io/metadata.name"};
inline const Symbol kUnschedulableTaint{"node.kubernetes.io/unschedulable"};
inline const Symbol kNotReadyTaint{"node.kubernetes.io/not-ready"};
inline const Symbol kUnreachableTaint{"node.kubernetes.io/unreachable"};
inline const Symbol kOutOfServiceTaint{"node.kubernetes.io/out-of-service"};
inline const Symbol kIndexFailures{"batch.kubernetes.io/job-index-failure-count"};
inline const Symbol kTemplateHash{"pod-template-hash"};
inline const Symbol kRevisionHash{"controller-revision-hash"};
inline const Symbol kVpaUpdates{"vpaUpdates"};
inline const Symbol kNotBalanced{"node.kubernetes.io/exclude-from-external-load-balancers"};
inline const Symbol kMirrorPod{"kubernetes.io/config.mirror"};

inline const Symbol kSafeToEvict{"cluster-autoscaler.kubernetes.io/safe-to-evict"};
inline const Symbol kSafeLocalVolumes{
    "cluster-autoscaler.kubernetes.io/safe-to-evict-local-volumes"};
inline const Symbol kDaemonSetPod{"cluster-autoscaler.kubernetes.io/daemonset-pod"};
inline const Symbol kScaleDownDisabled{"cluster-autoscaler.kubernetes.io/scale-down-disabled"};
inline const Symbol kDeletionCandidateTaint{"DeletionCandidateOfClusterAutoscaler"};
inline const Symbol kToBeDeletedTaint{"ToBeDeletedByClusterAutoscaler"};
inline const Symbol kDisruptedTaint{"karpenter.sh/disrupted"};
inline const Symbol kDoNotDisrupt{"karpenter.sh/do-not-disrupt"};

inline const Symbol kKeepDrainable{"ebbway.io/keep-drainable"};
inline const Symbol kDrainAt{"ebbway.io/drain-at"};
inline const Symbol kDrainMark{"ebbway.io/drain"};
inline const Symbol kSteeringTaint{"ebbway.io/steering"};
inline const Symbol kPreemptible{"ebbway.io/preemptible"};
inline const Symbol kClaims{"ebbway.io/claims"};
inline const Symbol kOfferWanted{"ebbway.io/offer-wanted"};
inline const Symbol kStartFirst{"ebbway.io/start-first"};
inline const Symbol kStartFirstFailed{"ebbway.io/start-first-failed"};
inline const Symbol kReleased{"ebbway.io/released"};
inline const Symbol kQuorum{"ebbway.io/quorum"};
inline const Symbol kWait{"ebbway.io/wait"};
inline const Symbol kLintIgnore{"ebbway.io/lint-ignore"};

// Whether any decision reads this annotation, leaving aside users' own drain rules.
inline bool isUsedAnnotation(std::string_view key) {
  static constexpr auto kPrefixes = std::to_array<std::string_view>(
      {"ebbway.io/", "cluster-autoscaler.kubernetes.io/", "karpenter.sh/do-not-disrupt",
       "kubernetes.io/config.mirror", "preemption-toleration.scheduling.x-k8s.io/",
       "pv.kubernetes.io/bind-completed", "volume.kubernetes.io/selected-node",
       "volume.beta.kubernetes.io/storage-class", "storageclass.kubernetes.io/is-default-class",
       "storage.alpha.kubernetes.io/migrated-plugins",
       "batch.kubernetes.io/job-index-failure-count", "scheduling.k8s.io/group-name",
       "cluster.x-k8s.io/owner-name", "vpaUpdates"});
  return std::ranges::any_of(kPrefixes,
                             [&](std::string_view prefix) { return key.starts_with(prefix); });
}

}  // namespace ebbway::keys
