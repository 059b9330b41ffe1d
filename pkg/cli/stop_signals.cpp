#include "pkg/cli/stop_signals.h"

#include <atomic>
#include <csignal>
#include <initializer_list>

namespace ebbway::cli {
namespace {

std::atomic<int> stop_signals = 0;

void countStopSignal(int number) {
  if (int none = 0; number == SIGHUP) {
    stop_signals.compare_exchange_strong(none, 1);
  } else if (++stop_signals > 2) {
    std::signal(number, SIG_DFL);
    std::raise(number);
  }
}

}  // namespace

void countStopSignals() {
  struct sigaction action{};
  action.sa_handler = countStopSignal;
  action.sa_flags = SA_RESTART;
  struct sigaction inherited{};
  sigaction(SIGHUP, nullptr, &inherited);
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    if (number != SIGHUP || inherited.sa_handler != SIG_IGN) {
      sigaction(number, &action, nullptr);
    }
  }
}

int stopSignals() { return stop_signals; }

}  // namespace ebbway::cli
