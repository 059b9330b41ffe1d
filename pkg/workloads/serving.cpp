#include "pkg/workloads/serving.h"

#include <algorithm>

#include "pkg/api/well_known.h"

namespace ebbway {

bool serves(const Pod& pod, const Snapshot& snapshot) {
  const NodeInfo* node = pod.ready && !pod.terminating() ? snapshot.node(pod.node_name) : nullptr;
  return node != nullptr && !node->node().unreachable;
}

Time availableAt(const Pod& pod, const Controller* controller) {
  return controller != nullptr && controller->min_ready_seconds > 0 && pod.ready_since
             ? *pod.ready_since + std::chrono::seconds{controller->min_ready_seconds}
             : Time::min();
}

WorkloadKey topOwnerOf(const Pod& pod, const Snapshot& snapshot) {
  const Controller* controller = snapshot.controllerOf(pod);
  return controller != nullptr && !controller->owner_name.empty() ? ownerKeyOf(*controller)
                                                                  : controllerKeyOf(pod);
}

WorkloadKey replicaKeyOf(const Controller& controller) {
  return controller.kind == Kind::ReplicaSet && !controller.owner_name.empty()
             ? ownerKeyOf(controller)
             : keyOf(controller);
}

WorkloadKey replicaKeyOf(const Pod& pod, const Snapshot& snapshot) {
  if (!pod.ownedBy(Kind::ReplicaSet)) {
    return controllerKeyOf(pod);
  }
  if (const Controller* set = snapshot.controllerOf(pod); set && !set->owner_name.empty()) {
    return ownerKeyOf(*set);
  }
  const WorkloadKey set = controllerKeyOf(pod);
  const std::string_view hash = pod.labels.get(keys::kTemplateHash);
  return !hash.empty() && set.name.view().ends_with(hash) ? deploymentNamedIn(set).value_or(set)
                                                          : set;
}

void Replicas::add(const Pod& pod, const Controller* controller, const Snapshot& snapshot) {
  if (pod.terminating()) {
    return;
  }
  (snapshot.node(pod.node_name) ? pods : pending).push_back(&pod);
  if (serves(pod, snapshot)) {
    ++serving;
    if (const Time time = availableAt(pod, controller); time != Time::min()) {
      available_at.push_back(time);
    }
  }
  size_unknown = size_unknown || controller == nullptr || !controller->wanted_pods;
  if (controller) {
    add(*controller);
  }
}

void Replicas::add(const Controller& controller) {
  if (!std::ranges::contains(controllers, &controller)) {
    controllers.push_back(&controller);
  }
}

int64_t Replicas::available(Time now) const {
  return serving - std::ranges::count_if(available_at, [&](Time time) { return time > now; });
}

int64_t Replicas::wanted() const {
  return std::ranges::fold_left(controllers, int64_t{0}, [](int64_t sum, const Controller* each) {
    return sum + each->wanted_pods.value_or(0);
  });
}

std::vector<const Pod*> Replicas::notServing(const Snapshot& snapshot) const {
  std::vector<const Pod*> found = pending;
  std::ranges::copy_if(pods, std::back_inserter(found),
                       [&](const Pod* pod) { return !serves(*pod, snapshot); });
  return found;
}

Replicas replicasUnder(const WorkloadKey& key, const Snapshot& snapshot) {
  Replicas replicas;
  for (const WorkloadKey& each : snapshot.controllersUnder(key)) {
    const Controller* controller = snapshot.controller(each);
    const bool all_belong = controller != nullptr && !controller->owner_name.empty() &&
                            replicaKeyOf(*controller) == key;
    if (all_belong || (controller != nullptr && each == key)) {
      replicas.add(*controller);
    }
    snapshot.forEachPodOf(each, [&](const Pod& pod) {
      if (all_belong || replicaKeyOf(pod, snapshot) == key) {
        replicas.add(pod, pod.controller->kind ? controller : nullptr, snapshot);
      }
    });
  }
  return replicas;
}

std::vector<const Pod*> podsSelectedBy(const Symbol& ns, const LabelSelector& selector,
                                       const Snapshot& snapshot) {
  std::vector<const Pod*> pods;
  const auto consider = [&](const PodPtr& pod) {
    if (pod->key.ns == ns && selector.matches(pod->labels)) {
      pods.push_back(pod.get());
    }
  };
  snapshot.cohorts()
      .tally(ns, selector)
      .by_node.forEach([&](const Symbol& node, const Tally::Count& /*count*/) {
        std::ranges::for_each(snapshot.node(node)->pods(), consider);
      });
  snapshot.unbound().forEach([&](const ObjectKey& /*key*/, const PodPtr& pod) { consider(pod); });
  return pods;
}

}  // namespace ebbway
