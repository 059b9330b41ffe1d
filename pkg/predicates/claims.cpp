#include "pkg/predicates/claims.h"

#include <algorithm>
#include <tuple>

namespace ebbway::predicates {
namespace {

// As the API server chooses: the newest, and then the first by name.
const StorageClass* defaultStorageClass(const Snapshot& snapshot) {
  const StorageClass* found = nullptr;
  snapshot.forEach<StorageClass>([&](const StorageClass& candidate) {
    if (candidate.is_default &&
        (found == nullptr ||
         std::tie(candidate.created_at, found->key) > std::tie(found->created_at, candidate.key))) {
      found = &candidate;
    }
  });
  return found;
}

}  // namespace

PodClaim findClaim(const Snapshot& snapshot, const Pod& pod, const Volume& volume) {
  PodClaim found{pod.claimKey(volume)};
  const bool pod_exists = !pod.uid.empty();
  // A new pod gets new ephemeral claims, whatever one of the same name had.
  if (pod_exists || volume.type != Volume::Type::Ephemeral) {
    found.claim = snapshot.find<PersistentVolumeClaim>(found.key);
  }
  found.exists = found.claim != nullptr;
  if (!found.exists && !pod_exists && volume.details && volume.details->claim_template) {
    found.claim = &*volume.details->claim_template;
  }
  if (found.claim) {
    found.volume = snapshot.find<PersistentVolume>({{}, found.claim->volume_name});
    found.storage_class = !found.exists && found.claim->default_class
                              ? defaultStorageClass(snapshot)
                              : snapshot.find<StorageClass>({{}, found.claim->wants.storage_class});
  }
  return found;
}

std::vector<PodClaim> usableClaims(FitContext& context) {
  std::vector<PodClaim> usable;
  Fit& everywhere = context.everywhere;
  for (const Volume& volume : context.pod.spec->volumes) {
    if (!volume.usesClaim() || !context.canRead(Kind::PersistentVolumeClaim)) {
      continue;
    }
    PodClaim found = findClaim(context.snapshot, context.pod, volume);
    const bool ephemeral = volume.type == Volume::Type::Ephemeral;
    if (!found.claim) {
      everywhere.add(ephemeral ? ReasonCode::EphemeralClaimMissing : ReasonCode::ClaimMissing,
                     found.key.name);
    } else if (found.claim->lost) {
      everywhere.add(ReasonCode::ClaimLost, found.key.name, found.claim->volume_name);
    } else if (found.claim->deleting) {
      everywhere.add(ReasonCode::ClaimDeleting, found.key.name);
    } else if (ephemeral && found.exists && found.claim->controller_uid != context.pod.uid) {
      everywhere.add(ReasonCode::ClaimNotOwned, "PVC " + found.key.str(), context.pod.key.str());
    } else if (context.canRead(found.claim->bound() ? Kind::PersistentVolume
                                                    : Kind::StorageClass)) {
      usable.push_back(std::move(found));
    }
  }
  return usable;
}

}  // namespace ebbway::predicates
