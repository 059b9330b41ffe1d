#include "pkg/workloads/operators.h"

#include <algorithm>

namespace ebbway {
namespace {

using Clears = OperatorRow::Clears;

LabelSelector having(std::string_view selector) { return orThrow(LabelSelector::parse(selector)); }

constexpr const char* kCephAdvice =
    "wait until Ceph is healthy and its placement groups are clean, and drain one failure domain "
    "at a time";
constexpr const char* kVirtualMachineAdvice =
    "drain the node, so that KubeVirt migrates the VM; one that cannot migrate must be stopped, or "
    "given another evictionStrategy";
constexpr const char* kVirtualMachineWebhook = "virt-launcher-eviction-interceptor";

}  // namespace

bool OperatorRow::matches(const Pod& pod) const {
  if (!owner_kind.empty() && (!pod.controller || pod.controller->kind_name != owner_kind)) {
    return false;
  }
  return (owner_group.empty() || (pod.controller && pod.controller->group == owner_group)) &&
         labels.matches(pod.labels);
}

const std::vector<OperatorRow>& knownOperators() {
  static const std::vector<OperatorRow> rows{
      {.name = "CloudNativePG",
       .owner_kind = "Cluster",
       .owner_group = "postgresql.cnpg.io",
       .labels = having("cnpg.io/instanceRole=primary"),
       .clears = Clears::BySwitchover,
       .one_node_at_a_time = true,
       .advice = "give the Cluster a second instance on another node, to which CloudNativePG "
                 "switches over on a cordon, or accept downtime with its enablePDB: false"},
      {.name = "CloudNativePG",
       .owner_kind = "Cluster",
       .owner_group = "postgresql.cnpg.io",
       .clears = Clears::WhenHealthy,
       .one_node_at_a_time = true,
       .advice = "wait until all of the Cluster's instances are Ready"},
      {.name = "Zalando",
       .labels = having("application=spilo, spilo-role in (master, primary)"),
       .clears = Clears::BySwitchover,
       .one_node_at_a_time = true,
       .advice = "give the cluster a second instance, to which the operator switches over on a "
                 "cordon. If its node_readiness_label is set, take that label off the node"},
      {.name = "Zalando", .labels = having("application=spilo"), .one_node_at_a_time = true},
      {.name = "Longhorn",
       .owner_kind = "InstanceManager",
       .owner_group = "longhorn.io",
       .group_by = {"longhorn.io/component"},
       .clears = Clears::OnCordon,
       .per_node = true,
       .one_node_at_a_time = true,
       .advice = "drain the node, and give any volume whose last replica is here another. For "
                 "cluster-autoscaler, turn on Longhorn's kubernetes-cluster-autoscaler-enabled"},
      {.name = "Longhorn",
       .owner_kind = "BackingImageManager",
       .owner_group = "longhorn.io",
       .per_node = true},
      {.name = "Mountpoint for S3",
       .labels = having("s3.csi.aws.com/mounted-by-csi-driver-version"),
       .per_node = true,
       .ends_itself = true},
      {.name = "Rook",
       .labels = having("app=rook-ceph-osd"),
       .group_by = {"app"},
       .clears = Clears::WhenHealthy,
       .storage = true,
       .one_node_at_a_time = true,
       .whole_node = true,
       .advice = kCephAdvice},
      {.name = "Rook",
       .labels = having("app in (rook-ceph-mon, rook-ceph-mgr, rook-ceph-mds, rook-ceph-rgw)"),
       .group_by = {"app", "rook_file_system", "rook_object_store"},
       .clears = Clears::WhenHealthy,
       .one_node_at_a_time = true,
       .advice = kCephAdvice},
      {.name = "Rook",
       .labels = having("app in (rook-ceph-crashcollector, rook-ceph-exporter)"),
       .per_node = true},
      {.name = "Strimzi",
       .owner_kind = "StrimziPodSet",
       .owner_group = "core.strimzi.io",
       .labels = having("strimzi.io/kind=Kafka"),
       .group_by = {"strimzi.io/name"},
       .clears = Clears::ByWebhook,
       .webhook = "drain-cleaner",
       .one_node_at_a_time = true,
       .advice = "drain the node with Strimzi's Drain Cleaner installed, or set the Kafka "
                 "resource's template.podDisruptionBudget.maxUnavailable to 1"},
      {.name = "Strimzi", .owner_kind = "StrimziPodSet", .owner_group = "core.strimzi.io"},
      {.name = "KubeVirt",
       .owner_kind = "VirtualMachineInstance",
       .owner_group = "kubevirt.io",
       .clears = Clears::ByMigration,
       .webhook = kVirtualMachineWebhook,
       .advice = kVirtualMachineAdvice},
      {.name = "KubeVirt",
       .labels = having("kubevirt.io=virt-launcher"),
       .clears = Clears::ByMigration,
       .webhook = kVirtualMachineWebhook,
       .advice = kVirtualMachineAdvice},
      {.name = "KubeVirt",
       .labels = having("kubevirt.io=hotplug-disk"),
       .per_node = true,
       .ends_itself = true},
      {.name = "ECK",
       .owner_kind = "StatefulSet",
       .labels = having("elasticsearch.k8s.elastic.co/cluster-name"),
       .group_by = {"elasticsearch.k8s.elastic.co/cluster-name"},
       .clears = Clears::WhenHealthy,
       .one_node_at_a_time = true,
       .advice = "wait until Elasticsearch is green. With a sole master, data or ingest node, add "
                 "one, or change spec.podDisruptionBudget in the Elasticsearch resource"},
  };
  return rows;
}

const OperatorRow* operatorOf(const Pod& pod, std::span<const OperatorRow> rows) {
  const auto found =
      std::ranges::find_if(rows, [&](const OperatorRow& row) { return row.matches(pod); });
  return found == rows.end() ? nullptr : &*found;
}

}  // namespace ebbway
