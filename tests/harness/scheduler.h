#pragma once

#include <optional>
#include <string>

#include "tests/harness/control_plane.h"

namespace ebbway::harness {

struct SchedulerOptions {
  // KubeSchedulerConfiguration as block YAML; empty for the stock one. Unless it has a
  // clientConnection, it gets one with the kubeconfig and no rate limit to speak of.
  std::string config;
  Args flags;  // After ours, so they win.
  bool leader_election = false;
  std::string kubeconfig;  // The administrator's by default.
};

// A real kube-scheduler from PATH. The control plane must outlive it.
class Scheduler {
 public:
  explicit Scheduler(const ControlPlane& cluster, const SchedulerOptions& options = {});

  // The first profile's schedulerName.
  const std::string& name() const { return name_; }
  Process& process() { return *process_; }

  // Returns once it has turned down a probe pod in kube-public, which is then deleted. No node
  // matches that pod, so no extender is asked.
  void waitUntilReady();

 private:
  const ControlPlane& cluster_;
  TempDir folder_;
  std::string name_ = "default-scheduler";
  std::optional<Process> process_;
};

}  // namespace ebbway::harness
