#include "pkg/snapshot/snapshot.h"

#include <algorithm>

namespace ebbway {
namespace {

std::unexpected<Error> unknownNode(const Symbol& name) {
  return fail(ErrorKind::NotFound, "node {} not found", name);
}

template <typename T>
absl::InlinedVector<const T*, 2> selecting(const Pod& pod, const SelectorIndex<T>& index) {
  absl::InlinedVector<const T*, 2> matching;
  index.forEachCandidate(pod.key.ns, pod.labels, [&](const T& object) {
    if (object.selector.matches(pod.labels)) {
      matching.push_back(&object);
    }
  });
  std::ranges::sort(matching, {}, &T::key);
  return matching;
}

}  // namespace

Result<> Snapshot::addNode(NodePtr node) {
  if (state_->nodes.contains(node->name())) {
    return fail(ErrorKind::Conflict, "node {} already exists", node->name());
  }
  put(std::move(node));
  return {};
}

Result<> Snapshot::addNodes(std::span<const NodePtr> nodes) {
  Snapshot trial = *this;
  for (const NodePtr& node : nodes) {
    if (auto added = trial.addNode(node); !added) {
      return added;
    }
  }
  *this = std::move(trial);
  return {};
}

Result<> Snapshot::addNodeWithPods(const NodePtr& node, std::span<const PodPtr> pods) {
  Snapshot trial = *this;
  Result<> added = trial.addNode(node);
  for (const PodPtr& pod : pods) {
    added = added.and_then([&] { return trial.addPod(*pod, node->name()); });
  }
  if (added) {
    *this = std::move(trial);
  }
  return added;
}

Result<> Snapshot::removeNode(const Symbol& name) {
  if (!node(name)) {
    return unknownNode(name);
  }
  const ObjectKey key{{}, name};
  erase(Kind::Node, key);
  state_->unplaced.valueOr(key.name, {}).forEach([&](const ObjectKey& pod, const PodPtr& /*pod*/) {
    erase(Kind::Pod, pod);
  });
  return {};
}

Result<> Snapshot::addPod(const Pod& pod, const Symbol& node_name) {
  if (!node(node_name)) {
    return unknownNode(node_name);
  }
  if (const Pod* present = find<Pod>(pod.key); present && !present->node_name.empty()) {
    return fail(ErrorKind::Conflict, "pod {} is already on node {}", pod.key, present->node_name);
  }
  put(boundTo(pod, node_name));
  return {};
}

Result<> Snapshot::removePod(const ObjectKey& key) {
  if (!find<Pod>(key)) {
    return fail(ErrorKind::NotFound, "pod {} not found", key);
  }
  erase(Kind::Pod, key);
  return {};
}

Result<> Snapshot::fork() {
  if (before_fork_) {
    return fail(ErrorKind::Conflict, "the snapshot is already forked");
  }
  before_fork_ = state_;
  return {};
}

void Snapshot::revert() {
  if (before_fork_) {
    state_ = *std::exchange(before_fork_, std::nullopt);
  }
}

const Object* Snapshot::find(Kind kind, const ObjectKey& key) const {
  const ObjectPtr* object = objects(kind).find(key);
  return object ? object->get() : nullptr;
}

const NodeInfo* Snapshot::node(const Symbol& name) const {
  const auto* info = state_->nodes.find(name);
  return info ? info->get() : nullptr;
}

const NodeInfo* Snapshot::nodeNamed(std::string_view name) const {
  const auto* info = state_->nodes.findBy(Symbol::hashOf(name),
                                          [&](const Symbol& key) { return key.view() == name; });
  return info ? info->get() : nullptr;
}

std::vector<const NodeInfo*> Snapshot::nodesNamed(std::span<const std::string_view> names) const {
  std::vector<size_t> hashes(names.size());
  std::ranges::transform(names, hashes.begin(), Symbol::hashOf);
  state_->nodes.prefetch(hashes);
  // Each pass asks for the memory that the next one reads, so names are compared last.
  std::vector<const NodeInfo*> found(names.size());
  std::vector<const Symbol*> keys(names.size());
  for (size_t i = 0; i < names.size(); ++i) {
    const auto* info = state_->nodes.findBy(hashes[i], [&](const Symbol& key) {
      keys[i] = &key;
      return true;
    });
    found[i] = info ? info->get() : nullptr;
    __builtin_prefetch(found[i]);
  }
  for (size_t i = 0; i < names.size(); ++i) {
    if (found[i]) {
      __builtin_prefetch(&found[i]->node().taints);
      __builtin_prefetch(&found[i]->node().zone);
      __builtin_prefetch(keys[i]->view().data());
    }
  }
  for (size_t i = 0; i < names.size(); ++i) {
    if (found[i] && keys[i]->view() != names[i]) {
      found[i] = nodeNamed(names[i]);
    }
  }
  return found;
}

std::vector<const NodeInfo*> Snapshot::nodes() const {
  std::vector<const NodeInfo*> all;
  all.reserve(nodeCount());
  forEachNode([&](const NodeInfo& info) { all.push_back(&info); });
  std::ranges::sort(all, {}, &NodeInfo::name);
  return all;
}

int64_t Snapshot::newestKubeletIn(const Symbol& pool) const {
  const auto* versions = state_->kubelets.find(pool);
  return versions ? versions->rbegin()->first : 0;
}

const Controller* Snapshot::controllerOf(const Pod& pod) const {
  if (!pod.controller || !pod.controller->kind) {
    return nullptr;
  }
  return static_cast<const Controller*>(
      find(*pod.controller->kind, {pod.key.ns, pod.controller->name}));
}

const Controller* Snapshot::controller(const WorkloadKey& key) const {
  const std::optional<Kind> kind = findKind({}, key.kind.view());
  return kind && isControllerKind(*kind)
             ? static_cast<const Controller*>(find(*kind, {key.ns, key.name}))
             : nullptr;
}

std::vector<WorkloadKey> Snapshot::controllersUnder(const WorkloadKey& key) const {
  static const Symbol replica_set{infoOf(Kind::ReplicaSet).name};
  std::vector<WorkloadKey> all{key};
  const CowSet<ObjectKey> below = state_->revisions.valueOr(key, {});
  below.forEach([&](const ObjectKey& set, std::monostate /*unused*/) {
    all.push_back({key.ns, replica_set, set.name});
  });
  state_->named_sets.valueOr(key, {}).forEach([&](const Symbol& name, std::monostate /*unused*/) {
    if (!below.contains({key.ns, name})) {
      all.push_back({key.ns, replica_set, name});
    }
  });
  return all;
}

const Tally* Snapshot::replicasOf(const Pod& pod) const {
  return pod.controller ? state_->replicas.find(controllerKeyOf(pod)) : nullptr;
}

std::vector<const Tally*> Snapshot::revisionsOf(const Pod& pod) const {
  std::vector<const Tally*> all{replicasOf(pod)};
  if (const Controller* controller = controllerOf(pod)) {
    state_->revisions.valueOr(ownerKeyOf(*controller), {})
        .forEach([&](const ObjectKey& other, std::monostate /*unused*/) {
          if (other != controller->key) {
            all.push_back(state_->replicas.find({other.ns, pod.controller->kind_name, other.name}));
          }
        });
  }
  std::erase(all, nullptr);
  return all;
}

std::vector<const Controller*> Snapshot::revisionsBeside(const Controller& controller) const {
  std::vector<const Controller*> all;
  state_->revisions.valueOr(ownerKeyOf(controller), {})
      .forEach([&](const ObjectKey& key, std::monostate /*unused*/) {
        all.push_back(static_cast<const Controller*>(find(controller.kind, key)));
      });
  std::erase(all, nullptr);
  return all;
}

Budgets Snapshot::budgetsOf(const Pod& pod) const { return selecting(pod, state_->budgets); }

absl::InlinedVector<const KubeService*, 2> Snapshot::servicesOf(const Pod& pod) const {
  return selecting(pod, state_->services);
}

void Snapshot::forEachRepeller(const Pod& pod, const std::function<void(const Pod&)>& visit) const {
  state_->repellers.forEachCandidate(pod.key.ns, pod.labels, visit);
  state_->repellers.forEachCandidate({}, pod.labels, visit);
}

}  // namespace ebbway
