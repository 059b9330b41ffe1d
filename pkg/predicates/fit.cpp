#include "pkg/predicates/fit.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

namespace ebbway {
namespace {

struct ReasonInfo {
  std::string_view name;
  FitStatus status;
  std::string_view text;
};

const ReasonInfo& reasonInfo(ReasonCode code) {
  using enum FitStatus;
  // In the order of ReasonCode.
  static constexpr auto kReasons = std::to_array<ReasonInfo>({
      {"NodeUnschedulable", Unresolvable, "node(s) were unschedulable"},
      {"NodeName", Unresolvable, "node(s) didn't match the requested node name"},
      {"UntoleratedTaint", Unresolvable, "node(s) had untolerated taint {{{}: {}}}"},
      {"NodeAffinity", Unresolvable, "node(s) didn't match Pod's node affinity/selector"},
      {"HostPorts", Unschedulable, "node(s) didn't have free ports for the requested pod ports"},
      {"TooManyPods", Unschedulable, "Too many pods"},
      {"InsufficientCpu", Unschedulable, "Insufficient cpu"},
      {"InsufficientMemory", Unschedulable, "Insufficient memory"},
      {"InsufficientResource", Unschedulable, "Insufficient {}"},
      {"DiskConflict", Unschedulable, "node(s) had no available disk"},
      {"ReadWriteOncePod", Unschedulable,
       "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already "
       "in-use by another pod"},
      {"VolumeLimit", Unschedulable, "node(s) exceed max volume count"},
      {"VolumeNodeAffinity", Unresolvable, "node(s) didn't match PersistentVolume's node affinity"},
      {"NoVolumeToBind", Unresolvable, "node(s) didn't find available persistent volumes to bind"},
      {"NotEnoughStorage", Unresolvable, "node(s) did not have enough free storage"},
      {"VolumeMissing", Unresolvable, "persistentvolume \"{}\" not found"},
      {"UnboundImmediateClaim", Unresolvable, "pod has unbound immediate PersistentVolumeClaims"},
      {"ClaimMissing", Unresolvable, "persistentvolumeclaim \"{}\" not found"},
      {"ClaimDeleting", Unresolvable, "persistentvolumeclaim \"{}\" is being deleted"},
      {"ClaimLost", Unresolvable,
       "persistentvolumeclaim \"{}\" bound to non-existent persistentvolume \"{}\""},
      {"ClaimNotOwned", Unresolvable, "{} was not created for pod {} (pod is not owner)"},
      {"EphemeralClaimMissing", Unresolvable,
       "waiting for ephemeral volume controller to create the persistentvolumeclaim \"{}\""},
      {"VolumeZone", Unresolvable, "node(s) had no available volume zone"},
      {"TopologySpread", Unschedulable, "node(s) didn't match pod topology spread constraints"},
      {"TopologySpreadLabel", Unresolvable,
       "node(s) didn't match pod topology spread constraints (missing required label)"},
      {"PodAffinity", Unresolvable, "node(s) didn't match pod affinity rules"},
      {"PodAntiAffinity", Unschedulable, "node(s) didn't match pod anti-affinity rules"},
      {"ExistingAntiAffinity", Unschedulable,
       "node(s) didn't satisfy existing pods anti-affinity rules"},
      {"ResourceClaimUnavailable", Unresolvable, "resourceclaim not available on the node"},
      {"ResourceClaimMissing", Unresolvable, "could not find ResourceClaim \"{}\""},
      {"ResourceClaimDeleting", Unresolvable, "resourceclaim \"{}\" is being deleted"},
      {"KeepDrainable", Unresolvable, "node(s) must stay drainable and the pod is pinned"},
      {"DrainAt", Unresolvable, "node(s) are due to be drained and the pod is pinned"},
      {"KindUnread", Unknown, "unknown: {} could not be read"},
      {"ClaimNotProvisioned", Unknown,
       "unknown: persistentvolumeclaim \"{}\" has yet to be provisioned"},
      {"ResourceClaimNotAllocated", Unknown,
       "unknown: a driver has yet to allocate resourceclaim \"{}\""},
  });
  static_assert(kReasons.size() == static_cast<size_t>(ReasonCode::ResourceClaimNotAllocated) + 1);
  return kReasons[static_cast<size_t>(code)];
}

}  // namespace

std::string_view Reason::name() const { return reasonInfo(code).name; }

std::string Reason::text() const {
  return fmt::format(fmt::runtime(reasonInfo(code).text), subject, detail);
}

void Fit::add(ReasonCode code, Symbol subject, Symbol detail) {
  const FitStatus added = reasonInfo(code).status;
  if (added == FitStatus::Unknown && rejected()) {
    return;
  }
  if (added != FitStatus::Unknown && status == FitStatus::Unknown) {
    reasons.clear();
  }
  status = std::max(status, added);
  if (Reason reason{code, std::move(subject), std::move(detail)};
      !std::ranges::contains(reasons, reason)) {
    reasons.push_back(std::move(reason));
  }
}

std::string Fit::text() const {
  std::string joined;
  for (const Reason& reason : reasons) {
    joined += (joined.empty() ? "" : ", ") + reason.text();
  }
  return joined;
}

}  // namespace ebbway
