#pragma once

#include <absl/container/flat_hash_set.h>
#include <absl/container/node_hash_map.h>

#include "pkg/workloads/gangs.h"
#include "pkg/workloads/operators.h"
#include "pkg/workloads/serving.h"

namespace ebbway {

// Pods that stand in for each other, or that restart together.
struct Workload : Replicas {
  WorkloadKey key;
  // Whether it is known to be a service, so that losing all its pods is an outage.
  bool is_service = false;
  // For a gang.
  const GangRow* gang = nullptr;
  // For a gang that is one replica of a service: all of them, itself included.
  const std::vector<const Workload*>* replicas = nullptr;
  // How many serving pods a wave may take, in the form that the ledger counts. Null: no limit.
  std::unique_ptr<PodDisruptionBudget> wave_share;
};

struct Membership {
  const OperatorRow* run_by = nullptr;
  // At most one of these two is set.
  const Workload* workload = nullptr;
  const Workload* gang = nullptr;
  // It served before the plan. The replacement of a pod that did not may never be Ready.
  bool serves = false;
};

// Sorts pods into workloads and gangs, each when it is first asked for. The arguments must outlive
// this object.
class Workloads {
 public:
  Workloads(const Snapshot& snapshot, std::span<const OperatorRow> operators,
            std::span<const GangRow> gangs)
      : snapshot_(snapshot), operators_(operators), gangs_(gangs) {}

  // For a pod of the snapshot, or its replacement.
  Membership of(const Pod& pod) const;
  // It has no pods if there is none.
  const Workload& find(const WorkloadKey& key) const;

 private:
  std::optional<WorkloadKey> workloadKeyOf(const Pod& pod, const OperatorRow* row) const;
  std::pair<const GangRow*, WorkloadKey> gangKeyOf(const Pod& pod) const;
  void gather(const Symbol& ns, const Symbol& row_name) const;
  void describe(Workload& workload) const;

  const Snapshot& snapshot_;
  std::span<const OperatorRow> operators_;
  std::span<const GangRow> gangs_;
  mutable absl::node_hash_map<WorkloadKey, Workload> found_;
  // The namespaces and rows whose workloads are all in `found_`.
  mutable absl::flat_hash_set<std::pair<Symbol, Symbol>> gathered_;
  mutable absl::node_hash_map<WorkloadKey, std::vector<const Workload*>> gangs_by_service_;
};

}  // namespace ebbway
