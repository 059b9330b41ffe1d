#include "pkg/admission/webhook.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <spdlog/spdlog.h>

#include <algorithm>

#include "pkg/admission/review.h"
#include "pkg/base/sleep.h"
#include "pkg/base/text.h"
#include "pkg/json/parse.h"

namespace ebbway::admission {
namespace {

// A DNS subdomain. The API server would refuse every pod that we gave any other scheduler name.
bool isObjectName(std::string_view name) {
  const auto plain = [](char c) { return absl::ascii_islower(c) || absl::ascii_isdigit(c); };
  const auto is_label = [&](std::string_view label) {
    return !label.empty() && plain(label.front()) && plain(label.back()) &&
           std::ranges::all_of(label, [&](char c) { return plain(c) || c == '-'; });
  };
  const std::vector<std::string_view> labels = absl::StrSplit(name, '.');
  return !name.empty() && name.size() <= 253 && std::ranges::all_of(labels, is_label);
}

}  // namespace

Result<std::unique_ptr<Webhook>> Webhook::start(kube::Client& client, WebhookOptions options) {
  if (!isObjectName(options.scheduler_name)) {
    return fail("\"{}\" is not a valid scheduler name", printable(options.scheduler_name));
  }
  const std::vector<std::string> parts = absl::StrSplit(options.lease, '/');
  if (parts.size() != 2 || !std::ranges::all_of(parts, isObjectName)) {
    return fail("the scheduler's Lease must be given as NAMESPACE/NAME, not \"{}\"",
                printable(options.lease));
  }
  return std::unique_ptr<Webhook>{new Webhook{
      client, std::move(options),
      fmt::format("/apis/coordination.k8s.io/v1/namespaces/{}/leases/{}", parts[0], parts[1])}};
}

Webhook::Webhook(kube::Client& client, WebhookOptions options, std::string lease_path)
    : client_(client),
      options_(std::move(options)),
      lease_path_(std::move(lease_path)),
      thread_([this](const std::stop_token& stop) { follow(stop); }) {}

std::vector<http::Route> Webhook::routes() const {
  return {{"POST", "/mutate", [this](const http::Request& request) {
             Result<std::string> reply = answerReview(
                 request.body, schedulerIsAlive()
                                   ? std::optional<std::string_view>{options_.scheduler_name}
                                   : std::nullopt);
             return reply ? http::Response::json(*std::move(reply))
                          : http::Response::text(400, reply.error().message);
           }}};
}

void Webhook::follow(const std::stop_token& stop) {
  std::optional<std::string> reported;  // Why pods are left alone; empty while they are not.
  do {
    const Result<> read = readLease(stop);
    std::string problem;
    if (!schedulerIsAlive()) {
      problem = read ? "nobody is renewing it" : read.error().message;
    }
    if (stop.stop_requested() || std::exchange(reported, problem) == problem) {
      continue;
    }
    if (problem.empty()) {
      spdlog::info("the webhook sends new pods to the scheduler {}", options_.scheduler_name);
    } else {
      spdlog::warn("the webhook leaves new pods alone: Lease {}: {}", options_.lease, problem);
    }
  } while (sleepUnlessStopped(stop, options_.poll_interval));
}

Result<> Webhook::readLease(const std::stop_token& stop) {
  return catchInputError([&] {
    const json::Document lease = orThrow(json::Document::parse(
        orThrow(kube::successBody(client_.get(lease_path_, {std::chrono::seconds{5}, stop})))));
    const std::scoped_lock lock{mutex_};
    lease_.observe(lease.root(), options_.clock());
  });
}

bool Webhook::schedulerIsAlive() const {
  const std::scoped_lock lock{mutex_};
  return lease_.fresh(options_.clock());
}

}  // namespace ebbway::admission
