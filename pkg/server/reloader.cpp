#include "pkg/server/reloader.h"

#include <spdlog/spdlog.h>

namespace ebbway {
namespace {

bool sameReading(const Result<std::string>& left, const Result<std::string>& right) {
  return left && right ? *left == *right : left.has_value() == right.has_value();
}

}  // namespace

void Reloader::pollConfig() {
  if (config_file_.empty()) {
    return;
  }
  // A file that is half written may well parse, so it must read the same twice running.
  const Result<std::string> before = std::exchange(last_read_, readFile(config_file_, kMebibyte));
  if (!sameReading(before, last_read_) || sameReading(settled_, last_read_)) {
    return;
  }
  settled_ = last_read_;
  Result<Config> config =
      settled_.and_then([&](const std::string& text) { return parseConfig(text, config_file_); });
  const bool good = config.has_value();
  if (good) {
    apply_(*std::move(config));
    spdlog::info("reloaded {}", config_file_.string());
  } else {
    spdlog::error("{}; keeping the old configuration", config.error().message);
  }
  metrics_.countReload("config", good);
}

void Reloader::pollCertificates(const std::vector<http::Server*>& servers) {
  bool changed = false;
  std::string problem;
  for (http::Server* server : servers) {
    const Result<bool> reloaded = server->reloadCertificates();
    changed = changed || reloaded.value_or(false);
    problem = reloaded ? problem : reloaded.error().message;
  }
  // A certificate and its key are written one after the other, so one mismatch is no fault.
  const bool lasts = std::exchange(certificate_problem_, problem) == problem;
  if (problem.empty() && (std::exchange(certificate_problem_reported_, false) || changed)) {
    spdlog::info("reloaded the certificates");
    metrics_.countReload("certificates", true);
  } else if (!problem.empty() && lasts && !std::exchange(certificate_problem_reported_, true)) {
    spdlog::error("{}; keeping the old certificates", problem);
    metrics_.countReload("certificates", false);
  }
}

}  // namespace ebbway
