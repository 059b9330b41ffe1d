#include "pkg/admission/eviction_gate.h"

#include <spdlog/spdlog.h>

#include "pkg/actuator/release_calls.h"
#include "pkg/decode/decode.h"
#include "pkg/drain/start_first.h"
#include "pkg/json/parse.h"
#include "pkg/mirror/resources.h"
#include "pkg/workloads/serving.h"

namespace ebbway::admission {
namespace {

// Three calls and an Event must fit in the chart's timeout for the webhook.
constexpr Duration kCallLimit = std::chrono::seconds{2};
// By then every replica has had its turn to undo the move, so none can.
constexpr Duration kHoldPastDeadline = std::chrono::minutes{2};

EvictionAnswer whileItStarts() {
  return {false,
          "ebbway is starting this pod's replacement first, and evicts the pod once that is Ready"};
}

}  // namespace

EvictionGate::EvictionGate(kube::Client& client, const Store& store, EventRecorder& events,
                           Duration timeout, std::function<void(MoveResult)> count)
    : client_(client),
      store_(store),
      events_(events),
      timeout_(timeout),
      count_(std::move(count)) {}

http::Route EvictionGate::route() const {
  return {"POST", "/evict", [this](const http::Request& request) {
            Result<std::string> reply =
                answerEviction(request.body, std::bind_front(&EvictionGate::decide, this));
            return reply ? http::Response::json(*std::move(reply))
                         : http::Response::text(400, reply.error().message);
          }};
}

EvictionAnswer EvictionGate::decide(const EvictionCall& call) const {
  const Snapshot snapshot = store_.current();
  const Pod* pod = snapshot.find<Pod>(call.pod);
  if (!pod || !serves(*pod, snapshot) || (!call.uid.empty() && call.uid != pod->uid)) {
    return {};
  }
  const Time now = systemNow();
  if (const std::optional<Release> release = Release::of(*pod)) {
    const bool may_go = call.dry_run || now > release->until + kHoldPastDeadline ||
                        stateOfMove(*pod, *release, snapshot, now).next == MoveState::Next::Evict;
    return may_go ? EvictionAnswer{} : whileItStarts();
  }
  if (!asksToStartFirst(*pod, now)) {
    return {};
  }
  const Result<EvictionAnswer> answer =
      catchInputError([&] { return startMove(*pod, snapshot, call.dry_run, now); });
  // Another replica may have been quicker, and the drainer will ask again.
  if (failedAs(ErrorKind::Conflict, answer)) {
    return whileItStarts();
  }
  if (!answer) {
    spdlog::warn("let the eviction of pod {} by: {}", pod->key, answer.error().message);
    return {true, "ebbway could not start the replacement first: " + answer.error().message};
  }
  return *answer;
}

EvictionAnswer EvictionGate::startMove(const Pod& pod, Snapshot snapshot, bool dry_run,
                                       Time now) const {
  if (const Controller* set = replicaSetOf(pod, snapshot)) {
    if (!dry_run && hasReleasedPod(*set, snapshot, now - kHoldPastDeadline)) {
      return {false, "ebbway is moving another pod of this Deployment, and this one is next"};
    }
    // The server mirrors no Deployments.
    const json::Document live = orThrow(json::Document::parse(orThrow(kube::successBody(
        client_.get(pathOf(Kind::Deployment, {pod.key.ns, set->owner_name}), {kCallLimit})))));
    snapshot.put(decodeObject(Kind::Deployment, live.root()));
  }
  if (const std::optional<std::string> why = whyNotStartFirst(pod, snapshot)) {
    const std::string message = "ebbway does not start the replacement first: " + *why;
    if (!dry_run && events_.warn(pod, "StartFirstDeclined", message)) {
      count_(MoveResult::Declined);
    }
    return {true, message};
  }
  // The budget refuses it then, and would refuse the end of a move too.
  if (!oneMoreWouldDo(pod, snapshot)) {
    return {};
  }
  if (dry_run) {
    return {true, "ebbway would start this pod's replacement first"};
  }
  orThrow(
      releasePod(client_, pod, Release::planFor(pod, snapshot, now + timeout_, true),
                 *snapshot.find<Deployment>({pod.key.ns, replicaSetOf(pod, snapshot)->owner_name}),
                 {kCallLimit}));
  count_(MoveResult::Started);
  spdlog::info("released pod {}, so that its replacement starts first", pod.key);
  return whileItStarts();
}

}  // namespace ebbway::admission
