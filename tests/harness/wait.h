#pragma once

#include <chrono>
#include <functional>
#include <stdexcept>
#include <string_view>

#include "pkg/base/time.h"

// Everything in this namespace reports failure by throwing a std::runtime_error.
namespace ebbway::harness {

// Generous, because tests share a machine. Only a failing test waits this long.
inline constexpr Duration kPatience = std::chrono::minutes{3};

// Polls until the condition holds. `description` completes "waiting for ...".
void waitFor(std::string_view description, const std::function<bool()>& condition,
             Duration timeout = kPatience);

struct Interrupted : std::runtime_error {
  Interrupted() : std::runtime_error("interrupted") {}
};

// From now on SIGINT, SIGTERM and SIGHUP make every waitFor throw Interrupted, so that
// destructors clean up.
void interruptWaitsOnSignals();

}  // namespace ebbway::harness
