#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "pkg/base/result.h"

namespace ebbway::admission {

// The reply to an AdmissionReview, which always allows. With a `scheduler_name`, it gives that name
// to a new pod that would otherwise wait for the default scheduler.
Result<std::string> answerReview(const std::string& review,
                                 std::optional<std::string_view> scheduler_name);

}  // namespace ebbway::admission
