#pragma once

#include "pkg/controllers/lease.h"
#include "pkg/executor/events.h"

namespace ebbway {

// The Lease that keeps two runs apart. The client must outlive it.
class RunLock {
 public:
  RunLock(kube::Client& client, const std::string& lease);

  // Waits out a run that has died. Fails with a Conflict if one is alive.
  Result<> acquire(const std::function<bool()>& interrupted,
                   const std::function<void(const executor::DrainEvent&)>& tell) const;
  bool isHeld() const { return lease_.state().holder == name_; }
  // Empty unless another run has taken it.
  std::string rival() const;

 private:
  std::string name_;
  Lease lease_;
};

}  // namespace ebbway
