#pragma once

#include "pkg/actuator/events.h"
#include "pkg/admission/review.h"
#include "pkg/controllers/move_controller.h"
#include "pkg/http/server.h"

namespace ebbway::admission {

// Holds back the eviction of a pod that asks for it, and starts its replacement. Every other
// eviction is let by from the mirror alone, and so is any that meets an error.
class EvictionGate {
 public:
  // The references must outlive it. `timeout` is how long a replacement has to become Ready.
  EvictionGate(kube::Client& client, const Store& store, EventRecorder& events, Duration timeout,
               std::function<void(MoveResult)> count);

  // POST /evict. Valid while the gate lives.
  http::Route route() const;

 private:
  EvictionAnswer decide(const EvictionCall& call) const;
  // Throws an InputError if the API server fails it.
  EvictionAnswer startMove(const Pod& pod, Snapshot snapshot, bool dry_run, Time now) const;

  kube::Client& client_;
  const Store& store_;
  EventRecorder& events_;
  const Duration timeout_;
  const std::function<void(MoveResult)> count_;
};

}  // namespace ebbway::admission
