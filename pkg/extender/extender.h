#pragma once

#include <functional>
#include <memory>
#include <mutex>
#include <string>

#include "pkg/claims/claims.h"
#include "pkg/extender/filter_history.h"
#include "pkg/extender/wire.h"
#include "pkg/mirror/store.h"
#include "pkg/preemption/guard.h"

namespace ebbway {

// What a call showed about a pod with claims.
struct ClaimsNews {
  // An allowed node has room, but the scheduler did not bring it.
  bool sample_missed = false;
  // The answers were in, but no allowed node had harmless victims.
  bool preemption_refused = false;
  bool preemption_approved = false;
  // From preempt: the nodes that the scheduler proposed.
  std::vector<Symbol> preemptable;
};

// The extender's ties to the rest of the program. They are called on the request path.
struct ExtenderHooks {
  Clock clock = systemNow;
  std::function<Freshness(Duration max_age)> freshness;
  LiveRead read_live;
  std::function<void(std::string_view reason, size_t nodes, Mode mode)> on_rejected;
  std::function<void(const Pod& preemptor, const Decision& decision, Mode mode)> on_preemption;
  // Left empty, claims are ignored.
  std::function<void(const Pod& pod, ClaimsNews news)> on_claims;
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
  std::shared_ptr<const Config> config() const;

 private:
  struct Settings {
    Config config;
    DrainChain chain;
  };

  // One consistent view, for the length of a call.
  struct Call {
    std::shared_ptr<const Settings> settings;
    const Config& config;
    Snapshot snapshot;
    Freshness freshness;
    Time now;
    Pod& pod;
  };

  Call begin(Pod& pod);
  Call begin(const wire::NodesRequest& request);
  std::optional<Exchange> exchangeFor(const Call& call) const;
  wire::FilterAnswer filterNodes(const wire::NodesRequest& request);
  void holdForClaims(const Call& call, const Exchange& exchange, const wire::NodesRequest& request,
                     wire::FilterAnswer& answer) const;
  Decision decidePreemption(Call& call, std::vector<Proposal> proposals);

  Store& store_;
  const ExtenderHooks hooks_;
  PreemptionGuard guard_;
  FilterHistory history_;
  mutable std::mutex settings_mutex_;
  std::shared_ptr<const Settings> settings_;
  // Seeding is too slow to do for each call, and the scheduler makes one call at a time.
  std::mutex random_mutex_;
  Random random_;
};

}  // namespace ebbway
