#include "pkg/workloads/control_plane.h"

#include <absl/strings/strip.h>

#include "pkg/api/well_known.h"

namespace ebbway {
namespace {

const Symbol kSystemNamespace{"kube-system"};

bool hasRoleLabel(const Node& node) {
  return node.labels.has(keys::kControlPlaneRole) || node.labels.has(keys::kMasterRole) ||
         node.labels.has(keys::kEtcdRole);
}

// Names are matched whole: workers may run a static kube-apiserver-proxy.
Component componentNamed(std::string_view name) {
  if (name == "etcd" || name == "etcd-manager-main") {
    return Component::Etcd;
  }
  return name == "kube-apiserver" ? Component::ApiServer : Component::None;
}

}  // namespace

std::string_view staticNameOf(const Pod& pod) {
  std::string_view name = pod.key.name.view();
  return absl::ConsumeSuffix(&name, pod.node_name.view()) ? absl::StripSuffix(name, "-") : name;
}

Component componentOf(const Pod& pod, const Node& node) {
  static const Symbol label{"component"};
  if (!pod.isMirror()) {
    // Anybody may run an etcd of their own elsewhere.
    return pod.key.ns == kSystemNamespace && hasRoleLabel(node)
               ? componentNamed(pod.labels.get(label))
               : Component::None;
  }
  const Component labelled = componentNamed(pod.labels.get(label));
  return labelled != Component::None ? labelled : componentNamed(staticNameOf(pod));
}

bool isControlPlane(const NodeInfo& node) {
  return hasRoleLabel(node.node()) || std::ranges::any_of(node.pods(), [&](const PodPtr& pod) {
           return componentOf(*pod, node.node()) != Component::None;
         });
}

std::vector<const NodeInfo*> controlPlaneNodes(const Snapshot& snapshot) {
  static const Symbol node_kind{"Node"};
  std::vector<const NodeInfo*> nodes;
  snapshot.forEachNode([&](const NodeInfo& node) {
    bool found = hasRoleLabel(node.node());
    snapshot.forEachPodOf({kSystemNamespace, node_kind, node.name()}, [&](const Pod& pod) {
      found = found || componentOf(pod, node.node()) != Component::None;
    });
    if (found) {
      nodes.push_back(&node);
    }
  });
  return nodes;
}

}  // namespace ebbway
