#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "pkg/base/symbol.h"

namespace ebbway {

// From best to worst.
enum class FitStatus : uint8_t {
  Fits,
  // Nothing rejects the pod, but something could not be checked.
  Unknown,
  // Removing pods might help.
  Unschedulable,
  Unresolvable,
};

enum class ReasonCode : uint8_t {
  NodeUnschedulable,
  NodeName,
  UntoleratedTaint,
  NodeAffinity,
  HostPorts,
  TooManyPods,
  InsufficientCpu,
  InsufficientMemory,
  InsufficientResource,
  DiskConflict,
  ReadWriteOncePod,
  VolumeLimit,
  VolumeNodeAffinity,
  NoVolumeToBind,
  NotEnoughStorage,
  VolumeMissing,
  UnboundImmediateClaim,
  ClaimMissing,
  ClaimDeleting,
  ClaimLost,
  ClaimNotOwned,
  EphemeralClaimMissing,
  VolumeZone,
  TopologySpread,
  TopologySpreadLabel,
  PodAffinity,
  PodAntiAffinity,
  ExistingAntiAffinity,
  ResourceClaimUnavailable,
  ResourceClaimMissing,
  ResourceClaimDeleting,
  KeepDrainable,
  DrainAt,
  KindUnread,
  ClaimNotProvisioned,
  ResourceClaimNotAllocated,
};

struct Reason {
  ReasonCode code;
  Symbol subject;
  Symbol detail;

  // A bounded name, for metrics.
  std::string_view name() const;
  // kube-scheduler's own wording, where it has the same reason. It never varies between calls.
  std::string text() const;
  bool operator==(const Reason&) const = default;
};

// The answer for one pod on one node.
struct Fit {
  FitStatus status = FitStatus::Fits;
  absl::InlinedVector<Reason, 3> reasons;

  bool fits() const { return status == FitStatus::Fits; }
  bool rejected() const { return status >= FitStatus::Unschedulable; }

  // The status follows from the code. A rejection displaces what was merely unknown.
  void add(ReasonCode code, Symbol subject = {}, Symbol detail = {});
  // The reasons' texts, joined with commas.
  std::string text() const;
};

}  // namespace ebbway
