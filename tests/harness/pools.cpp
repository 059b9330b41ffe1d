#include "tests/harness/pools.h"

#include <algorithm>
#include <future>

#include "tests/harness/draining.h"
#include "tests/harness/ebbway.h"

namespace ebbway::harness {

LiveCluster::LiveCluster(std::optional<uint64_t> slow_seed, Args api_server_flags)
    : plane({.controller_manager = true, .api_server_flags = std::move(api_server_flags)}),
      kubelet(plane, slow_seed) {
  scheduler.emplace(plane).waitUntilReady();
}

Pool::Pool(LiveCluster& cluster, std::string name) : cluster_(cluster), name_(std::move(name)) {
  plane().create(ObjectBuilder{"v1", "Namespace", name_});
}

std::string Pool::addNode(std::string_view cpu, const std::function<void(NodeBuilder&)>& edit) {
  const size_t number = nodes_.size();
  NodeBuilder node{nodes_.emplace_back(fmt::format("{}-{}", name_, number))};
  node.cpu(cpu).label("pool", name_).zone(fmt::format("zone-{}", number % 3));
  if (edit) {
    edit(node);
  }
  plane().create(node);
  return nodes_.back();
}

PodBuilder Pool::own(PodBuilder pod) const {
  return pod.inNamespace(name_).nodeSelector("pool", name_);
}

void Pool::addWorkload(std::string_view kind, const std::string& app, size_t replicas,
                       const PodBuilder& pod, const std::function<void(WorkloadBuilder&)>& edit) {
  WorkloadBuilder workload{kind, app, static_cast<int64_t>(replicas), own(pod)};
  if (edit) {
    edit(workload);
  }
  plane().create(workload.inNamespace(name_));
  replicas_[app] = replicas;
}

void Pool::addPlaced(const std::vector<Placed>& apps) {
  for (const auto& [app, pod, nodes] : apps) {
    for (size_t i = 0; i < nodes.size(); ++i) {
      plane().create(own(pod)
                         .label("app", app)
                         .onNode(nodes[i])
                         .set({"metadata", "name"}, json::quoted(fmt::format("{}-{}", app, i))));
    }
  }
  for (const Placed& each : apps) {
    // So that the ReplicaSet finds its pods, and makes none.
    waitFor("the first pods to start",
            [&] { return cluster_.watch.ready(name_)[each.app] == each.nodes.size(); });
    addWorkload("ReplicaSet", each.app, each.nodes.size(), each.pod);
  }
  waitUntilWhole();
}

void Pool::clear() {
  for (const std::string_view kind : {"deployments", "replicasets", "statefulsets", "daemonsets"}) {
    plane().remove(fmt::format("/apis/apps/v1/namespaces/{}/{}", name_, kind));
  }
  plane().remove("/api/v1/nodes?labelSelector=" + kube::escape(selector()));
  plane().remove(podPath({}, name_));
  replicas_.clear();
}

void Pool::addBudget(BudgetBuilder budget) const { plane().create(budget.inNamespace(name_)); }

void Pool::addService(const std::string& name, std::string_view label) const {
  plane().create(ObjectBuilder{"v1", "Service", name}
                     .inNamespace(name_)
                     .spec("clusterIP", R"("None")")
                     .set({"spec", "selector", label}, json::quoted(name)));
}

bool Pool::isWhole() const {
  ReadyWatch::Counts ready = cluster_.watch.ready(name_);
  if (std::ranges::any_of(replicas_,
                          [&](const auto& app) { return ready[app.first] != app.second; })) {
    return false;
  }
  bool whole = true;
  plane().list(podPath({}, name_), [&](json::View pod) {
    const json::View metadata = pod["metadata"];
    const bool counted = replicas_.contains(std::string{metadata["labels"]["app"].string()});
    whole = whole && (!counted || (!metadata["deletionTimestamp"] && metadata["ownerReferences"] &&
                                   conditionOf(pod, "Ready") == "True"));
  });
  plane().list(fmt::format("/apis/policy/v1/namespaces/{}/poddisruptionbudgets", name_),
               [&](json::View budget) {
                 const json::View status = budget["status"];
                 whole = whole && status["expectedPods"].integer() > 0 &&
                         !status["disruptedPods"] &&
                         status["currentHealthy"].integer() == status["expectedPods"].integer();
               });
  return whole;
}

void Pool::waitUntilWhole() const {
  waitFor(fmt::format("the workloads of {} to be whole", name_), [&] { return isWhole(); });
}

std::map<std::string, Args> Pool::podsByNode() const {
  std::map<std::string, Args> pods;
  plane().list(podPath({}, name_), [&](json::View pod) {
    pods[std::string{pod["spec"]["nodeName"].string()}].emplace_back(
        pod["metadata"]["name"].string());
  });
  return pods;
}

void Pool::cordon(const Args& nodes, bool cordoned) const { setCordons(plane(), nodes, cordoned); }

int Pool::evict(const std::string& pod) const { return evictionStatus(plane(), name_, pod); }

Command Pool::ebbway(const Args& args) const {
  return {concat(concat({ebbwayBinary()}, args), {"--kubeconfig", plane().kubeconfig()})};
}

Output Pool::kubectlDrain(const Args& nodes) const {
  return plane().kubectl(concat({"drain", "--ignore-daemonsets", "--timeout=150s"}, nodes));
}

size_t Pool::strandedPods() const {
  size_t stranded = 0;
  waitFor("each pod to be Ready or turned down", [&] {
    ReadyWatch::Counts settled;
    bool at_rest = true;
    stranded = 0;
    plane().list(podPath({}, name_), [&](json::View pod) {
      const bool refused = conditionOf(pod, "PodScheduled") == "False";
      stranded += refused ? 1 : 0;
      at_rest = at_rest && !pod["metadata"]["deletionTimestamp"] &&
                (refused || conditionOf(pod, "Ready") == "True");
      ++settled[std::string{pod["metadata"]["labels"]["app"].string()}];
    });
    return at_rest && std::ranges::all_of(replicas_, [&](const auto& app) {
             return settled[app.first] == app.second;
           });
  });
  return stranded;
}

Args Pool::traces() const {
  Args found;
  plane().list("/api/v1/nodes?labelSelector=" + kube::escape(selector()), [&](json::View node) {
    const json::View notes = node["metadata"]["annotations"];
    for (const auto& [present, what] : std::initializer_list<std::pair<bool, std::string_view>>{
             {node["spec"]["unschedulable"].boolean(), "cordoned"},
             {static_cast<bool>(notes["ebbway.io/drain"]), "marked"},
             {notes["cluster-autoscaler.kubernetes.io/scale-down-disabled"] ||
                  notes["karpenter.sh/do-not-disrupt"],
              "held"},
             {json::Writer{}.value(node["spec"]["taints"]).text().contains("ebbway.io/"),
              "tainted"}}) {
      if (present) {
        found.push_back(fmt::format("{} {}", node["metadata"]["name"].string(), what));
      }
    }
  });
  return found;
}

void sideBySide(uint64_t count, size_t at_once, const std::function<void(uint64_t)>& work) {
  std::atomic<uint64_t> next = 0;
  std::vector<std::future<void>> workers(at_once);
  for (std::future<void>& worker : workers) {
    worker = std::async(std::launch::async, [&] {
      for (uint64_t number = next++; number < count; number = next++) {
        work(number);
      }
    });
  }
  for (std::future<void>& worker : workers) {
    worker.get();
  }
}

}  // namespace ebbway::harness
