#include "pkg/predicates/checks.h"

namespace ebbway::predicates {

NodeCheck dynamicResources(FitContext& context) {
  const Pod& pod = context.pod;
  Fit& everywhere = context.everywhere;
  std::vector<const NodeSelector*> allocations;
  for (const PodResourceClaim& wanted : pod.spec->resource_claims) {
    if (wanted.from_template && (wanted.claim_name.empty() || pod.uid.empty())) {
      everywhere.add(ReasonCode::ResourceClaimNotAllocated, wanted.name);
      continue;
    }
    if (!context.canRead(Kind::ResourceClaim)) {
      continue;
    }
    const ObjectKey key{pod.key.ns, wanted.claim_name};
    const auto* claim = context.snapshot.find<ResourceClaim>(key);
    if (!claim) {
      everywhere.add(ReasonCode::ResourceClaimMissing, key.str());
    } else if (claim->deleting) {
      everywhere.add(ReasonCode::ResourceClaimDeleting, key.name);
    } else if (wanted.from_template && claim->controller_uid != pod.uid) {
      everywhere.add(ReasonCode::ClaimNotOwned, "ResourceClaim " + key.str(), pod.key.str());
    } else if (!claim->allocated) {
      everywhere.add(ReasonCode::ResourceClaimNotAllocated, key.name);
    } else if (claim->nodes) {
      allocations.push_back(&*claim->nodes);
    }
  }
  if (allocations.empty()) {
    return {};
  }
  return [allocations = std::move(allocations)](const NodeInfo& info, Fit& fit) {
    for (const NodeSelector* nodes : allocations) {
      if (!nodes->matches(info.node().labels, &info.name())) {
        fit.add(ReasonCode::ResourceClaimUnavailable);
      }
    }
  };
}

}  // namespace ebbway::predicates
