#include "pkg/scoring/safeguards.h"

#include "pkg/base/listed.h"

namespace ebbway {

// clang-format off
EBBWAY_LIST(Safeguard, allSafeguards,
    kDepartingNodes,
    kRepeatedFailedBinds,
    kPlatform,
    kFailedBinds,
    kSoftTaints,
    kPodPreferences,
    kReplicaSpread,
    kBudgetThirds,
    kBudgetSpread,
    kHotSpots,
    kUpgradeTurn,
    kReplicasApart)
// clang-format on

}  // namespace ebbway
