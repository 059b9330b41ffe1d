#include "bench/serve/objects.h"

#include <absl/strings/str_cat.h>
#include <absl/strings/substitute.h>
#include <fmt/format.h>

namespace ebbway::bench {
namespace {

std::string namespaceOf(size_t app) { return absl::StrCat("team-", app % 100); }

std::string podMetadata(const PodShape& pod) {
  return absl::Substitute(
      R"("name":"app-$0-7d9c6b5f48-$1","namespace":"$2","uid":"$3","resourceVersion":"$4$1",)"
      R"("creationTimestamp":"2026-01-01T00:00:00Z","labels":{"app":"app-$0",)"
      R"("app.kubernetes.io/part-of":"$2","pod-template-hash":"7d9c6b5f48","version":"v$5"},)"
      R"("annotations":{"prometheus.io/scrape":"true","checksum/config":"$6","cni.example/ip":"ip-$1"$7},)"
      R"("ownerReferences":[{"apiVersion":"apps/v1","kind":"ReplicaSet","name":"app-$0",)"
      R"("uid":"rs-$0","controller":true,"blockOwnerDeletion":true}])",
      pod.app, pod.index, namespaceOf(pod.app), podUid(pod.index), pod.version, pod.app % 7,
      fmt::format("{:064x}", pod.app),
      pod.app % 50 == 1 ? R"(,"cluster-autoscaler.kubernetes.io/safe-to-evict":"false")" : "");
}

std::string repeated(std::string_view element, int count) {
  std::string list;
  for (int i = 0; i < count; ++i) {
    absl::StrAppend(&list, i > 0 ? "," : "", absl::Substitute(element, i));
  }
  return list;
}

constexpr std::string_view kRequests = R"("resources":{"requests":{"cpu":"500m","memory":"1Gi"}})";

}  // namespace

std::string nodeName(size_t node) {
  return fmt::format("ip-10-0-{}-{}.eu-west-1.compute.internal", node / 250, node % 250);
}

std::string podUid(size_t pod) { return fmt::format("{:08x}-5c1e-4f0a-9d3b-7e2a6c4b8f10", pod); }

std::string nodeJson(size_t node) {
  return absl::Substitute(
      R"({"apiVersion":"v1","kind":"Node","metadata":{"name":"$0","uid":"node-$1","resourceVersion":"1",)"
      R"("labels":{"kubernetes.io/hostname":"$0","kubernetes.io/os":"linux","kubernetes.io/arch":"amd64",)"
      R"("node.kubernetes.io/instance-type":"large","topology.kubernetes.io/region":"eu-west-1",)"
      R"("topology.kubernetes.io/zone":"zone-$2"}},"status":{"allocatable":$3,"capacity":$3,)"
      R"("conditions":[{"type":"Ready","status":"True"}]}})",
      nodeName(node), node, node % 3, R"({"cpu":"16","memory":"64Gi","pods":"110"})");
}

std::string replicaSetJson(size_t app) {
  return absl::Substitute(
      R"({"metadata":{"name":"app-$0","namespace":"$1","uid":"rs-$0","resourceVersion":"1"},"spec":{"replicas":30}})",
      app, namespaceOf(app));
}

std::string budgetJson(size_t app) {
  return absl::Substitute(
      R"({"metadata":{"name":"app-$0","namespace":"$1","uid":"pdb-$0","resourceVersion":"1"},)"
      R"("spec":{"maxUnavailable":1,"selector":{"matchLabels":{"app":"app-$0"}}},)"
      R"("status":{"disruptionsAllowed":0,"currentHealthy":29,"desiredHealthy":29,"expectedPods":30}})",
      app, namespaceOf(app));
}

PodShape placedPod(size_t index, size_t nodes) {
  return {index, index / kPodsPerNode, nodeName(index % nodes)};
}

std::string leanPodJson(const PodShape& pod) {
  return absl::Substitute(R"({"metadata":{$0},"spec":{"nodeName":"$1","containers":[{$2}]}})",
                          podMetadata(pod), pod.node, kRequests);
}

std::string podJson(const PodShape& pod) {
  static const std::string managed = absl::StrCat(
      R"([{"manager":"kube-controller-manager","operation":"Update","fieldsType":"FieldsV1","fieldsV1":{)",
      repeated(
          R"("k:{\"name\":\"SETTING_$0\"}":{".":{},"f:name":{},"f:lastTransitionTime":{},"f:value":{}})",
          30),
      "}}]");
  static const std::string spec = absl::StrCat(
      R"("containers":[{"name":"main","image":"registry.example/shop/service:1.42.0",)", kRequests,
      R"(,"ports":[{"name":"http","containerPort":8080,"protocol":"TCP"}],"env":[)",
      repeated(R"({"name":"SETTING_$0","value":"a value of ordinary length"})", 6),
      R"(],"volumeMounts":[{"name":"token","readOnly":true,"mountPath":"/var/run/secrets"}],)"
      R"("readinessProbe":{"httpGet":{"path":"/ready","port":8080,"scheme":"HTTP"},"periodSeconds":10}}],)"
      R"("volumes":[{"name":"token","projected":{"sources":[{"serviceAccountToken":{"path":"token"}},)"
      R"({"configMap":{"name":"kube-root-ca.crt","items":[{"key":"ca.crt","path":"ca.crt"}]}}]}}],)"
      R"("restartPolicy":"Always","terminationGracePeriodSeconds":30,"dnsPolicy":"ClusterFirst",)"
      R"("serviceAccountName":"default","schedulerName":"default-scheduler","tolerations":[)",
      repeated(
          R"({"key":"node.kubernetes.io/trouble-$0","operator":"Exists","effect":"NoExecute","tolerationSeconds":300})",
          2),
      "]");
  static const std::string running = absl::StrCat(
      R"("phase":"Running","hostIP":"10.0.0.1","podIP":"10.64.0.1","startTime":"2026-01-01T00:00:01Z","conditions":[)",
      repeated(
          R"({"type":"Stage$0","status":"True","lastProbeTime":null,"lastTransitionTime":"2026-01-01T00:00:02Z"})",
          3),
      R"(,{"type":"Ready","status":"True","lastTransitionTime":"2026-01-01T00:00:03Z"},)"
      R"({"type":"PodScheduled","status":"True","lastTransitionTime":"2026-01-01T00:00:01Z"}],)"
      R"("containerStatuses":[{"name":"main","ready":true,"restartCount":0,)",
      kRequests,
      R"(,"state":{"running":{"startedAt":"2026-01-01T00:00:02Z"}},"imageID":"registry.example/shop/service@sha256:)",
      std::string(64, 'e'), R"(","containerID":"containerd://)", std::string(64, 'c'), R"("}])");
  return absl::Substitute(
      R"({"metadata":{$0,"managedFields":$1},"spec":{"nodeName":"$2","priority":$3,$4},"status":{$5}})",
      podMetadata(pod), managed, pod.node, pod.priority, spec, pod.node.empty() ? "" : running);
}

}  // namespace ebbway::bench
