#pragma once

#include <stop_token>

#include "pkg/kube/client.h"
#include "pkg/offers/offers.h"

namespace ebbway {

// ebbway's writes in the exchange with drivers. Each depends on the version or UID that was seen,
// so replicas cannot undo each other. Losing such a race is no error: the mirror shows who won.
class OfferWriter {
 public:
  OfferWriter(kube::Client& client, std::stop_token stop)
      : client_(client), options_{std::chrono::seconds{10}, std::move(stop)} {}

  // `existing` is the object of the pod's name, even one left by an earlier pod, or null.
  Result<> publish(const Pod& pod, const PodScheduling* existing, const Offer& offer, Time now);
  Result<> select(const PodScheduling& scheduling, const Symbol& node);
  // The scheduler looks at a waiting pod again whenever the pod changes.
  Result<> wake(const Pod& pod, Time now) {
    return annotate(pod, "ebbway.io/wake", std::to_string(now.time_since_epoch().count()));
  }
  Result<> annotate(const Pod& pod, std::string_view key, std::string_view value);

 private:
  Result<> patch(Kind kind, const ObjectKey& key, std::string body);

  kube::Client& client_;
  kube::CallOptions options_;
};

}  // namespace ebbway
