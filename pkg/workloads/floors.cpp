#include "pkg/workloads/floors.h"

#include <absl/container/flat_hash_map.h>

#include <ranges>

#include "pkg/api/well_known.h"
#include "pkg/workloads/control_plane.h"

namespace ebbway {
namespace {

// With fewer members there is no majority to keep.
constexpr int64_t kSmallestQuorum = 3;

int64_t majorityOf(int64_t members) { return members / 2 + 1; }

// Whether the node runs a pod of the component, and whether all such pods serve.
std::pair<bool, bool> podsOf(Component component, const NodeInfo& node, const Snapshot& snapshot) {
  bool runs = false;
  bool all_serve = true;
  for (const PodPtr& pod : node.pods()) {
    if (componentOf(*pod, node.node()) == component) {
      runs = true;
      all_serve = all_serve && serves(*pod, snapshot);
    }
  }
  return {runs, all_serve};
}

// Where no node has the etcd role, every control-plane node is taken to be a member, for etcd may
// run outside any pod.
std::vector<const NodeInfo*> membersAmong(std::vector<const NodeInfo*> nodes, Component component,
                                          const Snapshot& snapshot) {
  const auto has_etcd_role = [](const NodeInfo* node) {
    return node->node().labels.has(keys::kEtcdRole);
  };
  if (std::ranges::any_of(nodes, has_etcd_role)) {
    std::erase_if(nodes, [&](const NodeInfo* node) {
      const Labels& labels = node->node().labels;
      const bool has_role = component == Component::Etcd ? has_etcd_role(node)
                                                         : labels.has(keys::kControlPlaneRole) ||
                                                               labels.has(keys::kMasterRole);
      return !has_role && !podsOf(component, *node, snapshot).first;
    });
  }
  return nodes;
}

}  // namespace

Floor::Verdict Floor::without(const Share& share) const {
  if (share.serving == 0 || available - share.available >= needed) {
    return Verdict::Holds;
  }
  return size - share.members < needed ? Verdict::Never : Verdict::NotNow;
}

const Floor& Floors::find(const Key& key, const std::function<void(Floor&)>& fill) const {
  const auto [entry, is_new] = found_.try_emplace(key);
  Floor& floor = entry->second;
  if (is_new) {
    floor.of = key.first;
    floor.key = key.second;
    floor.name = key.second.str();
    floor.needed = 1;
    fill(floor);
    const int64_t spare = std::max<int64_t>(0, floor.available - floor.needed);
    floor.wave_share.disruptions_allowed =
        floor.one_at_a_time ? std::min<int64_t>(1, spare) : spare;
  }
  return floor;
}

void Floors::enrol(std::span<const Pod* const> pods, Floor& floor) const {
  for (const Pod* pod : pods) {
    floor.available += isAvailable(*pod, snapshot_, now_) ? 1 : 0;
    floor.nodes.insert(pod->node_name);
  }
}

// A controller whose pods are all selected counts with those that it has yet to make.
void Floors::enrolSelected(const Symbol& ns, const LabelSelector& selector, Floor& floor) const {
  const std::vector<const Pod*> pods = podsSelectedBy(ns, selector, snapshot_);
  enrol(pods, floor);
  absl::flat_hash_map<const Controller*, int64_t> live;
  for (const Pod* pod : pods) {
    // A released pod has a replacement, which its controller counts.
    live[snapshot_.controllerOf(*pod)] +=
        pod->terminating() || pod->annotations.has(keys::kReleased) ? 0 : 1;
  }
  for (const auto& [controller, selected] : live) {
    int64_t all = 0;
    if (controller) {
      snapshot_.forEachPodOf(keyOf(*controller),
                             [&](const Pod& pod) { all += pod.terminating() ? 0 : 1; });
    }
    const bool is_whole = controller != nullptr && all == selected;
    floor.size += std::max<int64_t>(
        selected, is_whole ? controller->wanted_pods.value_or(controller->desired_nodes) : 0);
  }
}

const Floor* Floors::quorumOf(const Pod& pod, const Membership& membership) const {
  const Controller* set = snapshot_.controllerOf(pod);
  // A cluster of one node loses everything with it, whatever the order.
  if (!pod.ownedBy(Kind::StatefulSet) || membership.gang || snapshot_.nodeCount() == 1 ||
      pod.annotations.get(keys::kQuorum) == "false" || (set && set->no_quorum)) {
    return nullptr;
  }
  const Floor& quorum = find({Floor::Of::StatefulSet, controllerKeyOf(pod)}, [&](Floor& floor) {
    const Workload& workload = workloads_.find(controllerKeyOf(pod));
    const std::vector<const Pod*>& members = workload.pods;
    enrol(members, floor);
    floor.size = std::max(workload.wanted(), std::ssize(members) + std::ssize(workload.pending));
    floor.needed = majorityOf(floor.size);
    floor.one_at_a_time = std::ranges::all_of(
        members, [&](const Pod* each) { return snapshot_.budgetsOf(*each).empty(); });
  });
  return quorum.size >= kSmallestQuorum ? &quorum : nullptr;
}

const Floor& Floors::controlPlane(Floor::Of of, const NodeInfo& known) const {
  return find({of, {}}, [&](Floor& floor) {
    const Component component = of == Floor::Of::Etcd ? Component::Etcd : Component::ApiServer;
    std::vector<const NodeInfo*> nodes = controlPlaneNodes(snapshot_);
    if (!std::ranges::contains(nodes, &known)) {
      nodes.push_back(&known);
    }
    nodes = membersAmong(std::move(nodes), component, snapshot_);
    const bool runs_in_pods = std::ranges::any_of(
        nodes, [&](const NodeInfo* node) { return podsOf(component, *node, snapshot_).first; });
    for (const NodeInfo* node : nodes) {
      floor.nodes.insert(node->name());
      const auto [runs, all_serve] = podsOf(component, *node, snapshot_);
      if (node->node().ready && all_serve && runs == runs_in_pods) {
        up_.emplace(of, node->name());
        ++floor.available;
      }
    }
    floor.name = of == Floor::Of::Etcd ? "etcd" : "the API server";
    floor.size = std::ssize(nodes);
    floor.needed = of == Floor::Of::Etcd ? majorityOf(floor.size) : 1;
  });
}

std::vector<Loss> Floors::lossesOfControlPlane(const NodeInfo& node) const {
  std::vector<Loss> losses;
  for (const Floor::Of of : {Floor::Of::Etcd, Floor::Of::ApiServers}) {
    if (isControlPlane(node) && controlPlane(of, node).nodes.contains(node.name())) {
      const int64_t up = up_.contains({of, node.name()}) ? 1 : 0;
      losses.push_back({&controlPlane(of, node), {1, up, up}});
    }
  }
  return losses;
}

void Floors::addServices(const Pod& pod, FloorList& floors) const {
  static const Symbol kind{"Service"};
  for (const KubeService* service : snapshot_.servicesOf(pod)) {
    floors.push_back(
        &find({Floor::Of::Service, {pod.key.ns, kind, service->key.name}},
              [&](Floor& floor) { enrolSelected(pod.key.ns, service->selector, floor); }));
  }
}

FloorList Floors::ofEvicted(const Pod& pod, const Membership& membership) const {
  FloorList floors;
  if (const Floor* quorum = quorumOf(pod, membership)) {
    floors.push_back(quorum);
  } else if (const NodeInfo* node = snapshot_.node(pod.node_name);
             !pod.assumed && !pod.isMirror() && componentOf(pod, node->node()) == Component::Etcd &&
             controlPlane(Floor::Of::Etcd, *node).size >= kSmallestQuorum) {
    floors.push_back(&controlPlane(Floor::Of::Etcd, *node));
  }
  // A gang's or a Job's Service only names its pods for each other.
  if (membership.workload && membership.workload->is_service) {
    addServices(pod, floors);
  }
  return floors;
}

FloorList Floors::ofStaying(const Pod& pod, const Membership& membership) const {
  static const Symbol budget_kind{"PodDisruptionBudget"};
  FloorList floors;
  if (const Floor* quorum = quorumOf(pod, membership)) {
    floors.push_back(quorum);
  }
  const Workload* workload = membership.workload;
  if (workload && workload->is_service) {
    floors.push_back(&find({Floor::Of::Workload, workload->key}, [&](Floor& floor) {
      enrol(workload->pods, floor);
      floor.name = workloadOf(pod, snapshot_);
      floor.size = std::max(workload->wanted(), std::ssize(workload->pods));
    }));
  }
  // The control plane has floors of its own.
  if (!membership.gang && !pod.ownedBy(Kind::Job) &&
      componentOf(pod, snapshot_.node(pod.node_name)->node()) == Component::None) {
    addServices(pod, floors);
  }
  // From its spec, for the disruption controller cannot count a DaemonSet's pods.
  for (const PodDisruptionBudget* budget : snapshot_.budgetsOf(pod)) {
    floors.push_back(
        &find({Floor::Of::Budget, {pod.key.ns, budget_kind, budget->key.name}}, [&](Floor& floor) {
          enrolSelected(pod.key.ns, budget->selector, floor);
          floor.needed = floor.size - budget->mostDisruptions(floor.size);
        }));
  }
  return floors;
}

void Floors::count(const Pod& pod, const FloorList& floors, std::vector<Loss>& losses) const {
  for (const Floor* floor : pod.terminating() ? FloorList{} : floors) {
    auto loss = std::ranges::find(losses, floor, &Loss::floor);
    if (loss == losses.end()) {
      loss = losses.insert(loss, {floor, {}, &pod});
    }
    ++loss->share.members;
    loss->share.serving += serves(pod, snapshot_) ? 1 : 0;
    loss->share.available += isAvailable(pod, snapshot_, now_) ? 1 : 0;
  }
}

}  // namespace ebbway
