#pragma once

#include <optional>

#include "pkg/api/storage.h"

namespace ebbway::predicates {

// Where an in-tree cloud disk can be reached once its CSI driver serves it: the driver has a zone
// label of its own. Empty if migration changes nothing about the volume.
std::optional<NodeSelector> migratedAffinity(const PersistentVolume& volume);

}  // namespace ebbway::predicates
