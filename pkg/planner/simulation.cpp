#include "pkg/planner/simulation.h"

#include <algorithm>

#include "pkg/planner/pod_rules.h"

namespace ebbway::planner {
namespace {

// Past this, indexing the edits is cheaper than looking through them for each pod.
constexpr size_t kMaxUnindexed = 256;
constexpr Work kPodEditWork = 5;
constexpr Work kIndexWork = 30;
constexpr Work kPrepareWork = 10;

bool selects(const auto& terms, const Pod& pod) {
  return std::ranges::any_of(terms,
                             [&](const auto& term) { return term.selector.matches(pod.labels); });
}

// Whether `other` can bear on the pod's fit on nodes that `other` is not on. Errs towards yes.
bool reachesAcrossNodes(const Pod& other, const Pod& pod) {
  const PlacementRules& rules = pod.rules();
  const auto shared_claim = [&](const Volume& volume) {
    return volume.usesClaim() && std::ranges::contains(other.spec->volumes, volume.id, &Volume::id);
  };
  return selects(other.rules().anti_affinity, pod) || selects(rules.anti_affinity, other) ||
         selects(rules.affinity, other) || selects(rules.hard_spread, other) ||
         std::ranges::any_of(pod.spec->volumes, shared_claim);
}

}  // namespace

Node uncordoned(Node node) {
  node.unschedulable = false;
  std::erase_if(node.taints, [](const Taint& taint) {
    return taint.key == drainTaint(RuleSet::Eviction) ||
           taint.key == drainTaint(RuleSet::Autoscaler);
  });
  return node;
}

Simulation::Simulation(Snapshot snapshot, const PlanOptions& options)
    : snapshot_(std::move(snapshot)), options_(options) {
  std::vector<const NodeInfo*> nodes = snapshot_.nodes();
  for (const NodeInfo* info : nodes) {
    largest_cpu_ = std::max(largest_cpu_, info->node().allocatable.cpu);
    largest_memory_ = std::max(largest_memory_, info->node().allocatable.memory);
  }
  std::ranges::stable_sort(nodes, std::greater{}, [&](const NodeInfo* info) {
    const Resources& allocatable = info->node().allocatable;
    return std::min(sizeOf(allocatable.cpu - info->requested().cpu, 0),
                    sizeOf(0, allocatable.memory - info->requested().memory));
  });
  nodes_.reserve(nodes.size());
  rooms_.resize(nodes.size());
  draining_.resize(nodes.size());
  for (const NodeInfo* info : nodes) {
    ids_[info->name()] = nodes_.size();
    nodes_.push_back(*info);
    refreshRoom(nodes_.size() - 1);
  }
}

double Simulation::sizeOf(MilliCpu cpu, Bytes memory) const {
  return std::max(static_cast<double>(cpu) / static_cast<double>(largest_cpu_),
                  static_cast<double>(memory) / static_cast<double>(largest_memory_));
}

void Simulation::refreshRoom(NodeId id) {
  const Node& node = nodes_[id].node();
  const Resources& requested = nodes_[id].requested();
  Room& room = rooms_[id];
  room.cpu = std::max<MilliCpu>(0, node.allocatable.cpu - requested.cpu);
  room.memory = std::max<Bytes>(0, node.allocatable.memory - requested.memory);
  // The autoscaler passes over cordoned nodes whatever a pod tolerates.
  room.open =
      node.ready && !draining_[id] && (!node.unschedulable || options_.rules == RuleSet::Eviction);
}

void Simulation::setNode(NodeId id, NodePtr node, bool draining) {
  if (draining && options_.deleted) {
    snapshot_.erase(Kind::Node, node->key);
  } else {
    snapshot_.put(node);
  }
  nodes_[id].setNode(std::move(node));
  draining_[id] = draining;
  refreshRoom(id);
  spend(kIndexWork);
}

void Simulation::editNode(NodeId id, NodePtr node, bool draining) {
  log_.push_back({Edit::Type::SetNode, id, nullptr, nodes_[id].nodePtr(), draining_[id], true});
  setNode(id, std::move(node), draining);
}

void Simulation::close(NodeId id) {
  auto closed = std::make_shared<Node>(nodes_[id].node());
  closed->taints.push_back({drainTaint(options_.rules)});
  editNode(id, std::move(closed), true);
}

void Simulation::reopen(NodeId id) {
  editNode(id, std::make_shared<Node>(uncordoned(nodes_[id].node())), false);
}

void Simulation::evict(PodPtr pod, NodeId from) {
  nodes_[from].remove(*pod);
  refreshRoom(from);
  log_.push_back({Edit::Type::Evict, from, std::move(pod)});
  spend(kPodEditWork);
}

void Simulation::place(const Pod& pod, NodeId to) {
  auto placed = std::make_shared<Pod>(pod);
  placed->node_name = nodes_[to].name();
  placed->phase = PodPhase::Running;
  placed->ready = true;
  nodes_[to].add(placed);
  refreshRoom(to);
  log_.push_back({Edit::Type::Place, to, std::move(placed)});
  spend(kPodEditWork);
}

void Simulation::index(Edit& edit) {
  edit.type == Edit::Type::Place ? snapshot_.put(edit.pod)
                                 : snapshot_.erase(Kind::Pod, edit.pod->key);
  edit.indexed = true;
  spend(kIndexWork);
}

PodFit Simulation::prepare(const Pod& pod) {
  // The check for nominated pods reads whole nodes from the snapshot.
  const bool everything =
      log_.size() - first_unindexed_ > kMaxUnindexed || !snapshot_.nominees().empty();
  // A pod and its replacements look alike here, so their edits are indexed in order.
  for (Edit& edit : std::span{log_}.subspan(first_unindexed_)) {
    if (!edit.indexed && (everything || reachesAcrossNodes(*edit.pod, pod))) {
      index(edit);
    }
  }
  if (everything) {
    first_unindexed_ = log_.size();
  }
  spend(kPrepareWork);
  return {snapshot_, pod, options_.predicates};
}

void Simulation::undoUntil(size_t size) {
  for (; log_.size() > size; log_.pop_back()) {
    Edit& edit = log_.back();
    if (edit.type == Edit::Type::SetNode) {
      setNode(edit.node, std::move(edit.node_before), edit.was_draining);
      continue;
    }
    const bool was_placed = edit.type == Edit::Type::Place;
    was_placed ? nodes_[edit.node].remove(*edit.pod) : nodes_[edit.node].add(edit.pod);
    refreshRoom(edit.node);
    if (edit.indexed) {
      edit.type = was_placed ? Edit::Type::Evict : Edit::Type::Place;
      index(edit);
    }
  }
  first_unindexed_ = std::min(first_unindexed_, size);
}

}  // namespace ebbway::planner
