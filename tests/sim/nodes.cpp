#include "tests/sim/nodes.h"

#include <algorithm>
#include <ranges>

#include "pkg/api/well_known.h"

namespace ebbway::sim {
namespace {

constexpr Duration kSchedulerDelay{60};
constexpr Duration kBriefLife = std::chrono::seconds{3};
constexpr Duration kBeatPeriod = std::chrono::seconds{4};
constexpr Duration kSilenceNoticed = std::chrono::seconds{40};
constexpr Duration kSilenceTolerated = std::chrono::seconds{90};

// As kube-scheduler's default profile: the emptiest node, with twice the weight on spreading
// replicas over nodes and zones.
int64_t scoreOf(const Pod& pod, const Node& node, std::span<const PodPtr> others, int64_t in_zone) {
  MilliCpu used = pod.spec->requests.cpu;
  int64_t siblings = 0;
  for (const PodPtr& other : others) {
    used += other->spec->requests.cpu;
    siblings += appOf(*other) == appOf(pod) && !other->terminating() ? 1 : 0;
  }
  return 100 - 100 * used / node.allocatable.cpu - 50 * siblings - 20 * in_zone;
}

}  // namespace

bool fits(const Pod& pod, const Node& node, std::span<const PodPtr> others) {
  MilliCpu used = pod.spec->requests.cpu;
  for (const PodPtr& other : others) {
    used += other->spec->requests.cpu;
    if (!pod.rules().anti_affinity.empty() && appOf(*other) == appOf(pod)) {
      return false;
    }
  }
  const std::string_view tied_to = pod.rules().node_selector.get(keys::kHostname);
  const std::string_view zone = pod.rules().node_selector.get(keys::kZone);
  return node.ready && (zone.empty() || zone == node.zone.view()) && used <= node.allocatable.cpu &&
         pod.spec->firstUntolerated(node) == nullptr &&
         (tied_to.empty() || tied_to == node.name().view());
}

Nodes::Nodes(Timeline& timeline, Cluster& cluster, Controllers& controllers,
             const Scenario& scenario)
    : timeline_(timeline), cluster_(cluster), controllers_(controllers), scenario_(scenario) {
  cluster.listen(std::bind_front(&Nodes::onChange, this));
}

void Nodes::onChange(const ObjectPtr& before, const ObjectPtr& after) {
  if (after && after->kind == Kind::Pod) {
    const auto pod = std::static_pointer_cast<const Pod>(after);
    const auto* old = static_cast<const Pod*>(before.get());
    if (!pod->node_name.empty() &&
        (!old || old->node_name.empty() || old->terminating() != pod->terminating())) {
      tend(pod, timeOf(*pod));
    }
  }
  if (!schedule_due_ && !cluster_.podsOn({}).empty()) {
    schedule_due_ = true;
    timeline_.after(timeline_.about(kSchedulerDelay), [this] { schedule(); });
  }
}

Duration Nodes::timeOf(const Pod& pod) {
  const std::optional<AppSpec::Times>& times = controllers_.appOf(pod).spec.times;
  if (!times) {
    return timeline_.about(scenario_.pod_time);
  }
  return pod.terminating() ? times->end : timeline_.near(times->start);
}

// Any of the best, which has a soft taint only if it must.
Symbol Nodes::chooseNode(const Pod& pod, std::map<Symbol, std::vector<PodPtr>>& binding) {
  absl::flat_hash_map<Symbol, int64_t> by_zone;
  for (const PodPtr& sibling : cluster_.podsOf(appOf(pod))) {
    if (const Machine* host = cluster_.machineNamed(sibling->node_name);
        host && !sibling->terminating()) {
      ++by_zone[host->node->zone];
    }
  }
  std::vector<Symbol> best;
  std::pair<bool, int64_t> best_rank{false, INT64_MIN};
  for (const auto& [name, machine] : cluster_.machines()) {
    const Node& node = *machine.node;
    std::vector<PodPtr> others = cluster_.podsOn(name);
    others.append_range(binding[name]);
    if (!fits(pod, node, others)) {
      continue;
    }
    const std::pair rank{
        !std::ranges::contains(node.taints, TaintEffect::PreferNoSchedule, &Taint::effect),
        scenario_.ranks_nodes ? scoreOf(pod, node, others, by_zone[node.zone]) : 0};
    if (rank > best_rank) {
      best_rank = rank;
      best.clear();
    }
    if (rank == best_rank) {
      best.push_back(name);
    }
  }
  return best.empty() ? Symbol{} : best[timeline_.below(best.size())];
}

// It binds a moment after it has chosen.
void Nodes::schedule() {
  schedule_due_ = false;
  std::vector<PodPtr> pending = cluster_.podsOn({});
  std::erase_if(pending, [&](const PodPtr& pod) { return binding_.contains(pod->key.name); });
  std::map<Symbol, std::vector<PodPtr>> by_node;
  for (const PodPtr& pod : binding_ | std::views::values) {
    by_node[pod->node_name].push_back(pod);
  }
  while (!pending.empty()) {
    std::swap(pending[timeline_.below(pending.size())], pending.back());
    const PodPtr pod = std::move(pending.back());
    pending.pop_back();
    const Symbol node = chooseNode(*pod, by_node);
    if (node.empty()) {
      continue;
    }
    const PodPtr bound = binding_[pod->key.name] = boundTo(*pod, node);
    by_node[node].push_back(bound);
    timeline_.after(timeline_.about(kSchedulerDelay), [this, bound] {
      binding_.erase(bound->key.name);
      const PodPtr now = cluster_.current(*bound);
      if (now && cluster_.machineNamed(bound->node_name)) {
        timeline_.note("{} is bound to {}", bound->key.name, bound->node_name);
        cluster_.edit(*now, [&](Pod& each) {
          each.node_name = bound->node_name;
          each.scheduled_at = timeline_.now();
        });
      } else {
        onChange(nullptr, nullptr);
      }
    });
  }
}

void Nodes::tend(const PodPtr& pod, Duration delay) {
  const Machine* host = cluster_.machineNamed(pod->node_name);
  timeline_.after(delay, [this, pod, boots = host ? host->boots : 0] {
    const PodPtr now = cluster_.current(*pod);
    const Machine* machine = cluster_.machineNamed(pod->node_name);
    if (!now || !machine || !machine->powered || machine->boots != boots ||
        now->terminating() != pod->terminating()) {
      return;
    }
    const App& app = controllers_.appOf(*now);
    if (!now->terminating()) {
      timeline_.note("{} is {}", now->key.name, app.canStart(*now) ? "Ready" : "crashing");
      cluster_.edit(*now, [&](Pod& each) {
        each.phase = PodPhase::Running;
        each.ready = app.canStart(each);
        each.ready_since = timeline_.now();
      });
      if (app.crashes_soon) {
        timeline_.after(kBriefLife, [this, pod] {
          if (const PodPtr same = cluster_.current(*pod)) {
            cluster_.edit(*same, [](Pod& each) { each.ready = false; });
          }
        });
      }
    } else if (!app.never_ends) {
      cluster_.erase(now);
    }
  });
}

void Nodes::falter(const Pod& pod, Duration time) {
  cluster_.edit(pod, [](Pod& each) { each.ready = false; });
  tend(cluster_.pods().at(pod.key.name), time);
}

std::string Nodes::beatOf(const Machine& machine) const {
  const Time last = machine.powered ? timeline_.now() : machine.powered_off_at;
  return fmt::format("{}.{}", machine.boots, (last - Timeline::kStart) / kBeatPeriod);
}

void Nodes::powerOff(Machine& machine) {
  timeline_.note("{} goes down", machine.node->name());
  machine.powered = false;
  machine.powered_off_at = timeline_.now();
  const auto if_still_off = [this, node = machine.node, boots = machine.boots](const auto& happen) {
    return [=, this] {
      if (Machine* same = cluster_.machineOf(*node); same && same->boots == boots) {
        happen(*same);
      }
    };
  };
  timeline_.after(kSilenceNoticed, if_still_off([this](Machine& silent) {
                    timeline_.note("{} is unreachable", silent.node->name());
                    cluster_.editNode(silent, [](Node& node) {
                      node.ready = false;
                      node.unreachable = true;
                    });
                  }));
  // Its pods are marked one by one, and so some time later.
  timeline_.after(kSilenceNoticed + timeline_.about(kSilenceNoticed),
                  if_still_off([this](Machine& silent) {
                    for (const PodPtr& pod : cluster_.podsOn(silent.node->name())) {
                      cluster_.edit(*pod, [](Pod& each) { each.ready = false; });
                    }
                  }));
  timeline_.after(kSilenceTolerated, if_still_off([this](Machine& silent) {
                    for (const PodPtr& pod : cluster_.podsOn(silent.node->name())) {
                      if (!pod->ownedBy(Kind::DaemonSet) && !pod->isMirror()) {
                        cluster_.beginToEnd(pod);
                      }
                    }
                  }));
}

void Nodes::powerOn(Machine& machine) {
  timeline_.note("{} has booted", machine.node->name());
  machine.powered = true;
  ++machine.boots;
  cluster_.editNode(machine, [](Node& node) {
    node.ready = true;
    node.unreachable = false;
  });
  for (const PodPtr& pod : cluster_.podsOn(machine.node->name())) {
    falter(*pod, timeOf(*pod));
  }
}

void Nodes::remove(Machine& machine) {
  const NodePtr node = machine.node;
  cluster_.erase(node);
  for (const PodPtr& pod : cluster_.podsOn(node->name())) {
    cluster_.erase(pod);
  }
}

}  // namespace ebbway::sim
