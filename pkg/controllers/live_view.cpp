#include "pkg/controllers/live_view.h"

namespace ebbway {

LiveView::LiveView(kube::Client& client, const Config& config)
    : store_(config.drain, systemNow),
      mirror_(client, store_,
              {.watches = {.max_backoff = std::chrono::seconds{2}}, .for_plans = true}) {}

std::string LiveView::whyStale() const {
  return mirror_.stale(Duration::zero()) ? "cannot follow the cluster: its watches are down" : "";
}

}  // namespace ebbway
