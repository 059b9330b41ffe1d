#pragma once

#include "pkg/snapshot/snapshot.h"

namespace ebbway {

enum class Component : uint8_t { None, Etcd, ApiServer };

// What part of the control plane the pod is, on the node that it is on.
Component componentOf(const Pod& pod, const Node& node);

// By any role label, or by a static etcd or API server pod.
bool isControlPlane(const NodeInfo& node);
std::vector<const NodeInfo*> controlPlaneNodes(const Snapshot& snapshot);

// A static pod's name, without the node's name that the kubelet adds.
std::string_view staticNameOf(const Pod& pod);

}  // namespace ebbway
