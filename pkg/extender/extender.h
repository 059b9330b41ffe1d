#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "pkg/extender/history.h"
#include "pkg/extender/setbacks.h"
#include "pkg/extender/wire.h"
#include "pkg/mirror/store.h"
#include "pkg/offers/offers.h"
#include "pkg/preemption/guard.h"

namespace ebbway {

// The extender's ties to the rest of the program. They are called on the request path.
struct ExtenderHooks {
  Clock clock = systemNow;
  std::function<Freshness(Duration max_age)> freshness;
  OpenApiServer open_api_server;
  std::function<void(std::string_view reason, size_t nodes, Mode mode)> on_rejected;
  std::function<void(const Pod& preemptor, const Decision& decision, Mode mode)> on_preemption;
  // Left empty, claims are ignored.
  std::function<void(const Pod& pod, OfferNews news)> on_offer_news;
  // A pod that we had steered is asked about again.
  std::function<void()> on_return = [] {};
  // A replacement is sent to another node than our best, to leave room for other pods.
  std::function<void()> on_room_kept = [] {};
};

// The three verbs, from request body to reply body. An error means a bad request. Thread-safe.
class Extender {
 public:
  Extender(Store& store, Config config, ExtenderHooks hooks,
           uint64_t seed = std::random_device{}());

  Result<std::string> filter(const std::string& body);
  Result<std::string> prioritize(const std::string& body);
  Result<std::string> preempt(const std::string& body);

  // Calls in flight finish with the old one.
  void setConfig(Config config);
  std::shared_ptr<const Scheduler> scheduler() const;

 private:
  // One consistent view, for the length of a call.
  struct Call {
    std::shared_ptr<const Scheduler> scheduler;
    const Config& config;
    Snapshot snapshot;
    Freshness freshness;
    Time now;
    Pod& pod;
    std::vector<Setback> setbacks;
    // Empty unless the pod replaces one from a node that is being drained.
    DrainsUnderWay drains;
    std::shared_ptr<const UpgradeSigns> upgrade;

    ScoringContext among(Nodes nodes, Random& random) const {
      return {snapshot, pod, nodes, random, {}, setbacks, nullptr, upgrade.get()};
    }
  };

  Call begin(Pod& pod);
  Call begin(const wire::NodesRequest& request);
  void steer(const Pod& pod, const Symbol& node);
  Scheduler::Priorities rankWithForesight(const Call& call, Nodes nodes);
  std::vector<size_t> shortened(const Call& call, Nodes nodes, std::vector<size_t> passed);
  std::optional<Exchange> exchangeFor(const Call& call) const;
  wire::FilterAnswer filterNodes(const wire::NodesRequest& request);
  void holdForOffer(const Call& call, const Exchange& exchange, const wire::NodesRequest& request,
                    wire::FilterAnswer& answer) const;
  Decision decidePreemption(Call& call, std::vector<Proposal> proposals);

  Store& store_;
  const ExtenderHooks hooks_;
  PreemptionGuard guard_;
  CallHistory history_;
  Setbacks setbacks_;
  mutable std::mutex scheduler_mutex_;
  std::shared_ptr<const Scheduler> scheduler_;
  // Seeding is too slow to do for each call, and the scheduler makes one call at a time.
  std::mutex random_mutex_;
  Random random_;
};

}  // namespace ebbway
