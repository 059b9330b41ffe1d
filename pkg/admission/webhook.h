#pragma once

#include <memory>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

#include "pkg/admission/lease.h"
#include "pkg/http/server.h"
#include "pkg/kube/client.h"

namespace ebbway::admission {

struct WebhookOptions {
  std::string scheduler_name;
  std::string lease;  // NAMESPACE/NAME of that scheduler's leader election.
  Duration poll_interval = std::chrono::seconds{1};
  Clock clock = systemNow;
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
  Webhook(kube::Client& client, WebhookOptions options, std::string lease_path);

  void follow(const std::stop_token& stop);
  Result<> readLease(const std::stop_token& stop);
  bool schedulerIsAlive() const;

  kube::Client& client_;
  const WebhookOptions options_;
  const std::string lease_path_;
  mutable std::mutex mutex_;
  LeaseFreshness lease_;
  std::jthread thread_;
};

}  // namespace ebbway::admission
