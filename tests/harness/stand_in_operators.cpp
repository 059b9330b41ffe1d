#include "tests/harness/stand_in_operators.h"

#include <absl/strings/substitute.h>

#include <set>

#include "pkg/base/sleep.h"
#include "tests/harness/draining.h"

namespace ebbway::harness {
namespace {

constexpr std::string_view kRole = "cnpg.io/instanceRole";

void setRole(const Pool& pool, std::string_view pod, std::string_view role) {
  pool.plane().patch(podPath(pod, pool.name()),
                     absl::Substitute(R"({"metadata":{"labels":{"$0":"$1"}}})", kRole, role));
}

void switchOverIfCordoned(const Pool& pool, size_t instances) {
  std::string primary;
  std::string successor;
  std::set<std::string> nodes;
  pool.plane().list(podPath({}, pool.name()), [&](json::View pod) {
    const std::string_view role = pod["metadata"]["labels"][kRole].string();
    if (role.empty() || conditionOf(pod, "Ready") != "True" ||
        pod["metadata"]["deletionTimestamp"]) {
      return;
    }
    const std::string node{pod["spec"]["nodeName"].string()};
    nodes.insert(node);
    const bool cordoned =
        pool.plane().get(nodePath(node)).root()["spec"]["unschedulable"].boolean();
    if (cordoned == (role == "primary")) {
      (cordoned ? primary : successor) = pod["metadata"]["name"].string();
    }
  });
  if (!primary.empty() && !successor.empty() && nodes.size() == instances) {
    setRole(pool, successor, "primary");
    setRole(pool, primary, "replica");
  }
}

// Denies the evictions of pods whose names start so, and deletes them itself.
StandInWebhook::Review movingPodsNamed(std::string prefix, int status, const Pool& pool) {
  return [prefix = std::move(prefix), status, &pool](json::View call) {
    const std::string_view pod = call["name"].string();
    if (!pod.starts_with(prefix)) {
      return StandInWebhook::allow();
    }
    if (!call["dryRun"].boolean()) {
      orThrow(pool.plane().client().remove(podPath(pod, pool.name()), "{}"));
    }
    return StandInWebhook::deny(status, "the operator will roll it");
  };
}

}  // namespace

StandInOperator::StandInOperator(const Pool& pool, Spec spec, std::function<void()> tend)
    : pool_(pool), spec_(std::move(spec)) {
  for (size_t i = 0; i < spec_.nodes.size(); ++i) {
    makePod(i, spec_.nodes[i]);
  }
  thread_ = std::jthread{[this, tend = std::move(tend)](const std::stop_token& stop) {
    while (sleepUnlessStopped(stop, Duration{100})) {
      for (size_t i = 0; i < spec_.nodes.size(); ++i) {
        if (!pool_.plane().exists(podPath(fmt::format("db-{}", i), pool_.name()))) {
          makePod(i, {});
        }
      }
      if (tend) {
        tend();
      }
    }
  }};
}

// The garbage collector leaves alone a pod whose owner is of a kind that it does not know.
void StandInOperator::makePod(size_t number, std::string_view node) const {
  PodBuilder pod = pool_.own(spec_.pod).label("app", "db").onNode(node);
  pod.set({"metadata", "name"}, json::quoted(fmt::format("db-{}", number)));
  pool_.plane().create(pod.ownedBy(spec_.owner_kind, "db", {}, spec_.owner_api_version));
  if (number == 0 && !node.empty() && spec_.owner_kind == "Cluster") {
    setRole(pool_, "db-0", "primary");
  }
}

StandInOperator startDatabase(const Pool& pool, const Args& nodes) {
  pool.addBudget(BudgetBuilder{"db-primary"}.selects(kRole, "primary").minAvailable(1));
  return {pool,
          {"Cluster", "postgresql.cnpg.io/v1", PodBuilder{}.label(kRole, "replica"), nodes},
          [&pool, instances = nodes.size()] { switchOverIfCordoned(pool, instances); }};
}

StandInOperator startBrokers(const Pool& pool, const Args& nodes) {
  pool.addBudget(
      BudgetBuilder{"db"}.selects("app", "db").minAvailable(static_cast<int>(nodes.size())));
  return {
      pool,
      {"StrimziPodSet", "core.strimzi.io/v1beta2",
       PodBuilder{}.label("strimzi.io/kind", "Kafka").label("strimzi.io/name", "db-kafka"), nodes}};
}

DenyingWebhook::DenyingWebhook(const Pool& pool, const std::string& name)
    : StandInWebhook(pool, {name, "pods/eviction"}, movingPodsNamed("db-", 500, pool)) {
  waitFor("the webhook to be called",
          [&] { return evictionStatus(pool.plane(), pool.name(), "db-0", true) == 500; });
}

VirtualMachines::VirtualMachines(const Pool& pool, const Args& nodes)
    : operator_(pool, {"VirtualMachineInstance", "kubevirt.io/v1",
                       PodBuilder{}.label("kubevirt.io", "virt-launcher"), nodes}),
      webhook_(pool, {"virt-launcher-eviction-interceptor.kubevirt.io", "pods/eviction"},
               movingPodsNamed("db-0", 429, pool)) {
  waitFor("the webhook to be called",
          [&] { return evictionStatus(pool.plane(), pool.name(), "db-0", true) == 429; });
}

}  // namespace ebbway::harness
