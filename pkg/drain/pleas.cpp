#include "pkg/drain/pleas.h"

#include "pkg/api/well_known.h"
#include "pkg/drain/rules.h"

namespace ebbway {
namespace {

std::string_view waitWrittenFor(const Pod& pod, const Snapshot& snapshot) {
  if (const Symbol* own = pod.annotations.find(keys::kWait)) {
    return own->view();
  }
  const Controller* controller = snapshot.controllerOf(pod);
  return controller ? controller->wait.view() : "";
}

}  // namespace

std::optional<Duration> waitAskedFor(const Pod& pod, const Snapshot& snapshot) {
  const std::string_view text = waitWrittenFor(pod, snapshot);
  const std::optional<Duration> wait = text == "0" ? Duration::zero() : parseDuration(text);
  return wait >= Duration::zero() ? wait : std::nullopt;
}

std::string pleaOf(const Pod& pod, const Snapshot& snapshot, Time now) {
  const auto annotated = [](const Symbol& key, std::string_view value) {
    return fmt::format("it is annotated {}: \"{}\"", key, value);
  };
  const std::string_view wait = waitWrittenFor(pod, snapshot);
  if (!wait.empty() && !waitAskedFor(pod, snapshot)) {
    return annotated(keys::kWait, wait) + " (not a duration such as 30m)";
  }
  if (pod.annotations.get(keys::kSafeToEvict) == "false") {
    return annotated(keys::kSafeToEvict, "false");
  }
  if (doNotDisruptEnd(pod) > now) {
    return annotated(keys::kDoNotDisrupt, pod.annotations.get(keys::kDoNotDisrupt));
  }
  return !wait.empty() && waitAskedFor(pod, snapshot) > Duration::zero()
             ? annotated(keys::kWait, wait)
             : "";
}

}  // namespace ebbway
