#include "pkg/controllers/run_lock.h"

#include <unistd.h>

#include <climits>
#include <random>

namespace ebbway {
namespace {

constexpr Duration kLockPatience = std::chrono::seconds{45};

std::string nameOfThisRun() {
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), HOST_NAME_MAX);
  return fmt::format("{}_{}_{:x}", host.data(), getpid(), std::random_device{}());
}

}  // namespace

RunLock::RunLock(kube::Client& client, const std::string& lease)
    : name_(nameOfThisRun()),
      lease_(client, {.lease = lease,
                      .on_look = [](const LeaseState& /*state*/) {},
                      .candidate = name_,
                      .temporary = true}) {}

std::string RunLock::rival() const {
  const LeaseState state = lease_.state();
  if (!state.holder.empty() && state.holder != name_) {
    return state.holder;
  }
  return state.lost ? "another run" : "";
}

Result<> RunLock::acquire(const std::function<bool()>& interrupted,
                          const std::function<void(const executor::DrainEvent&)>& tell) const {
  const Time deadline = systemNow() + kLockPatience;
  for (bool told = false;; std::this_thread::sleep_for(Duration{20})) {
    const LeaseState state = lease_.state();
    if (state.holder == name_) {
      return {};
    }
    if (!state.holder.empty() && state.renewals > 0) {
      return fail(ErrorKind::Conflict, "another drain is running: {} holds the Lease",
                  state.holder);
    }
    if (!state.holder.empty() && !std::exchange(told, true)) {
      tell({executor::EventKind::Waiting,
            {},
            {},
            fmt::format("for the Lease of {} to run out", state.holder)});
    }
    if (interrupted() || systemNow() > deadline) {
      return fail("could not take the Lease{}", state.error ? ": " + state.error->message : "");
    }
  }
}

}  // namespace ebbway
