#include "tests/harness/wait.h"

#include <atomic>
#include <csignal>
#include <thread>

#include "pkg/base/result.h"

namespace ebbway::harness {
namespace {

std::atomic<bool> interrupted = false;

}  // namespace

void waitFor(std::string_view description, const std::function<bool()>& condition,
             Duration timeout) {
  const auto start = std::chrono::steady_clock::now();
  for (Duration pause{1}; !interrupted; pause = std::min(2 * pause, Duration{100})) {
    if (condition()) {
      return;
    }
    if (std::chrono::floor<Duration>(std::chrono::steady_clock::now() - start) > timeout) {
      throw InputError("gave up after {} waiting for {}", formatDuration(timeout), description);
    }
    std::this_thread::sleep_for(pause);
  }
  throw Interrupted{};
}

void interruptWaitsOnSignals() {
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    std::signal(number, [](int /*number*/) { interrupted = true; });
  }
}

}  // namespace ebbway::harness
