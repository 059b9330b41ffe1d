#pragma once

#include <string>
#include <vector>

#include "pkg/executor/request.h"

// A cluster, a drain and what goes wrong, as plain data.
namespace ebbway::sim {

struct NodeSpec {
  std::string name;
  MilliCpu cpu = 4000;
  // By an administrator, before the drain.
  bool cordoned = false;
  // It is tainted, and has a static etcd and API server.
  bool control_plane = false;
};

enum class AppKind : uint8_t {
  Deployment,
  StatefulSet,
  Job,
  DaemonSet,
  // The rest have owners that ebbway knows nothing of. This one keeps its number of pods.
  Operator,
  // Each new pod has a new owner, as a CI runner does.
  Runner,
  // Nothing makes another pod.
  OneOff,
  // Each pod is made again on its node, by nodeName.
  NodeAgent,
  // etcd and the API server, on each control-plane node.
  Static,
};

struct AppSpec {
  std::string name;
  AppKind kind = AppKind::Deployment;
  MilliCpu cpu = 100;
  // Where each pod starts.
  std::vector<std::string> nodes;
  // No two on a node.
  bool apart = false;
  bool tolerates_cordon = false;
  // Each member of the StatefulSet can run only where it starts.
  bool tied = false;
  bool in_order = false;
  // The maxUnavailable of its budget, if it has one.
  std::optional<int> budget;
  int backoff_limit = 100;
  // The DaemonSet's pods are never Ready.
  bool broken = false;
  int min_ready_seconds = 0;
  // The Service that selects its pods, if any. Apps may share one.
  std::string service;
  // The StatefulSet is annotated as being no quorum.
  bool no_quorum = false;
};

// What the --run command does to its node.
enum class Upgrade : uint8_t { InPlace, RebootsAndWaits, RebootsLater, ReplacesNode };

enum class Incident : uint8_t {
  // The drain has to finish in spite of these.
  Crash,
  Interrupt,
  Uncordon,
  ApiOutage,
  ScaleDown,
  ForeignRelease,
  // After these it may stop, with a reason.
  TwoInterrupts,
  Cordon,
  ScaleUp,
  Rollout,
  BadRollout,
  PodFalters,
  PodsCrash,
  PodsNeverEnd,
  NewPodsCrashSoon,
  NodeDies,
  NodeIsDeleted,
  CommandFails,
  EtcdStaysDown,
  CommandHangs,
  RightWithdrawn,
};
inline constexpr size_t kIncidentCount = std::to_underlying(Incident::RightWithdrawn) + 1;

struct Faults {
  // The longest that a call takes each way, and that a watch is behind.
  Duration latency{5};
  Duration watch_lag{5};
  // Of all calls.
  int lost_percent = 0;
  int throttled_percent = 0;
  int failed_percent = 0;
  // The most that a run's clock is off by.
  Duration skew{0};
  // Each comes just after the API server has served that many calls.
  std::vector<std::pair<int, Incident>> incidents;
};

struct Scenario {
  uint64_t seed = 0;
  std::vector<NodeSpec> nodes;
  std::vector<AppSpec> apps;
  std::vector<Symbol> to_drain;
  executor::DrainRequest request;
  Upgrade upgrade = Upgrade::InPlace;
  // The longest that a pod takes to start or to end.
  Duration pod_time = std::chrono::seconds{3};
  // `ebbway serve` runs too, and finishes start-first moves.
  bool with_server = false;
  Faults faults;

  // No incident can take room, or keep a pod or a node down.
  bool isBenign() const;
  std::string str() const;
};

Scenario scenarioOf(uint64_t seed);

}  // namespace ebbway::sim
