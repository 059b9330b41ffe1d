#include "pkg/workloads/workloads.h"

namespace ebbway {
namespace {

const std::vector<const Pod*> kNoPods;

// Adds the values of these keys to `name`, and says whether all were there.
bool appendValues(const Labels& labels, std::span<const Symbol> keys, std::string& name) {
  return std::ranges::all_of(keys, [&](const Symbol& key) {
    const Symbol* value = labels.find(key);
    if (value) {
      name.append(value->view()).push_back('/');
    }
    return value != nullptr;
  });
}

bool countsAsService(const Pod& pod, const OperatorRow* row) {
  if (row) {
    return !row->per_node && row->clears != OperatorRow::Clears::ByMigration;
  }
  return pod.ownedBy(Kind::ReplicaSet) || pod.ownedBy(Kind::StatefulSet) ||
         pod.ownedBy(Kind::ReplicationController);
}

bool staysOnItsNode(const Pod& pod) { return pod.isMirror() || pod.ownedBy(Kind::DaemonSet); }

LabelSelector selectorOf(const GangRow& row) {
  LabelSelector selector;
  for (const Symbol& label : row.labels) {
    selector.requirements.push_back({label, Operator::Exists});
  }
  return selector;
}

}  // namespace

std::optional<WorkloadKey> Workloads::workloadKeyOf(const Pod& pod, const OperatorRow* row) const {
  // With no budget, such a pod holds nothing that another node's depends on.
  if (staysOnItsNode(pod) ||
      (row != nullptr && row->per_node && snapshot_.budgetsOf(pod).empty())) {
    return std::nullopt;
  }
  if (row && !row->group_by.empty()) {
    std::string values;
    for (const Symbol& key : row->group_by) {
      values.append(pod.labels.get(key)).push_back('/');
    }
    return WorkloadKey{pod.key.ns, row->name, values};
  }
  if (!pod.controller || pod.ownedBy(Kind::Job)) {
    return std::nullopt;
  }
  return replicaKeyOf(pod, snapshot_);
}

std::pair<const GangRow*, WorkloadKey> Workloads::gangKeyOf(const Pod& pod) const {
  // Gang schedulers mark a ReplicaSet's pods too, and nothing restarts those together.
  if (pod.ownedBy(Kind::ReplicaSet) || staysOnItsNode(pod)) {
    return {};
  }
  for (const GangRow& row : gangs_) {
    if (row.spares_stateful_sets && pod.ownedBy(Kind::StatefulSet)) {
      continue;
    }
    if (std::string values; appendValues(pod.labels, row.labels, values) &&
                            appendValues(pod.annotations, row.annotations, values)) {
      return {&row, {pod.key.ns, row.name, values}};
    }
  }
  return {};
}

void Workloads::describe(Workload& workload) const {
  if (workload.pods.empty()) {
    return;
  }
  const Pod& first = *workload.pods.front();
  if (const GangRow* row = workload.gang) {
    if (row->replicated && workload.pods.size() > 1) {
      std::string service;
      appendValues(first.labels, std::span{row->labels}.first(row->labels.size() - 1), service);
      std::vector<const Workload*>& all = gangs_by_service_[{first.key.ns, row->name, service}];
      all.push_back(&workload);
      workload.replicas = &all;
    }
    return;
  }
  const OperatorRow* row = operatorOf(first, operators_);
  workload.is_service = countsAsService(first, row);
  if (workload.serving > 1) {
    workload.wave_share = std::make_unique<PodDisruptionBudget>();
    workload.wave_share->disruptions_allowed =
        row != nullptr && row->one_node_at_a_time ? 1 : workload.serving - 1;
  }
}

// A row's workloads cut across controllers, so they are found by their labels.
void Workloads::gather(const Symbol& ns, const Symbol& row_name) const {
  std::vector<Workload*> made;
  const auto file = [&](const Pod& pod, const WorkloadKey& key, const GangRow* gang) {
    if (key.isFromTable()) {
      const auto [entry, is_new] = found_.try_emplace(key);
      entry->second.key = key;
      entry->second.gang = gang;
      entry->second.add(pod, snapshot_.controllerOf(pod), snapshot_);
      if (is_new) {
        made.push_back(&entry->second);
      }
    }
  };
  for (const OperatorRow& row : operators_) {
    for (const Pod* pod :
         row.name == row_name ? podsSelectedBy(ns, row.labels, snapshot_) : kNoPods) {
      if (operatorOf(*pod, operators_) == &row) {
        file(*pod, workloadKeyOf(*pod, &row).value_or(WorkloadKey{}), nullptr);
      }
    }
  }
  for (const GangRow& row : gangs_) {
    for (const Pod* pod :
         row.name == row_name ? podsSelectedBy(ns, selectorOf(row), snapshot_) : kNoPods) {
      if (const auto [own, key] = gangKeyOf(*pod); own == &row) {
        file(*pod, key, own);
      }
    }
  }
  for (Workload* workload : made) {
    describe(*workload);
  }
}

const Workload& Workloads::find(const WorkloadKey& key) const {
  if (key.isFromTable() && gathered_.emplace(key.ns, key.kind).second) {
    gather(key.ns, key.kind);
  }
  const auto [entry, is_new] = found_.try_emplace(key);
  Workload& workload = entry->second;
  if (is_new) {
    static_cast<Replicas&>(workload) = replicasUnder(key, snapshot_);
    workload.key = key;
    describe(workload);
  }
  return workload;
}

Membership Workloads::of(const Pod& pod) const {
  const Pod& original = pod.assumed ? *snapshot_.find<Pod>(pod.key) : pod;
  Membership membership{.run_by = operatorOf(pod, operators_),
                        .serves = serves(original, snapshot_)};
  // A gang of one restarts nothing else.
  if (const auto [row, key] = gangKeyOf(pod); row && find(key).pods.size() > 1) {
    membership.gang = &find(key);
  } else if (const std::optional<WorkloadKey> own = workloadKeyOf(pod, membership.run_by)) {
    const Workload& workload = find(*own);
    membership.workload = workload.pods.empty() ? nullptr : &workload;
  }
  return membership;
}

}  // namespace ebbway
