#pragma once

#include <chrono>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

namespace ebbway {

using Duration = std::chrono::milliseconds;
using Time = std::chrono::sys_time<Duration>;
using Clock = std::function<Time()>;

// A std::optional<Time> in half the space, for objects that a cluster has by the hundred thousand.
class OptionalTime {
 public:
  OptionalTime() = default;
  OptionalTime(Time time) : time_(time) {}
  OptionalTime(std::optional<Time> time) : time_(time.value_or(kAbsent)) {}

  explicit operator bool() const { return time_ != kAbsent; }
  Time operator*() const { return time_; }
  Time valueOr(Time fallback) const { return *this ? time_ : fallback; }
  bool operator==(const OptionalTime&) const = default;

 private:
  static constexpr Time kAbsent = Time::min();

  Time time_ = kAbsent;
};

Time systemNow();

// RFC 3339, as Kubernetes writes times.
std::optional<Time> parseTime(std::string_view text);
std::string formatTime(Time time);
// With the six decimals on which a Lease insists.
std::string formatMicroTime(Time time);

// Go's syntax, such as "1h30m".
std::optional<Duration> parseDuration(std::string_view text);
std::string formatDuration(Duration duration);

// Clamped to about 30,000 years, so that adding the result to a time cannot overflow.
Duration fromSeconds(int64_t seconds);
double toSeconds(Duration duration);

}  // namespace ebbway
