#include "pkg/actuator/dry_run_calls.h"

#include <algorithm>
#include <atomic>
#include <mutex>
#include <set>
#include <thread>

#include "pkg/actuator/eviction.h"
#include "pkg/actuator/rights.h"
#include "pkg/executor/dry_runs.h"
#include "pkg/json/writer.h"
#include "pkg/mirror/resources.h"

namespace ebbway {
namespace {

using Reception = executor::TryReplacement::Answer::Verdict;

bool mentionsAny(std::string_view text, std::initializer_list<std::string_view> words) {
  return std::ranges::any_of(words, [&](std::string_view each) { return text.contains(each); });
}

void writeMetadata(json::Writer& out, const Pod& pod, json::View controller) {
  const json::View written = controller["spec"]["template"]["metadata"];
  const std::string_view owner = controller["metadata"]["name"].string();
  if (pod.ownedBy(Kind::StatefulSet)) {
    out.field("name", pod.key.name);
  }
  out.field("generateName", fmt::format("{}-", owner)).field("annotations", written["annotations"]);
  out.key("labels").object([&] {
    for (const json::View label : written["labels"].fields()) {
      out.field(label.key(), label);
    }
    // Those that controllers add.
    for (const auto& [key, value] : pod.labels.all()) {
      if (!written["labels"][key.view()] &&
          mentionsAny(key.view(), {"statefulset.kubernetes.io/", "apps.kubernetes.io/",
                                   "batch.kubernetes.io/", "controller-revision-hash"})) {
        out.field(key.view(), value);
      }
    }
  });
  out.key("ownerReferences").array([&] {
    out.object([&] {
      out.field("apiVersion", controller["apiVersion"]).field("kind", controller["kind"]);
      out.field("name", owner)
          .field("uid", controller["metadata"]["uid"])
          .field("controller", true);
    });
  });
}

// A StatefulSet's claim template displaces the pod template's volume of the same name.
void writeVolumes(json::Writer& out, const Pod& pod, json::View spec) {
  std::vector<std::string_view> claimed;
  for (const json::View claim : spec["volumeClaimTemplates"].elements()) {
    const std::string_view name = claimed.emplace_back(claim["metadata"]["name"].string());
    out.object([&] {
      out.field("name", name).key("persistentVolumeClaim").object([&] {
        out.field("claimName", fmt::format("{}-{}", name, pod.key.name));
      });
    });
  }
  for (const json::View volume : spec["template"]["spec"]["volumes"].elements()) {
    if (!std::ranges::contains(claimed, volume["name"].string())) {
      out.value(volume);
    }
  }
}

std::string podMadeBy(json::View controller, const Pod& pod) {
  json::Writer out;
  out.object([&] {
    out.field("apiVersion", "v1").field("kind", "Pod");
    out.key("metadata").object([&] { writeMetadata(out, pod, controller); });
    out.key("spec").object([&] {
      for (const json::View field : controller["spec"]["template"]["spec"].fields()) {
        if (field.key() != "volumes") {
          out.field(field.key(), field);
        }
      }
      out.key("volumes").array([&] { writeVolumes(out, pod, controller["spec"]); });
    });
  });
  return out.str();
}

// Quotas come last of all that admits a pod, and names after them. Both count the old pod too.
executor::TryReplacement::Answer verdictIn(const kube::Reply& reply) {
  const Error error = reply.ok() ? Error{} : kube::errorIn(reply);
  const bool by_quota = reply.status == 403 && !error.message.contains("admission webhook") &&
                        mentionsAny(error.message, {"exceeded quota", "failed quota",
                                                    "unknown for quota", "insufficient quota"});
  if (reply.ok() || reply.status == 409 || by_quota) {
    return {Reception::Admitted};
  }
  if (error.message.contains("cannot create resource \"pods\"")) {
    return {Reception::MayNotAsk};
  }
  // A quota of another kind may answer through a webhook, with others still to be asked.
  if (mentionsAny(error.message, {"does not support dry run", "exceeded quota"})) {
    return {Reception::Unknown};
  }
  if (reply.status == 403 || reply.status == 422 || error.message.contains("webhook")) {
    return {Reception::Refused, error.message};
  }
  if (reply.status == 429 || reply.status > 500) {
    orThrow(Result<>{std::unexpected{error}});
  }
  return {Reception::Unknown};
}

void sideBySide(std::span<const std::function<void()>> tasks) {
  std::atomic<size_t> next = 0;
  std::vector<std::jthread> threads;
  while (threads.size() < std::min(tasks.size(), executor::Calls::kMostAtOnce)) {
    threads.emplace_back([&] {
      for (size_t own = next++; own < tasks.size(); own = next++) {
        std::ignore = catchInputError(tasks[own]);
      }
    });
  }
}

}  // namespace

executor::TryReplacement::Answer tryReplacement(kube::Client& client,
                                                const executor::TryReplacement& trial,
                                                const kube::CallOptions& call) {
  const Pod& pod = *trial.pod;
  // A forbidden attempt to create a pod is what audit alarms look for.
  if (!trial.known_to_be_allowed && !mayCreatePods(client, pod.key.ns, call)) {
    return {Reception::MayNotAsk};
  }
  const Result<json::Document> controller =
      kube::fetch(client, pathOf(*pod.controller->kind, {pod.key.ns, pod.controller->name}), call);
  if (failedAs(ErrorKind::NotFound, controller) || failedAs(ErrorKind::Forbidden, controller)) {
    return {Reception::Unknown};
  }
  return verdictIn(
      orThrow(client.post(resourceOf(Kind::Pod, pod.key.ns).paths.front() + "?dryRun=All",
                          podMadeBy(orThrow(controller).root(), pod), call)));
}

executor::TryEviction::Answer tryEviction(kube::Client& client, const PodPtr& pod,
                                          const kube::CallOptions& call) {
  const executor::Evict::Answer answer = askToEvict(client, {pod}, true, call);
  const bool granted = answer.verdict == executor::Evict::Answer::Verdict::Granted;
  // A busy API server answers 429 too.
  if (!granted && !mentionsAny(answer.message, {"denied the request", "disruption budget"})) {
    throw InputError("{}", answer.message);
  }
  return {granted};
}

planner::DryRunAnswers dryRunsFor(kube::Client& client, std::span<const Symbol> nodes,
                                  const planner::PodRules& rules, bool with_replacements) {
  planner::DryRunAnswers answers;
  std::mutex mutex;
  std::map<Symbol, bool> may_create;
  std::set<WorkloadKey> controllers;
  std::vector<std::function<void()>> tasks;
  const auto try_replacement = [&](const PodPtr& pod) {
    if (const auto [verdict, message] = may_create.at(pod->key.ns)
                                            ? tryReplacement(client, {pod, true}, {})
                                            : executor::TryReplacement::Answer{};
        verdict == Reception::Refused) {
      const std::scoped_lock lock{mutex};
      answers.refusals[controllerKeyOf(*pod)] = message;
    }
  };
  const auto try_eviction = [&](const PodPtr& pod) {
    if (tryEviction(client, pod, {}).granted) {
      const std::scoped_lock lock{mutex};
      answers.stopping.insert(pod->uid);
    }
  };
  for (const Symbol& name : nodes) {
    for (const PodPtr& pod : rules.snapshot().node(name)->pods()) {
      if (executor::mayMigrate(*pod, rules)) {
        tasks.emplace_back(std::bind_front(try_eviction, pod));
      } else if (with_replacements && executor::hasReplacementToTry(*pod, rules) &&
                 controllers.insert(controllerKeyOf(*pod)).second) {
        may_create[pod->key.ns];
        tasks.emplace_back(std::bind_front(try_replacement, pod));
      }
    }
  }
  std::vector<std::function<void()>> reviews;
  reviews.reserve(may_create.size());
  for (auto& entry : may_create) {
    reviews.emplace_back([&] { entry.second = mayCreatePods(client, entry.first, {}); });
  }
  sideBySide(reviews);
  sideBySide(tasks);
  return answers;
}

}  // namespace ebbway
