#include "tests/sim/cluster.h"

#include <ranges>

#include "pkg/api/well_known.h"

namespace ebbway::sim {

Snapshot Cluster::list() const {
  Snapshot snapshot;
  for (const Machine& machine : machines_ | std::views::values) {
    snapshot.put(machine.node);
  }
  for (const ObjectPtr& object : others_ | std::views::values) {
    snapshot.put(object);
  }
  for (const PodPtr& pod : pods_ | std::views::values) {
    snapshot.put(pod);
  }
  return snapshot;
}

Machine* Cluster::machineNamed(const Symbol& name) {
  const auto found = machines_.find(name);
  return found == machines_.end() ? nullptr : &found->second;
}

Machine* Cluster::machineOf(const Node& node) {
  Machine* machine = machineNamed(node.name());
  return machine && machine->node->uid == node.uid ? machine : nullptr;
}

PodPtr Cluster::current(const Pod& pod) const {
  const auto found = pods_.find(pod.key.name);
  return found != pods_.end() && found->second->uid == pod.uid ? found->second : nullptr;
}

std::vector<PodPtr> Cluster::podsUnder(const Symbol& key, const Index& index) {
  const auto found = index.find(key);
  return found == index.end()
             ? std::vector<PodPtr>{}
             : std::vector<PodPtr>{std::from_range, found->second | std::views::values};
}

void Cluster::reindex(const PodPtr& before, const PodPtr& after) {
  if (before) {
    by_app_[appOf(*before)].erase(before->key.name);
    by_node_[before->node_name].erase(before->key.name);
  }
  if (after) {
    by_app_[appOf(*after)][after->key.name] = by_node_[after->node_name][after->key.name] = after;
  }
}

void Cluster::put(std::shared_ptr<Object> object) {
  object->version = ++version_;
  if (object->uid.empty()) {
    object->uid = fmt::format("u{}", version_);
  }
  ObjectPtr before;
  const Symbol& name = object->key.name;
  if (object->kind == Kind::Pod) {
    PodPtr& pod = pods_[name];
    reindex(pod, std::static_pointer_cast<const Pod>(object));
    before = std::exchange(pod, std::static_pointer_cast<const Pod>(object));
  } else if (object->kind == Kind::Node) {
    before = std::exchange(machines_[name].node, std::static_pointer_cast<const Node>(object));
  } else {
    before = std::exchange(others_[{object->kind, name}], object);
  }
  const ObjectPtr after = std::move(object);
  for (const Listener& listener : listeners_) {
    listener(before, after);
  }
}

void Cluster::erase(const ObjectPtr& object) {
  // NOLINTNEXTLINE(performance-unnecessary-copy-initialization): it may be the one that we erase.
  const ObjectPtr gone = object;
  timeline_.note("{} is gone", gone->key.name);
  if (gone->kind == Kind::Pod) {
    reindex(pods_.at(gone->key.name), nullptr);
    pods_.erase(gone->key.name);
  } else if (gone->kind == Kind::Node) {
    machines_.erase(gone->key.name);
  } else {
    others_.erase({gone->kind, gone->key.name});
  }
  for (const Listener& listener : listeners_) {
    listener(gone, nullptr);
  }
}

void Cluster::addNode(const NodeSpec& spec) {
  auto node = std::make_shared<Node>();
  node->key.name = spec.name;
  node->labels = {{keys::kHostname, spec.name}};
  if (!spec.zone.empty()) {
    node->zone = spec.zone;
    node->labels = node->labels.with(keys::kZone, spec.zone);
  }
  node->allocatable.cpu = spec.cpu;
  node->allocatable.memory = Bytes{1} << 36;
  node->max_pods = 110;
  if (spec.control_plane) {
    node->labels = node->labels.with(keys::kControlPlaneRole, "");
    node->taints.push_back({keys::kControlPlaneRole});
  }
  node->created_at = std::chrono::floor<std::chrono::seconds>(timeline_.now());
  put(std::move(node));
  Machine& machine = machines_.at(spec.name);
  machine.cordoned_by_others = spec.cordoned;
  machine.upgrade_time = spec.upgrade_time;
  editNode(machine);
}

void Cluster::editNode(Machine& machine, const std::function<void(Node&)>& change) {
  edit(*machine.node, [&](Node& node) {
    if (change) {
      change(node);
    }
    node.unschedulable = machine.cordoned_by_us || machine.cordoned_by_others;
    std::erase_if(node.taints,
                  [](const Taint& taint) { return taint.key == keys::kUnschedulableTaint; });
    if (node.unschedulable) {
      node.taints.push_back({keys::kUnschedulableTaint});
    }
    node.departing = isDeparting(node);
  });
}

void Cluster::beginToEnd(const PodPtr& pod) {
  if (pod->node_name.empty()) {
    erase(pod);
  } else if (!pod->terminating()) {
    timeline_.note("{} on {} begins to end", pod->key.name, pod->node_name);
    edit(*pod, [&](Pod& ending) { ending.deleted_at = timeline_.now(); });
  }
}

Watch::Watch(Timeline& timeline, Cluster& cluster, Duration lag)
    : timeline_(timeline), cluster_(cluster) {
  cluster.listen([this, lag](const ObjectPtr& before, const ObjectPtr& after) {
    if (!on_change_) {
      return;
    }
    Time& due = delivered_at_.at(std::to_underlying((after ? after : before)->kind));
    due = std::max(due, timeline_.now() + timeline_.about(lag));
    timeline_.at(due, [this, before, after, list = lists_] {
      if (list != lists_) {
        return;
      }
      if (after) {
        snapshot_.put(stamped(after));
      } else {
        snapshot_.erase(before->kind, before->key);
      }
      on_change_();
    });
  });
}

// As the mirror does, it times a pod's readiness by its own clock.
ObjectPtr Watch::stamped(const ObjectPtr& object) const {
  const Pod* old = object->kind == Kind::Pod ? snapshot_.find<Pod>(object->key) : nullptr;
  if (!old || old->uid != object->uid || !static_cast<const Pod&>(*object).ready) {
    return object;
  }
  auto pod = std::make_shared<Pod>(static_cast<const Pod&>(*object));
  pod->ready_since = old->ready ? old->ready_since : timeline_.now() + skew_;
  return pod;
}

void Watch::relist(Duration skew, std::function<void()> on_change) {
  skew_ = skew;
  ++lists_;
  snapshot_ = cluster_.list();
  on_change_ = std::move(on_change);
}

}  // namespace ebbway::sim
