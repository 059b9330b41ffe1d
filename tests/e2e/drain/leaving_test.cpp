#include "tests/e2e/drain/gated_command.h"
#include "tests/fixtures/manifest.h"

namespace ebbway::harness {
namespace {

const std::string kLeases = "/apis/coordination.k8s.io/v1/namespaces/medik8s-leases/leases";

class LeavingANode : public testing::Test {
 protected:
  // The volume, its claim and its attachment are all named so.
  PodBuilder attachDisk(const std::string& name) const {
    const std::string sized = "accessModes: [ReadWriteOnce], storageClassName: ''";
    cluster.plane.createAll(
        {manifest(Kind::PersistentVolume, name,
                  absl::Substitute("spec: {$0, capacity: {storage: 1Gi}, csi: {driver: disk.test, "
                                   "volumeHandle: $1}, claimRef: {namespace: p, name: $1}}",
                                   sized, name)),
         manifest(
             Kind::PersistentVolumeClaim, "p/" + name,
             absl::Substitute("spec: {$0, volumeName: $1, resources: {requests: {storage: 1Gi}}}",
                              sized, name),
             "annotations: {pv.kubernetes.io/bind-completed: 'yes'}"),
         manifest(Kind::VolumeAttachment, name,
                  absl::Substitute("spec: {attacher: disk.test, nodeName: p-0, source: "
                                   "{persistentVolumeName: $0}}",
                                   name))});
    return PodBuilder{}.volume(
        absl::Substitute(R"({"name":"data","persistentVolumeClaim":{"claimName":"$0"}})", name));
  }

  Args nodesOutOfLoadBalancers() const {
    Args names;
    cluster.plane.list(
        "/api/v1/nodes?labelSelector=node.kubernetes.io/exclude-from-external-load-balancers",
        [&](json::View node) { names.emplace_back(node["metadata"]["name"].string()); });
    return names;
  }

  LiveCluster cluster{std::nullopt};
  Pool pool = poolOf(cluster, "p", 2);
  GatedCommand command;
};

TEST_F(LeavingANode, TheCommandWaitsForTheDisksOfThePodsThatLeft) {
  pool.addPlaced({{"web", attachDisk("moved"), {"p-0"}}});
  pool.addWorkload("DaemonSet", "agent", 1,
                   attachDisk("stays").nodeSelector("kubernetes.io/hostname", "p-0"));
  attachDisk("leaked");
  const auto report_attached = [&](std::string_view volumes) {
    cluster.plane.patch(nodePath("p-0") + "/status",
                        fmt::format(R"({{"status":{{"volumesAttached":{}}}}})", volumes));
  };
  report_attached(R"([{"name":"kubernetes.io/csi/disk.test^moved","devicePath":""}])");
  pool.waitUntilWhole();

  BackgroundDrain drain{pool, command.rolling({"p-0"})};
  drain.waitToSay("PersistentVolume moved is still attached");
  cluster.plane.remove("/apis/storage.k8s.io/v1/volumeattachments/moved");
  drain.waitToCarryOn(cluster.plane);
  EXPECT_THAT(command.started(), IsEmpty());
  report_attached("null");
  command.letAllFinish();
  drain.expectStatus(0);
}

TEST_F(LeavingANode, ItIsOutOfLoadBalancersAndHoldsItsLeaseUntilItIsBack) {
  pool.addNode("4", [](NodeBuilder& node) {
    node.label("node.kubernetes.io/exclude-from-external-load-balancers", "");
  });
  cluster.plane.create(
      manifest(Kind::Service, "p/front", "spec: {type: LoadBalancer, ports: [{port: 80}]}"));
  cluster.plane.create(manifest(Kind::Namespace, "medik8s-leases"));
  cluster.plane.create(ObjectBuilder{"coordination.k8s.io/v1", "Lease", "node-p-0"}
                           .inNamespace("medik8s-leases")
                           .spec("holderIdentity", R"("node-maintenance")")
                           .spec("leaseDurationSeconds", "3600")
                           .spec("renewTime", json::quoted(formatMicroTime(systemNow()))));

  BackgroundDrain drain{pool,
                        concat(command.rolling({"p-0", "p-1"}, 2), {"--load-balancer-wait=1s"})};
  EXPECT_EQ(command.waitToStart(drain), "p-1");
  EXPECT_THAT(nodesOutOfLoadBalancers(), ElementsAre("p-1", "p-2"));
  EXPECT_EQ(cluster.plane.get(kLeases + "/node-p-1").root()["spec"]["holderIdentity"].string(),
            "ebbway");
  drain.waitToSay("node-maintenance holds the Lease");
  cluster.plane.remove(kLeases + "/node-p-0");
  drain.waitToSay("it is the last node in the load balancers");
  EXPECT_THAT(command.started(), SizeIs(1));

  command.letFinish("p-1");
  command.waitToStart(drain, 2);
  EXPECT_THAT(nodesOutOfLoadBalancers(), ElementsAre("p-0", "p-2"));
  command.letAllFinish();
  drain.expectStatus(0);
  drainExpecting(0, pool, command.rolling({"p-2"}));
  EXPECT_THAT(nodesOutOfLoadBalancers(), ElementsAre("p-2"));
  EXPECT_EQ(cluster.plane.count(kLeases), 0U);
}

}  // namespace
}  // namespace ebbway::harness
