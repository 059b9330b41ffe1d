#include "tests/sim/operators.h"

#include <algorithm>

namespace ebbway::sim {

void dressForRole(Pod& pod, Role role) {
  if (role == Role::Database) {
    pod.controller = {std::nullopt, "Cluster", pod.controller->name, "postgresql.cnpg.io"};
    pod.labels = pod.labels.with(kRoleLabel, "replica");
  } else if (role == Role::Vm || role == Role::StoppingVm) {
    pod.labels = pod.labels.with("kubevirt.io", "virt-launcher");
  } else if (role == Role::Dns) {
    pod.labels = pod.labels.with("k8s-app", "kube-dns");
  }
}

void tendDatabase(const AppSpec& app, Cluster& cluster) {
  if (app.role != Role::Database) {
    return;
  }
  if (!cluster.get(Kind::PodDisruptionBudget, app.name)) {
    cluster.edit(PodDisruptionBudget{}, [&](PodDisruptionBudget& budget) {
      budget.key = {kNamespace, app.name};
      budget.selector = LabelSelector::matching({{kRoleLabel, "primary"}});
      budget.min_available = IntOrPercent{1};
      budget.expected_pods = budget.current_healthy = budget.desired_healthy = 1;
    });
  }
  const std::vector<PodPtr> pods = cluster.podsOf(app.name);
  const auto is_cordoned = [&](const PodPtr& pod) {
    const Machine* machine = cluster.machineNamed(pod->node_name);
    return machine == nullptr || machine->node->unschedulable;
  };
  const auto serves = [](const PodPtr& pod) { return pod->ready && !pod->terminating(); };
  const auto give = [&](const PodPtr& pod, const Symbol& role) {
    cluster.edit(*pod, [&](Pod& each) { each.labels = each.labels.with(kRoleLabel, role); });
  };
  const auto primary = std::ranges::find_if(
      pods, [](const PodPtr& pod) { return pod->labels.get(kRoleLabel) == "primary"; });
  const auto successor = std::ranges::find_if(
      pods, [&](const PodPtr& pod) { return serves(pod) && !is_cordoned(pod); });
  if (successor == pods.end()) {
    return;
  }
  if (primary == pods.end()) {
    give(*successor, "primary");
  } else if (is_cordoned(*primary) && pods.size() == app.nodes.size() &&
             std::ranges::all_of(pods, serves) &&
             std::ranges::count(pods, (*primary)->node_name, &Pod::node_name) == 1) {
    give(*successor, "primary");
    give(*primary, "replica");
  }
}

}  // namespace ebbway::sim
