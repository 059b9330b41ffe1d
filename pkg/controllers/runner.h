#pragma once

#include <stop_token>

#include "pkg/actuator/actuator.h"
#include "pkg/executor/step.h"

namespace ebbway {

// Decides once, and starts the step's calls.
executor::Step takeStep(executor::Reconciler& reconciler, Actuator& actuator,
                        const executor::Situation& situation,
                        std::span<const executor::Completion> completions, Time now);

struct RunnerOptions {
  // It must be cheap, for it is called this often.
  std::function<executor::Situation()> observe;
  Duration period{10};
  std::function<void(const executor::Step&)> on_step;
  std::stop_token stop;
};

// Takes a step whenever the situation changes, a call ends or the last step's time has come, until
// the last step or a stop.
void runToEnd(executor::Reconciler& reconciler, Actuator& actuator, const RunnerOptions& options);

}  // namespace ebbway
