#include "pkg/executor/volumes.h"

#include <algorithm>

namespace ebbway::executor {
namespace {

std::vector<Symbol> volumesOf(std::span<const PodPtr> pods, const Snapshot& snapshot) {
  std::vector<Symbol> names;
  for (const PodPtr& pod : pods) {
    for (const Volume& volume : pod->spec->volumes) {
      if (const auto* claim = volume.usesClaim()
                                  ? snapshot.find<PersistentVolumeClaim>(pod->claimKey(volume))
                                  : nullptr;
          claim != nullptr && !claim->volume_name.empty()) {
        names.push_back(claim->volume_name);
      }
    }
  }
  return names;
}

bool isAttached(const Symbol& name, const Node& node, const Snapshot& snapshot) {
  const CowSet<ObjectKey>* attachments = snapshot.attachmentsOn(node.name());
  if (attachments != nullptr &&
      attachments->anyOf([&](const ObjectKey& key, std::monostate /*unused*/) {
        return snapshot.find<VolumeAttachment>(key)->volume_name == name;
      })) {
    return true;
  }
  const auto* volume = snapshot.find<PersistentVolume>({{}, name});
  return volume != nullptr && volume->csi &&
         std::ranges::contains(
             node.attached_volumes,
             fmt::format("kubernetes.io/csi/{}^{}", volume->csi->driver, volume->csi->handle),
             &Symbol::view);
}

}  // namespace

void noteVolumes(std::span<const PodPtr> leaving, const Snapshot& snapshot, Mark& mark) {
  for (const Symbol& name : volumesOf(leaving, snapshot)) {
    if (!std::ranges::contains(mark.volumes, name)) {
      mark.volumes.push_back(name);
    }
  }
}

std::optional<Wait> untilDetached(const NodeInfo& node, const Snapshot& snapshot, Mark& mark) {
  const std::vector<Symbol> in_use = volumesOf(node.pods(), snapshot);
  std::erase_if(mark.volumes, [&](const Symbol& name) {
    return std::ranges::contains(in_use, name) || !isAttached(name, node.node(), snapshot);
  });
  if (mark.volumes.empty()) {
    return std::nullopt;
  }
  return Wait{WaitReason::Volume,
              node.name(),
              {},
              fmt::format("PersistentVolume {} is still attached", mark.volumes.front())};
}

}  // namespace ebbway::executor
