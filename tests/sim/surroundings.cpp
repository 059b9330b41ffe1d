#include "tests/sim/surroundings.h"

#include <ranges>

#include "pkg/executor/actions.h"

namespace ebbway::sim {
namespace {

constexpr Duration kLongestDetach = std::chrono::seconds{20};

bool hasDiskOnANode(const Object& object) {
  return object.kind == Kind::Pod && !static_cast<const Pod&>(object).node_name.empty() &&
         !static_cast<const Pod&>(object).spec->volumes.empty();
}

// A claim and its volume are named as their pod is.
void provision(const Symbol& name, Cluster& cluster) {
  cluster.edit(PersistentVolume{}, [&](PersistentVolume& volume) {
    volume.key.name = name;
    volume.claim = {kNamespace, name};
  });
  cluster.edit(PersistentVolumeClaim{}, [&](PersistentVolumeClaim& claim) {
    claim.key = {kNamespace, name};
    claim.volume_name = name;
    claim.bind_completed = true;
  });
}

}  // namespace

Symbol attachmentNameOf(const Pod& pod) {
  return fmt::format("{}@{}", pod.key.name, pod.node_name);
}

Surroundings::Surroundings(const Scenario& scenario, Timeline& timeline, Cluster& cluster)
    : timeline_(timeline), cluster_(cluster) {
  if (scenario.has_load_balancer) {
    cluster.edit(KubeService{}, [](KubeService& service) {
      service.key = {kNamespace, "balancer"};
      service.load_balancer = true;
    });
  }
  if (scenario.fences) {
    cluster.edit(Namespace{},
                 [](Namespace& space) { space.key.name = executor::kNodeLeaseNamespace; });
  }
  for (const PodPtr& pod : cluster.pods() | std::views::values) {
    if (hasDiskOnANode(*pod)) {
      attach(*pod);
    }
  }
  cluster.listen([this](const ObjectPtr& before, const ObjectPtr& after) {
    if (after && hasDiskOnANode(*after)) {
      attach(static_cast<const Pod&>(*after));
    } else if (!after && hasDiskOnANode(*before)) {
      detachSoon(static_cast<const Pod&>(*before));
    }
  });
}

void Surroundings::attach(const Pod& pod) {
  if (!cluster_.get(Kind::PersistentVolume, pod.key.name)) {
    provision(pod.key.name, cluster_);
  }
  if (!cluster_.get(Kind::VolumeAttachment, attachmentNameOf(pod))) {
    cluster_.edit(VolumeAttachment{}, [&](VolumeAttachment& attachment) {
      attachment.key.name = attachmentNameOf(pod);
      attachment.node_name = pod.node_name;
      attachment.volume_name = pod.key.name;
    });
  }
}

void Surroundings::detachSoon(const Pod& pod) {
  timeline_.after(timeline_.about(kLongestDetach), [this, pod] {
    const auto again = cluster_.pods().find(pod.key.name);
    if (const ObjectPtr attachment = cluster_.get(Kind::VolumeAttachment, attachmentNameOf(pod));
        attachment &&
        (again == cluster_.pods().end() || again->second->node_name != pod.node_name)) {
      cluster_.erase(attachment);
    }
  });
}

}  // namespace ebbway::sim
