#include "tests/harness/ebbway.h"

#include <absl/strings/str_split.h>

#include <algorithm>

namespace ebbway::harness {

std::string ebbwayBinary() { return EBBWAY_BINARY; }

Ebbway::Ebbway(const ControlPlane& cluster, EbbwayOptions options)
    : Ebbway(cluster.kubeconfig(), std::move(options)) {}

Ebbway::Ebbway(std::string kubeconfig, EbbwayOptions options)
    : kubeconfig_(std::move(kubeconfig)), options_(std::move(options)) {
  const KeyPair serving = authority_.server();
  folder_.write("ca.crt", authority_.pem());
  folder_.write("tls.crt", serving.cert_pem);
  folder_.write("tls.key", serving.key_pem);
  if (!options_.config.empty()) {
    config_flags_ = {"--config", folder_.write("config.yaml", options_.config)};
  }
  restart();
}

void Ebbway::restart() {
  const Args serve{ebbwayBinary(),     "serve",
                   "--kubeconfig",     kubeconfig_,
                   "--listen",         listen_,
                   "--tls-cert-file",  folder_.file("tls.crt"),
                   "--tls-key-file",   folder_.file("tls.key"),
                   "--metrics-listen", metrics_listen_};
  process_.emplace(Command{concat(concat(serve, config_flags_), options_.flags)},
                   folder_.file("ebbway.log"));
  process_->waitUntil("ebbway to start", [this] { return tryGet("/healthz").has_value(); });
  if (options_.wait_until_ready) {
    waitUntilReady();
  }
}

bool Ebbway::ready() const { return kube::successBody(tryGet("/readyz")).has_value(); }

void Ebbway::waitUntilReady() {
  process_->waitUntil("ebbway to be ready", [this] { return ready(); });
}

http::Reply Ebbway::post(std::string_view verb, const std::string& body) const {
  const auto client = orThrow(http::Client::create({.url = url(), .ca_pem = authority_.pem()}));
  return orThrow(client->send(
      {"POST", fmt::format("/{}", verb), body, {{"Content-Type", "application/json"}}, kPatience}));
}

Result<http::Reply> Ebbway::tryGet(const std::string& path) const {
  return orThrow(http::Client::create({.url = metricsUrl()}))->send({.target = path});
}

http::Reply Ebbway::get(const std::string& path) const { return orThrow(tryGet(path)); }

std::optional<double> Ebbway::metric(std::string_view name, const Args& labels) const {
  return sumOfSeries(orThrow(kube::successBody(tryGet("/metrics"))), name, labels);
}

std::optional<double> sumOfSeries(std::string_view page, std::string_view name,
                                  const Args& labels) {
  std::optional<double> sum;
  for (const std::string_view line : absl::StrSplit(page, '\n')) {
    const auto has_label = [&](const std::string& label) {
      return line.contains("{" + label) || line.contains("," + label);
    };
    if (line.substr(0, line.find_first_of("{ ")) == name &&
        std::ranges::all_of(labels, has_label)) {
      sum = sum.value_or(0) + std::stod(std::string{line.substr(line.rfind(' '))});
    }
  }
  return sum;
}

std::string Ebbway::schedulerConfig(const std::string& scheduler_name, const Args& flags) const {
  Args args{ebbwayBinary(), "scheduler-config", "--url", url(), "--ca-file", caFile()};
  if (!scheduler_name.empty()) {
    args = concat(args, {"--scheduler-name", scheduler_name});
  }
  return outputOf({concat(concat(args, config_flags_), flags)});
}

}  // namespace ebbway::harness
