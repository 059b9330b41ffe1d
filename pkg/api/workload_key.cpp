#include "pkg/api/workload_key.h"

namespace ebbway {

WorkloadKey controllerKeyOf(const Pod& pod) {
  static const Symbol bare{"Pod"};
  return pod.controller ? WorkloadKey{pod.key.ns, pod.controller->kind_name, pod.controller->name}
                        : WorkloadKey{pod.key.ns, bare, pod.key.name};
}

WorkloadKey keyOf(const Controller& controller) {
  return {controller.key.ns, infoOf(controller.kind).name, controller.key.name};
}

std::optional<WorkloadKey> deploymentNamedIn(const WorkloadKey& replica_set) {
  static const Symbol deployment{"Deployment"};
  const std::string_view name = replica_set.name.view();
  const size_t dash = name.rfind('-');
  if (replica_set.kind != "ReplicaSet" || dash == std::string_view::npos) {
    return std::nullopt;
  }
  return WorkloadKey{replica_set.ns, deployment, name.substr(0, dash)};
}

}  // namespace ebbway
