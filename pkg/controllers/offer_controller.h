#pragma once

#include <atomic>
#include <condition_variable>
#include <map>
#include <thread>

#include "pkg/actuator/events.h"
#include "pkg/controllers/leadership.h"
#include "pkg/controllers/offer_writer.h"
#include "pkg/mirror/store.h"

namespace ebbway {

// Runs the exchange with drivers, off the request path: makes offers, wakes pods whose answers are
// in, and records the chosen node. All that it keeps in memory is pacing, so a restart resumes.
// Only the leader writes PodSchedulings. A standby that gets calls asks it to, on the pod.
class OfferController {
 public:
  // `scheduler` returns null until the mirror has synced.
  OfferController(kube::Client& client, const Store& store, EventRecorder& events,
                  const Leadership& leadership,
                  std::function<std::shared_ptr<const Scheduler>()> scheduler);

  // From filter and preempt. Returns at once.
  void tell(const Pod& pod, OfferNews news);

  size_t waitingPods() const { return waiting_pods_; }
  size_t timeouts() const { return timeouts_; }

 private:
  // Starts afresh with each offer.
  struct Pacing {
    int64_t offer_generation = 0;
    int missed_samples = 0;
    bool preemption_refused = false;
    bool timeout_reported = false;
    Time next_wake;
    Duration wake_gap{500};
  };

  struct Track {
    Symbol uid;
    // The scheduler has asked us about the pod, so it is ours to make offers for.
    bool asked = false;
    bool woken = false;
    // Until then, the mirror may simply not have seen the pod yet.
    Time keep_until;
    std::vector<Symbol> preemptable;
    Pacing pacing;
    // An object is looked at again when its version changes, or at this time.
    uint64_t seen_version = 0;
    Time next_look;
  };

  // One pass over all pods with claims.
  struct Round {
    const Snapshot& snapshot;
    const Scheduler& scheduler;
    bool leading;
    Time now;
    OfferWriter& writer;
  };

  void run(const std::stop_token& stop);
  Track& trackOf(const ObjectKey& key, const Symbol& uid);
  void takeNews(Time now);
  void resume(const Round& round);
  // Returns false once nothing is left to do for the pod.
  bool advance(const Round& round, const ObjectKey& key, Track& track);
  void advanceUnbound(const Round& round, const Pod& pod, Track& track, bool look);
  // Returns whether a new offer is on its way.
  bool renew(const Round& round, const Pod& pod, const Exchange& exchange, const Track& track);
  void report(const Pod& pod, const Result<>& written);

  kube::Client& client_;
  const Store& store_;
  EventRecorder& events_;
  const Leadership& leadership_;
  const std::function<std::shared_ptr<const Scheduler>()> scheduler_;

  std::mutex mutex_;
  std::condition_variable_any told_;
  std::map<ObjectKey, std::pair<Symbol, OfferNews>> news_;

  // Only the thread touches these two.
  std::map<ObjectKey, Track> tracks_;
  Random random_{std::random_device{}()};

  std::atomic<size_t> waiting_pods_ = 0;
  std::atomic<size_t> timeouts_ = 0;
  std::jthread thread_;
};

}  // namespace ebbway
