#include "pkg/actuator/testimony.h"

#include <ranges>

#include "pkg/decode/fields.h"
#include "pkg/mirror/resources.h"

namespace ebbway {
namespace {

constexpr size_t kMostWitnesses = 5;
constexpr Duration kWitnessLimit = std::chrono::seconds{5};

std::string wordsOf(json::View state) {
  const std::string_view reason = state["reason"].string();
  const std::string_view message = state["message"].string();
  return fmt::format("{}{}{}", reason, reason.empty() || message.empty() ? "" : ": ", message);
}

std::string wordsOfPod(json::View status) {
  for (const std::string_view list : {"initContainerStatuses", "containerStatuses"}) {
    for (const json::View container : status[list].elements()) {
      if (const json::View waiting = container["state"]["waiting"]) {
        return wordsOf(waiting);
      }
    }
  }
  for (const std::string_view type : {"PodScheduled", "Ready"}) {
    if (const json::View condition = decode::condition(status, type);
        condition["status"].string() == "False") {
      return wordsOf(condition);
    }
  }
  return wordsOf(status);
}

// Only a ReplicaSet has a condition for a pod that it could not make. The others leave Events.
std::string wordsOfController(Kind kind, const ObjectKey& key, kube::Client& client,
                              const kube::CallOptions& call) {
  const auto controller = kube::fetch(client, pathOf(kind, key), call);
  if (const json::View failure =
          controller ? decode::condition(controller->root()["status"], "ReplicaFailure")
                     : json::View{}) {
    return wordsOf(failure);
  }
  const auto events = kube::fetch(
      client,
      fmt::format("/api/v1/namespaces/{}/events?fieldSelector={}", kube::escape(key.ns.view()),
                  kube::escape("reason=FailedCreate,involvedObject.name=" + key.name.str())),
      call);
  const auto items = (events ? events->root()["items"] : json::View{}).elements();
  return items.empty() ? "" : wordsOf(items[items.size() - 1]);
}

}  // namespace

std::string testimonyOf(kube::Client& client, const executor::AskWitnesses& ask,
                        const std::stop_token& stop) {
  const kube::CallOptions call{kWitnessLimit, stop};
  for (const ObjectKey& key : ask.pods | std::views::take(kMostWitnesses)) {
    const auto pod = kube::fetch(client, pathOf(Kind::Pod, key), call);
    if (const std::string words = pod ? wordsOfPod(pod->root()["status"]) : ""; !words.empty()) {
      return fmt::format("{} says: {}", key, words);
    }
  }
  if (!ask.controller) {
    return {};
  }
  const auto& [kind, key] = *ask.controller;
  const std::string words = wordsOfController(kind, key, client, call);
  return words.empty() ? "" : fmt::format("{} {} says: {}", infoOf(kind).name, key, words);
}

}  // namespace ebbway
