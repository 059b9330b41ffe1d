#include "tests/sim/incidents.h"

#include <algorithm>
#include <ranges>

#include "pkg/api/well_known.h"

namespace ebbway::sim {
namespace {

using std::chrono::seconds;

constexpr auto kIncidentNames = std::to_array<std::string_view>({"kill -9",
                                                                 "an interrupt",
                                                                 "an uncordon",
                                                                 "an outage of the API server",
                                                                 "a scale-down",
                                                                 "another drain's release",
                                                                 "two interrupts",
                                                                 "a cordon",
                                                                 "a scale-up",
                                                                 "a rollout",
                                                                 "a bad rollout",
                                                                 "a pod that falters",
                                                                 "pods that crash",
                                                                 "pods that never end",
                                                                 "new pods that soon crash",
                                                                 "a node that dies",
                                                                 "a node that is deleted",
                                                                 "a command that fails",
                                                                 "an etcd that stays down",
                                                                 "a command that hangs",
                                                                 "a right that is withdrawn"});
static_assert(kIncidentNames.size() == kIncidentCount);

Cluster& withNodes(Cluster& cluster, const Scenario& scenario) {
  for (const NodeSpec& node : scenario.nodes) {
    cluster.addNode(node);
  }
  return cluster;
}

// Null if none passes the test.
template <typename Map, typename Test>
auto* anyOf(Map& map, Timeline& timeline, const Test& test) {
  std::vector<decltype(&map.begin()->second)> passing;
  for (auto& [name, value] : map) {
    if (test(value)) {
      passing.push_back(&value);
    }
  }
  return passing.empty() ? nullptr : passing[timeline.below(passing.size())];
}

void disturbNode(Incident incident, Stage& stage) {
  Machine* machine = anyOf(stage.cluster.machines(), stage.timeline, [&](const Machine& each) {
    return incident == Incident::Uncordon
               ? each.cordoned_by_us
               : each.powered && !each.node->labels.has(keys::kControlPlaneRole);
  });
  if (!machine) {
    return;
  }
  const Symbol name = machine->node->name();
  stage.timeline.note("  on {}", name);
  if (incident == Incident::Uncordon) {
    machine->cordoned_by_us = machine->cordoned_by_others = false;
    stage.cluster.editNode(*machine);
    return;
  }
  if (incident == Incident::Cordon) {
    // A write that changes nothing gains no ownership.
    machine->cordoned_by_others = machine->cordoned_by_others || !machine->cordoned_by_us;
    stage.auditor.noteForeignCordon(name);
    stage.cluster.editNode(*machine);
    return;
  }
  for (const Symbol& app : stage.controllers.apps() | std::views::keys) {
    stage.auditor.excuse(app);
  }
  if (incident == Incident::NodeDies) {
    stage.nodes.powerOff(*machine);
  } else {
    stage.nodes.remove(*machine);
  }
}

// A release whose move nobody will finish, on a node outside the drain.
void releaseElsewhere(Stage& stage) {
  const PodPtr* pod = anyOf(stage.cluster.pods(), stage.timeline, [&](const PodPtr& each) {
    return each->ownedBy(Kind::ReplicaSet) && each->ready && !each->terminating() &&
           each->spec->requests.cpu < 500 && each->rules().anti_affinity.empty() &&
           !std::ranges::contains(stage.scenario.to_drain, each->node_name);
  });
  if (pod && !stage.scenario.with_server && !stage.scenario.quota_slack &&
      !stage.scenario.policy_refuses) {
    const PodPtr released = *pod;
    stage.auditor.noteForeignRelease(*released);
    stage.auditor.excuse(appOf(*released));
    std::ignore = stage.api.serve(executor::ReleasePod{
        released, Release::planFor(*released, stage.cluster.list(), stage.timeline.now(), false)});
  }
}

void disturbApp(Incident incident, const executor::Action& cause, Stage& stage) {
  // The worst moment for an app is when the drain has just made up its mind to evict from it.
  const auto* write = std::get_if<executor::WriteMark>(&cause);
  const Symbol next = write && write->mark && !write->mark->replacements.empty()
                          ? write->mark->replacements.back().workload.name
                          : Symbol{};
  const bool rolls = incident == Incident::Rollout || incident == Incident::BadRollout;
  App* app = anyOf(stage.controllers.apps(), stage.timeline, [&](const App& each) {
    return (rolls ? each.spec.kind == AppKind::Deployment : each.isService()) &&
           // With no pods it would refuse every other for good.
           (each.spec.role != Role::Gatekeeper || incident != Incident::ScaleDown) &&
           (next.empty() || next.view() == each.spec.name);
  });
  if (!app) {
    return;
  }
  stage.timeline.note("  in {}", app->spec.name);
  stage.auditor.excuse(app->spec.name);
  app->crashes = app->crashes || incident == Incident::PodsCrash;
  app->crashes_soon = app->crashes_soon || incident == Incident::NewPodsCrashSoon;
  app->never_ends = app->never_ends || incident == Incident::PodsNeverEnd;
  if (rolls) {
    app->revisions.push_back(
        {fmt::format("r{}", app->revisions.size()), 0, incident == Incident::Rollout});
  } else if (incident == Incident::ScaleDown) {
    app->replicas = static_cast<int>(stage.timeline.below(std::max(1, app->replicas)));
  } else if (incident == Incident::ScaleUp) {
    app->replicas = std::min(9, app->replicas + 2);
  }
  for (const PodPtr& pod : stage.cluster.podsOf(app->spec.name)) {
    const bool is_spared = write != nullptr && pod->node_name == write->node->name();
    if ((incident == Incident::PodFalters || incident == Incident::PodsCrash) && pod->ready &&
        !pod->terminating() && !is_spared) {
      stage.nodes.falter(*pod, stage.timeline.about(seconds{30}));
    }
  }
  stage.controllers.syncSoon(*app);
}

void replace(Machine& machine, Stage& stage) {
  const NodeSpec spec{machine.node->name().str() + "x", machine.node->allocatable.cpu};
  stage.nodes.remove(machine);
  stage.timeline.after(stage.timeline.about(seconds{12}), [&stage, spec] {
    stage.timeline.note("{} joins", spec.name);
    stage.cluster.addNode(spec);
  });
}

}  // namespace

Stage::Stage(const Scenario& script, bool tracing)
    : scenario(script),
      timeline(script.seed, tracing),
      controllers(timeline, withNodes(cluster, script), script.apps),
      nodes(timeline, cluster, controllers, script) {
  api.on_eviction = std::bind_front(&Auditor::onEviction, &auditor);
  admission.on_admitted = std::bind_front(&Auditor::onNewPod, &auditor);
}

void inflict(Incident incident, const executor::Action& cause, Stage& stage, Process& drain) {
  using enum Incident;
  stage.timeline.note("! {}", kIncidentNames.at(std::to_underlying(incident)));
  switch (incident) {
    case Crash:
      drain.kill();
      break;
    case TwoInterrupts:
      drain.interrupt();
      [[fallthrough]];
    case Interrupt:
      drain.interrupt();
      break;
    case ApiOutage:
      stage.api.down_until = stage.timeline.now() + stage.timeline.about(seconds{45});
      break;
    case ForeignRelease:
      releaseElsewhere(stage);
      break;
    case CommandFails:
      stage.command_fails = true;
      break;
    case EtcdStaysDown:
      if (const auto etcd = stage.controllers.apps().find("etcd");
          etcd != stage.controllers.apps().end()) {
        etcd->second.crashes = true;
      }
      break;
    case CommandHangs:
      stage.command_hangs = true;
      break;
    case RightWithdrawn:
      stage.api.withdrawn.insert(cause.index());
      break;
    case Uncordon:
    case Cordon:
    case NodeDies:
    case NodeIsDeleted:
      disturbNode(incident, stage);
      break;
    default:
      disturbApp(incident, cause, stage);
  }
}

void reboot(Machine& machine, Stage& stage, const std::function<void()>& once_up) {
  machine.upgraded = true;
  stage.nodes.powerOff(machine);
  stage.timeline.after(machine.upgrade_time
                           ? *machine.upgrade_time
                           : stage.timeline.about(seconds{stage.timeline.percent(20) ? 60 : 9}),
                       [&stage, node = machine.node, once_up] {
                         if (Machine* same = stage.cluster.machineOf(*node)) {
                           stage.nodes.powerOn(*same);
                         }
                         stage.timeline.after(stage.timeline.about(seconds{3}), once_up);
                       });
}

void upgradeNode(const Symbol& name, Stage& stage, const Process& drain,
                 const std::function<void(executor::Outcome)>& on_end) {
  if (Machine* machine = stage.cluster.machineNamed(name)) {
    machine->under_command = true;
  }
  if (std::exchange(stage.command_hangs, false)) {
    return;
  }
  const Machine* target = stage.cluster.machineNamed(name);
  const bool is_timed = target != nullptr && target->upgrade_time;
  stage.timeline.after(
      is_timed ? Duration{0} : stage.timeline.about(seconds{4}), [&stage, &drain, name, on_end] {
        Machine* machine = stage.cluster.machineNamed(name);
        const auto succeed = [on_end] { on_end({}); };
        if (!drain.runsCommandOn(name)) {
          return;
        }
        if (!machine || std::exchange(stage.command_fails, false) ||
            (!machine->powered && !machine->upgraded)) {
          on_end(fail("the command failed with exit status 1"));
        } else if (machine->upgraded || stage.scenario.upgrade == Upgrade::InPlace) {
          machine->upgraded = true;
          succeed();
        } else if (stage.scenario.upgrade == Upgrade::RebootsAndWaits) {
          reboot(*machine, stage, succeed);
        } else if (stage.scenario.upgrade == Upgrade::ReplacesNode) {
          replace(*machine, stage);
          succeed();
        } else {
          succeed();
          stage.timeline.after(stage.timeline.about(seconds{2}), [&stage, node = machine->node] {
            if (Machine* same = stage.cluster.machineOf(*node); same && same->powered) {
              reboot(*same, stage, [] {});
            }
          });
        }
      });
}

}  // namespace ebbway::sim
