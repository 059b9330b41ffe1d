#pragma once

#include <condition_variable>
#include <mutex>
#include <stop_token>

#include "pkg/base/time.h"

namespace ebbway {

// Sleeps, and returns false as soon as a stop is requested.
inline bool sleepUnlessStopped(const std::stop_token& stop, Duration duration) {
  std::mutex mutex;
  std::unique_lock lock{mutex};
  std::condition_variable_any{}.wait_for(lock, stop, duration, [] { return false; });
  return !stop.stop_requested();
}

}  // namespace ebbway
