#pragma once

#include <optional>
#include <string>

#include "pkg/base/time.h"
#include "pkg/json/view.h"

namespace ebbway::admission {

// Whether somebody keeps renewing a Lease. After the first look only changes count, timed by our
// own clock, so the holder's clock may be wrong.
class LeaseFreshness {
 public:
  // Throws an InputError for a field of the wrong type.
  void observe(json::View lease, Time now);

  bool fresh(Time now) const { return now < expiry_; }

 private:
  std::optional<std::string> renew_time_;
  Time expiry_ = Time::min();
};

}  // namespace ebbway::admission
