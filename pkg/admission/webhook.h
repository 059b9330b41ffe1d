#pragma once

#include <memory>
#include <string>
#include <vector>

#include "pkg/controllers/lease.h"
#include "pkg/http/server.h"

namespace ebbway::admission {

struct WebhookOptions {
  std::string scheduler_name;
  std::string lease;  // NAMESPACE/NAME of that scheduler's leader election.
  Duration poll_interval = std::chrono::seconds{1};
  Clock clock = systemNow;
  // Called for each pod that is left alone for want of a leader.
  std::function<void()> on_fallback = [] {};
};

// Sends new pods to a second scheduler, but only while that scheduler has a leader: a pod's
// schedulerName can never be changed. Calls never wait for the API server.
class Webhook {
 public:
  // Starts following the Lease. The client must outlive the webhook.
  static Result<std::unique_ptr<Webhook>> start(kube::Client& client, WebhookOptions options);

  // POST /mutate. Valid while the webhook lives.
  std::vector<http::Route> routes() const;

 private:
  Webhook(kube::Client& client, WebhookOptions options);
  void report(const LeaseState& state);

  const WebhookOptions options_;
  // Why pods are left alone; empty while they are not.
  std::optional<std::string> reported_;
  Lease lease_;
};

}  // namespace ebbway::admission
