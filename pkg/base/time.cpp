#include "pkg/base/time.h"

#include <absl/time/time.h>

#include <algorithm>

namespace ebbway {
namespace {
constexpr int64_t kLongestSeconds = 1'000'000'000'000;
}

Time systemNow() { return std::chrono::floor<Duration>(std::chrono::system_clock::now()); }

std::optional<Time> parseTime(std::string_view text) {
  absl::Time time;
  if (!absl::ParseTime(absl::RFC3339_full, text, &time, nullptr) ||
      absl::AbsDuration(time - absl::UnixEpoch()) > absl::Seconds(kLongestSeconds)) {
    return std::nullopt;
  }
  return Time{Duration{absl::ToUnixMillis(time)}};
}

std::string formatTime(Time time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%SZ",
                          absl::FromUnixMillis(time.time_since_epoch().count()),
                          absl::UTCTimeZone());
}

std::string formatMicroTime(Time time) {
  return absl::FormatTime("%Y-%m-%dT%H:%M:%E6SZ",
                          absl::FromUnixMillis(time.time_since_epoch().count()),
                          absl::UTCTimeZone());
}

std::optional<Duration> parseDuration(std::string_view text) {
  absl::Duration duration;
  if (!absl::ParseDuration(text, &duration) ||
      absl::AbsDuration(duration) > absl::Seconds(kLongestSeconds)) {
    return std::nullopt;
  }
  return absl::ToChronoMilliseconds(duration);
}

std::string formatDuration(Duration duration) {
  return absl::FormatDuration(absl::FromChrono(duration));
}

Duration fromSeconds(int64_t seconds) {
  return std::chrono::seconds{std::clamp(seconds, -kLongestSeconds, kLongestSeconds)};
}

double toSeconds(Duration duration) { return std::chrono::duration<double>(duration).count(); }

}  // namespace ebbway
