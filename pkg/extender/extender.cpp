// What the three verbs share.
#include "pkg/extender/extender.h"

#include <spdlog/spdlog.h>

#include "pkg/api/well_known.h"
#include "pkg/planner/waiting_pods.h"

namespace ebbway {

Extender::Extender(Store& store, Config config, ExtenderHooks hooks, uint64_t seed)
    : store_(store),
      hooks_(std::move(hooks)),
      guard_(hooks_.open_api_server, hooks_.clock),
      random_(seed) {
  setConfig(std::move(config));
}

void Extender::setConfig(Config config) {
  store_.setDrainOptions(config.drain);
  auto scheduler = std::make_shared<const Scheduler>(std::move(config));
  {
    const std::scoped_lock lock{scheduler_mutex_};
    scheduler_ = std::move(scheduler);
  }
  guard_.noteNewConfig();
}

std::shared_ptr<const Scheduler> Extender::scheduler() const {
  const std::scoped_lock lock{scheduler_mutex_};
  return scheduler_;
}

Extender::Call Extender::begin(Pod& pod) {
  const std::shared_ptr<const Scheduler> core = scheduler();
  // To be asked about a pod again means that it did not go where we steered it.
  store_.forgetAssumption(pod.key);
  const Time now = hooks_.clock();
  if (const Symbol node = history_.takeSteering(pod); !node.empty()) {
    hooks_.on_return();
    if (setbacks_.record(pod, node, now)) {
      spdlog::warn(
          "passing over node {} for {}: pods of several workloads came back from it unbound", node,
          formatDuration(Setbacks::kRememberFor));
    }
  }
  // Asked first, so that a snapshot from before the first sync never passes for current.
  const Freshness freshness = hooks_.freshness(core->config().preemption.max_mirror_age);
  Call call{core, core->config(), store_.current(), freshness, now, pod, setbacks_.of(pod, now)};
  if (const Pod* earlier = call.snapshot.find<Pod>(pod.key);
      earlier && !earlier->node_name.empty()) {
    call.snapshot.erase(Kind::Pod, pod.key);
  }
  core->admit(pod, call.snapshot, call.now);
  call.upgrade = store_.upgradeSigns(now);
  if (call.config.steer_drains && freshness == Freshness::Current &&
      !call.snapshot.departingNodes().empty()) {
    if (DrainsUnderWay drains = store_.drains();
        planner::isReplacement(pod, drains, call.snapshot)) {
      call.drains = std::move(drains);
    }
  }
  return call;
}

Extender::Call Extender::begin(const wire::NodesRequest& request) {
  Call call = begin(*request.pod);
  if (request.whole_nodes) {
    for (const NodePtr& node : *request.whole_nodes) {
      const Node* mirrored = call.snapshot.find<Node>(node->key);
      if (!mirrored || mirrored->version != node->version) {
        call.snapshot.put(node);
      }
    }
  }
  return call;
}

void Extender::steer(const Pod& pod, const Symbol& node) {
  spdlog::debug("steered pod {} to node {}", pod.key, node);
  history_.recordSteering(pod, node);
  store_.assume(pod, node);
}

std::optional<Exchange> Extender::exchangeFor(const Call& call) const {
  if (!hooks_.on_offer_news || call.config.mode == Mode::Observe ||
      !call.pod.annotations.has(keys::kClaims) || claimsOf(call.pod).empty()) {
    return std::nullopt;
  }
  const PodSchedulingOptions& options = call.config.pod_scheduling;
  // Without the CRD no offer can be made, so the pod's own age is all there is to time.
  if (!call.snapshot.knows(Kind::PodScheduling) && options.proceed_on_timeout &&
      call.pod.created_at.valueOr(call.now) < call.now - options.timeout) {
    return std::nullopt;
  }
  return exchangeOf(call.pod, call.snapshot, options, call.now);
}

}  // namespace ebbway
