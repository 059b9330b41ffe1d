#pragma once

#include "pkg/executor/actions.h"

namespace ebbway {

// Does what a reconciler has decided. Kubernetes and the simulated world both stand behind it.
class Actuator {
 public:
  Actuator() = default;
  Actuator(const Actuator&) = delete;
  Actuator& operator=(const Actuator&) = delete;
  virtual ~Actuator() = default;

  // Makes one attempt, and returns at once.
  virtual void start(executor::Call call) = 0;
  // The calls that have ended since it was last asked. If none has, it waits up to `patience`.
  virtual std::vector<executor::Completion> takeEnded(Duration patience) = 0;
};

}  // namespace ebbway
