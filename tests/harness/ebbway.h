#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "pkg/http/client.h"
#include "tests/harness/control_plane.h"

namespace ebbway::harness {

// The path of this build's `ebbway`.
std::string ebbwayBinary();

// In a /metrics page, the sum of the series with this name and all these labels, each written as
// `verb="filter"`. Empty if there is none.
std::optional<double> sumOfSeries(std::string_view page, std::string_view name, const Args& labels);

struct EbbwayOptions {
  std::string config;            // YAML text for --config; empty for none.
  Args flags;                    // After ours.
  bool wait_until_ready = true;  // Otherwise only until it answers /healthz.
};

// `ebbway serve` on loopback, with a certificate from an authority of its own.
class Ebbway {
 public:
  explicit Ebbway(std::string kubeconfig, EbbwayOptions options = {});
  explicit Ebbway(const ControlPlane& cluster, EbbwayOptions options = {});

  std::string url() const { return "https://" + listen_; }
  std::string metricsUrl() const { return "http://" + metrics_listen_; }
  const Authority& authority() const { return authority_; }
  std::string caFile() const { return folder_.file("ca.crt"); }
  // Holds tls.crt, tls.key, config.yaml and ebbway.log.
  const TempDir& folder() const { return folder_; }
  Process& process() { return *process_; }

  void kill() { process_.reset(); }
  // Kills it if it runs, and starts it again on the same ports.
  void restart();

  bool ready() const;
  void waitUntilReady();

  // Posts to "filter", "prioritize" or "preempt". Any status is returned.
  http::Reply post(std::string_view verb, const std::string& body) const;
  // From the metrics port. Any status is returned.
  http::Reply get(const std::string& path) const;
  // See sumOfSeries.
  std::optional<double> metric(std::string_view name, const Args& labels = {}) const;

  // What `ebbway scheduler-config` prints for this server.
  std::string schedulerConfig(const std::string& scheduler_name = {}, const Args& flags = {}) const;

 private:
  Result<http::Reply> tryGet(const std::string& path) const;

  std::string kubeconfig_;
  EbbwayOptions options_;
  TempDir folder_;
  Authority authority_{"ebbway-ca"};
  std::string listen_ = loopback(freePort());
  std::string metrics_listen_ = loopback(freePort());
  Args config_flags_;
  std::optional<Process> process_;
};

}  // namespace ebbway::harness
