#include "pkg/predicates/migrated_volumes.h"

#include <absl/strings/str_split.h>

#include <algorithm>
#include <array>

#include "pkg/api/well_known.h"

namespace ebbway::predicates {
namespace {

struct DriverZoneKey {
  std::string_view plugin;
  std::string_view key;
};

constexpr std::array<DriverZoneKey, 3> kDriverZoneKeys{{
    {"kubernetes.io/aws-ebs", "topology.ebs.csi.aws.com/zone"},
    {"kubernetes.io/gce-pd", "topology.gke.io/zone"},
    {"kubernetes.io/cinder", "topology.cinder.csi.openstack.org/zone"},
}};

bool mentionsKey(const NodeSelector& affinity, const Symbol& key) {
  return std::ranges::any_of(affinity.terms, [&](const NodeSelectorTerm& term) {
    return std::ranges::contains(term.on_labels, key, &Requirement::key);
  });
}

void renameKey(NodeSelector& affinity, const Symbol& from, const Symbol& to) {
  for (NodeSelectorTerm& term : affinity.terms) {
    for (Requirement& requirement : term.on_labels) {
      if (requirement.key == from) {
        requirement.key = to;
      }
    }
  }
}

bool usesBetaKeys(const NodeSelector& affinity, const Labels& labels) {
  return !mentionsKey(affinity, keys::kZone) &&
         (mentionsKey(affinity, keys::kBetaZone) ||
          (!labels.has(keys::kZone) && labels.has(keys::kBetaZone)));
}

}  // namespace

std::optional<NodeSelector> migratedAffinity(const PersistentVolume& volume) {
  const auto* const driver = std::ranges::find(
      kDriverZoneKeys, volume.csi ? volume.csi->in_tree_plugin.view() : "", &DriverZoneKey::plugin);
  if (driver == kDriverZoneKeys.end()) {
    return std::nullopt;
  }
  NodeSelector affinity = volume.node_affinity.value_or(NodeSelector{{NodeSelectorTerm{}}});
  const bool beta = usesBetaKeys(affinity, volume.labels);
  const Symbol& zone_key = beta ? keys::kBetaZone : keys::kZone;
  if (mentionsKey(affinity, zone_key)) {
    renameKey(affinity, zone_key, driver->key);
  } else if (const Symbol* zones = volume.labels.find(zone_key)) {
    Requirement in_zones{driver->key, Operator::In};
    for (const std::string_view zone : absl::StrSplit(zones->view(), "__")) {
      in_zones.values.emplace_back(zone);
    }
    for (NodeSelectorTerm& term : affinity.terms) {
      term.on_labels.push_back(in_zones);
    }
  } else {
    return std::nullopt;
  }
  if (beta) {
    renameKey(affinity, keys::kBetaRegion, keys::kRegion);
  }
  return affinity;
}

}  // namespace ebbway::predicates
