#include "tests/sim/controllers.h"

#include <algorithm>
#include <ranges>

#include "pkg/api/well_known.h"
#include "tests/sim/operators.h"

namespace ebbway::sim {
namespace {

constexpr Duration kControllerDelay{150};
constexpr Duration kCreationRetry = std::chrono::seconds{5};
const Symbol kRevision{"r0"};

Symbol setNameOf(const App& app, const Symbol& hash) {
  return fmt::format("{}-{}", app.spec.name, hash);
}

Symbol memberNameOf(const App& app, int ordinal) {
  return fmt::format("{}-{}", app.spec.name, ordinal);
}

bool isHealthy(const PodPtr& pod) { return pod->ready && !pod->terminating(); }

std::shared_ptr<const PodSpec> specOf(const AppSpec& app, int ordinal) {
  auto spec = std::make_shared<PodSpec>();
  auto rules = std::make_shared<PlacementRules>();
  spec->requests.cpu = app.cpu;
  spec->scheduler_name = "default-scheduler";
  if (app.kind <= AppKind::StatefulSet) {
    spec->priority_class = kCountedClass;
  }
  if (app.has_disk) {
    spec->volumes.push_back({"data", fmt::format("{}-{}", app.name, ordinal), Volume::Type::Claim});
  }
  if (app.kind == AppKind::Static) {
    spec->tolerations.push_back({.op = Operator::Exists});
  } else if (app.tolerates_cordon || app.kind == AppKind::DaemonSet) {
    spec->tolerations.push_back({.key = keys::kUnschedulableTaint, .op = Operator::Exists});
  }
  if (app.apart && app.kind != AppKind::DaemonSet) {
    rules->anti_affinity.push_back({.selector = LabelSelector::matching({{kAppLabel, app.name}}),
                                    .namespaces = {kNamespace},
                                    .topology_key = keys::kHostname});
  }
  if (app.tied) {
    rules->node_selector = {{keys::kHostname, app.nodes.at(ordinal % app.nodes.size())}};
  }
  if (!app.zones.empty()) {
    rules->node_selector = {{keys::kZone, app.zones.at(ordinal)}};
  }
  if (app.times) {
    spec->termination_grace = app.times->grace;
  }
  spec->rules.all = std::move(rules);
  return spec;
}

ControllerRef ownerOf(const AppSpec& app, const Symbol& name) {
  constexpr std::array kKinds{Kind::ReplicaSet, Kind::StatefulSet, Kind::Job, Kind::DaemonSet};
  if (app.kind == AppKind::Static) {
    return {std::nullopt, "Node", name};
  }
  if (app.kind >= AppKind::Operator) {
    return {std::nullopt, "Thing", name, "example.com"};
  }
  const Kind kind = kKinds.at(std::to_underlying(app.kind));
  return {kind, infoOf(kind).name, name};
}

}  // namespace

bool App::isAvailable(const Pod& pod, Time now) const {
  return pod.ready && !pod.terminating() &&
         (spec.min_ready_seconds == 0 ||
          *pod.ready_since + std::chrono::seconds{spec.min_ready_seconds} <= now);
}

bool App::canStart(const Pod& pod) const {
  const auto revision =
      std::ranges::find(revisions, Symbol{pod.labels.get(keys::kTemplateHash)}, &Revision::hash);
  return !crashes && !spec.broken && (revision == revisions.end() || revision->starts);
}

Controllers::Controllers(Timeline& timeline, Cluster& cluster, const std::vector<AppSpec>& apps)
    : timeline_(timeline), cluster_(cluster) {
  for (const AppSpec& spec : apps) {
    App& app = apps_[spec.name] = {spec, static_cast<int>(spec.nodes.size())};
    const bool deployed = spec.kind == AppKind::Deployment;
    if (deployed) {
      app.revisions.push_back({"r0", app.replicas});
    }
    for (int ordinal = 0; const std::string& node : spec.nodes) {
      const auto pod = makePod(app, deployed ? setNameOf(app, "r0") : spec.name,
                               deployed ? "r0" : "", ordinal++);
      pod->node_name = node;
      pod->phase = PodPhase::Running;
      pod->ready = !spec.broken;
      pod->ready_since = Timeline::kStart - std::chrono::hours{1};
      if (spec.times) {
        pod->scheduled_at = *pod->ready_since - timeline.near(spec.times->start);
      }
      cluster.put(pod);
      ++app.pods_made;
    }
    tendDatabase(app.spec, cluster);
    if (!spec.service.empty()) {
      const auto service = std::make_shared<KubeService>();
      service->key = {kNamespace, spec.service};
      service->selector = LabelSelector::matching({{kServiceLabel, spec.service}});
      cluster.put(service);
    }
    publish(app);
    syncBudget(app);
  }
  cluster.listen(std::bind_front(&Controllers::onChange, this));
}

std::shared_ptr<Pod> Controllers::makePod(const App& app, const Symbol& owner, const Symbol& hash,
                                          int ordinal) const {
  const AppSpec& spec = app.spec;
  auto pod = std::make_shared<Pod>();
  pod->key = {kNamespace, spec.kind == AppKind::StatefulSet
                              ? memberNameOf(app, ordinal)
                              : fmt::format("{}-p{}", spec.name, app.pods_made + 1)};
  pod->labels = {{kAppLabel, spec.name}};
  pod->labels = hash.empty() ? pod->labels : pod->labels.with(keys::kTemplateHash, hash);
  if (!spec.service.empty()) {
    pod->labels = pod->labels.with(kServiceLabel, spec.service);
  }
  if (spec.kind == AppKind::Static) {
    pod->labels = pod->labels.with("component", spec.name);
    pod->annotations = pod->annotations.with(keys::kMirrorPod, "hash");
  }
  pod->spec = specOf(spec, ordinal);
  pod->controller = ownerOf(spec, spec.kind == AppKind::Runner ? pod->key.name : owner);
  pod->created_at = timeline_.now();
  if (spec.kind == AppKind::StatefulSet) {
    pod->labels = pod->labels.with(keys::kRevisionHash, kRevision);
  }
  if (spec.asks_not_to_move) {
    pod->annotations = pod->annotations.with(keys::kSafeToEvict, "false");
  }
  if (spec.wait) {
    pod->annotations = pod->annotations.with(keys::kWait, formatDuration(*spec.wait));
  }
  dressForRole(*pod, spec.role);
  return pod;
}

bool Controllers::create(App& app, std::shared_ptr<Pod> pod) {
  if (admits(*pod)) {
    ++app.pods_made;
    cluster_.put(std::move(pod));
    return true;
  }
  if (!std::exchange(app.retry_due, true)) {
    timeline_.after(timeline_.about(kCreationRetry), [this, &app] {
      app.retry_due = false;
      syncSoon(app);
    });
  }
  return false;
}

void Controllers::onChange(const ObjectPtr& before, const ObjectPtr& after) {
  const Object& object = after ? *after : *before;
  if (object.kind == Kind::Pod) {
    App& app = appOf(static_cast<const Pod&>(object));
    const auto is_live = [](const ObjectPtr& pod) {
      return pod && !static_cast<const Pod&>(*pod).terminating();
    };
    app.failures += is_live(before) && !is_live(after) ? 1 : 0;
    syncSoon(app);
  } else if (object.kind == Kind::Node) {
    for (App& app : apps_ | std::views::values) {
      if (!before || !after || app.spec.role == Role::Database) {
        syncSoon(app);
      }
    }
  }
}

void Controllers::syncSoon(App& app) {
  if (!std::exchange(app.sync_due, true)) {
    timeline_.after(timeline_.about(kControllerDelay), [this, &app] {
      app.sync_due = false;
      sync(app);
    });
  }
}

void Controllers::sync(App& app) {
  switch (app.spec.kind) {
    case AppKind::Deployment:
      syncDeployment(app);
      break;
    case AppKind::StatefulSet:
      syncStatefulSet(app);
      break;
    case AppKind::Job:
      app.replicas = app.failures > app.spec.backoff_limit ? 0 : app.replicas;
      syncReplicas(app, app.spec.name, app.replicas);
      break;
    case AppKind::Operator:
    case AppKind::Runner:
      syncReplicas(app, app.spec.name, app.replicas);
      tendDatabase(app.spec, cluster_);
      break;
    case AppKind::DaemonSet:
    case AppKind::NodeAgent:
      syncPerNode(app);
      break;
    case AppKind::OneOff:
    case AppKind::Static:
      break;
  }
  publish(app);
  syncBudget(app);
}

// A rollout surges by one pod, and takes none down.
void Controllers::syncDeployment(App& app) {
  App::Revision& newest = app.revisions.back();
  int old_pods = 0;
  for (const App::Revision& revision : app.revisions | std::views::take(app.revisions.size() - 1)) {
    old_pods += revision.replicas;
  }
  const auto available =
      std::ranges::count_if(cluster_.podsOf(app.spec.name),
                            [](const PodPtr& pod) { return pod->controller && isHealthy(pod); });
  if (old_pods > 0 && (available > app.replicas || old_pods > app.replicas)) {
    --std::ranges::find_if(app.revisions, [](const App::Revision& each) {
        return each.replicas > 0;
      })->replicas;
    --old_pods;
  }
  newest.replicas = std::min(app.replicas, app.replicas + 1 - std::min(old_pods, app.replicas));
  for (const App::Revision& revision : app.revisions) {
    syncReplicas(app, setNameOf(app, revision.hash), revision.replicas, revision.hash);
  }
}

void Controllers::syncReplicas(App& app, const Symbol& owner, int wanted, const Symbol& hash) {
  std::vector<PodPtr> live = cluster_.podsOf(app.spec.name);
  std::erase_if(live, [&](const PodPtr& pod) {
    return pod->terminating() || !pod->controller ||
           (app.spec.kind != AppKind::Runner && pod->controller->name != owner);
  });
  for (auto count = std::ssize(live); count < wanted; ++count) {
    create(app, makePod(app, owner, hash, 0));
  }
  std::ranges::stable_sort(live, std::greater{}, [](const PodPtr& pod) {
    return std::tuple{!pod->node_name.empty(), pod->ready, Timeline::kStart - *pod->created_at};
  });
  for (const PodPtr& surplus : live | std::views::drop(wanted)) {
    cluster_.beginToEnd(surplus);
  }
}

void Controllers::syncStatefulSet(App& app) {
  for (const PodPtr& pod : cluster_.podsOf(app.spec.name)) {
    if (pod->key.name.view().back() - '0' >= app.replicas) {
      cluster_.beginToEnd(pod);
    }
  }
  for (int ordinal = 0; ordinal < app.replicas; ++ordinal) {
    const Symbol name = memberNameOf(app, ordinal);
    if (!cluster_.pods().contains(name) && !create(app, makePod(app, app.spec.name, {}, ordinal))) {
      return;
    }
    const Pod& member = *cluster_.pods().at(name);
    if (app.spec.in_order && !app.isAvailable(member, timeline_.now())) {
      if (member.ready) {
        timeline_.after(std::chrono::seconds{1}, [this, &app] { syncSoon(app); });
      }
      return;
    }
  }
}

void Controllers::syncPerNode(App& app) {
  absl::flat_hash_map<std::string_view, int> wanted;
  for (const std::string& node : app.spec.nodes) {
    ++wanted[node];
  }
  absl::flat_hash_map<Symbol, int> present;
  for (const PodPtr& pod : cluster_.podsOf(app.spec.name)) {
    ++present[pod->node_name];
  }
  for (const Symbol& node : cluster_.machines() | std::views::keys) {
    // A node that replaces another has its name, and an x.
    for (int count = present[node]; count < wanted[node.view().substr(0, node.view().find('x'))];
         ++count) {
      const auto pod = makePod(app, app.spec.name, {}, 0);
      pod->node_name = node;
      create(app, pod);
    }
  }
}

void Controllers::publish(const App& app) {
  const auto put_controller = [&](const Symbol& name, int replicas) {
    const Kind kind = *ownerOf(app.spec, name).kind;
    const auto* old = cluster_.find<Controller>(kind, name);
    const bool sized = kind != Kind::DaemonSet;
    if (old && (!sized || (old->wanted_pods == replicas &&
                           (!old->failures || old->failures->so_far == app.failures)))) {
      return;
    }
    auto controller =
        std::make_shared<Controller>(old ? *old : Controller{{kind, {kNamespace, name}}});
    controller->wanted_pods = sized ? std::optional{replicas} : std::nullopt;
    controller->replicas = app.isService() ? std::optional<int64_t>{replicas} : std::nullopt;
    controller->in_order = app.spec.in_order;
    controller->no_quorum = app.spec.no_quorum;
    controller->min_ready_seconds = app.spec.min_ready_seconds;
    controller->pod_template = sized ? makePod(app, name, {}, 0) : nullptr;
    controller->revision = kRevision;
    controller->desired_nodes = sized ? 0 : replicas;
    if (kind == Kind::ReplicaSet) {
      controller->owner_kind = "Deployment";
      controller->owner_name = app.spec.name;
    } else if (kind == Kind::Job) {
      controller->failures = std::make_shared<const JobFailures>(
          JobFailures{.so_far = app.failures, .limit = app.spec.backoff_limit});
    }
    cluster_.put(std::move(controller));
  };
  if (app.spec.kind != AppKind::Deployment) {
    if (app.spec.kind < AppKind::Operator) {
      put_controller(app.spec.name, app.replicas);
    }
    return;
  }
  bool rolling_out = false;
  for (const App::Revision& revision : app.revisions) {
    put_controller(setNameOf(app, revision.hash), revision.replicas);
    rolling_out = rolling_out || (revision.replicas > 0 && &revision != &app.revisions.back());
  }
  const auto* old = cluster_.find<Deployment>(Kind::Deployment, app.spec.name);
  if (!old || old->rolling_out != rolling_out) {
    cluster_.edit(old ? *old : Deployment{}, [&](Deployment& deployment) {
      deployment.key = {kNamespace, app.spec.name};
      deployment.rolling_out = rolling_out;
    });
  }
}

void Controllers::syncBudget(const App& app) {
  if (!app.spec.budget) {
    return;
  }
  const auto* old = cluster_.find<PodDisruptionBudget>(Kind::PodDisruptionBudget, app.spec.name);
  PodDisruptionBudget budget = old ? *old : PodDisruptionBudget{};
  budget.key = {kNamespace, app.spec.name};
  budget.selector = LabelSelector::matching({{kAppLabel, app.spec.name}});
  budget.max_unavailable = IntOrPercent{*app.spec.budget};
  if (app.spec.kind == AppKind::DaemonSet) {
    budget.sync_error = "daemonsets.apps does not implement the scale subresource";
    if (!old) {
      cluster_.put(std::make_shared<PodDisruptionBudget>(std::move(budget)));
    }
    return;
  }
  budget.expected_pods = app.replicas;
  budget.desired_healthy = std::max(0, app.replicas - *app.spec.budget);
  budget.current_healthy = std::ranges::count_if(cluster_.podsOf(app.spec.name), isHealthy);
  budget.disruptions_allowed =
      std::max<int64_t>(0, budget.current_healthy - budget.desired_healthy);
  const auto status_of = [](const PodDisruptionBudget& each) {
    return std::tuple{each.expected_pods, each.current_healthy, each.disruptions_allowed};
  };
  if (old == nullptr || status_of(*old) != status_of(budget)) {
    cluster_.put(std::make_shared<PodDisruptionBudget>(std::move(budget)));
  }
}

}  // namespace ebbway::sim
