#pragma once

#include <fmt/format.h>

#include <functional>
#include <map>
#include <vector>

#include "pkg/base/random.h"
#include "pkg/base/time.h"

namespace ebbway::sim {

// Virtual time, and the one source of chance.
class Timeline {
 public:
  static constexpr Time kStart{std::chrono::seconds{1'800'000'000}};

  Timeline(uint64_t seed, bool tracing) : random_(seed), tracing_(tracing) {}

  Time now() const { return now_; }
  // Of two at one time, the one that was asked for first comes first.
  void at(Time time, std::function<void()> happen) {
    agenda_.emplace(std::max(time, now_), std::move(happen));
  }
  void after(Duration delay, std::function<void()> happen) { at(now_ + delay, std::move(happen)); }

  // Until `over` holds, or that much time has passed. Returns whether it holds.
  bool runUntil(const std::function<bool()>& over, Duration limit) {
    const Time end = now_ + limit;
    while (!over() && !agenda_.empty() && agenda_.begin()->first <= end) {
      const auto next = agenda_.extract(agenda_.begin());
      now_ = next.key();
      next.mapped()();
    }
    now_ = over() ? now_ : end;
    return over();
  }
  void runFor(Duration time) {
    runUntil([] { return false; }, time);
  }

  size_t below(size_t bound) { return randomBelow(random_, bound); }
  bool percent(int chance) { return std::cmp_less(below(100), chance); }
  // From a third of it to all of it.
  Duration about(Duration longest) {
    return longest - Duration{below(longest.count() * 2 / 3 + 1)};
  }

  // Within a tenth of it.
  Duration near(Duration time) { return time * static_cast<int64_t>(90 + below(21)) / 100; }

  template <typename... Args>
  void note(fmt::format_string<Args...> format, Args&&... args) {
    if (tracing_) {
      trace_.push_back(fmt::format("{:9.3f} {}", toSeconds(now_ - kStart),
                                   fmt::format(format, std::forward<Args>(args)...)));
    }
  }
  const std::vector<std::string>& trace() const { return trace_; }

 private:
  Time now_ = kStart;
  std::multimap<Time, std::function<void()>> agenda_;
  Random random_;
  bool tracing_;
  std::vector<std::string> trace_;
};

}  // namespace ebbway::sim
