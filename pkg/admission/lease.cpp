#include "pkg/admission/lease.h"

#include <algorithm>

namespace ebbway::admission {

void LeaseFreshness::observe(json::View lease, Time now) {
  const json::View spec = lease["spec"];
  const std::string_view renew_time = spec["renewTime"].string();
  const std::optional<Time> claimed = parseTime(renew_time);
  if (!claimed || spec["holderIdentity"].string().empty()) {
    expiry_ = Time::min();
  } else if (renew_time != renew_time_) {
    const Time renewed = renew_time_ ? now : std::min(*claimed, now);
    expiry_ = renewed + fromSeconds(spec["leaseDurationSeconds"].integer());
  }
  renew_time_ = renew_time;
}

}  // namespace ebbway::admission
