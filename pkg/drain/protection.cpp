#include "pkg/drain/protection.h"

#include <algorithm>

#include "pkg/api/well_known.h"
#include "pkg/drain/rules.h"

namespace ebbway {
namespace {

const Symbol* protectingAnnotation(const Pod& pod, Time now) {
  for (const Symbol* key : {&keys::kSafeToEvict, &keys::kPreemptible}) {
    if (pod.annotations.get(*key) == "false") {
      return key;
    }
  }
  return doNotDisruptEnd(pod) > now ? &keys::kDoNotDisrupt : nullptr;
}

bool classTolerates(const Pod& pod, int64_t preemptor_priority, const Snapshot& snapshot,
                    Time now) {
  const auto* priority_class = snapshot.find<PriorityClass>({{}, pod.spec->priority_class});
  if (!priority_class || !priority_class->toleration) {
    return false;
  }
  const PriorityClass::Toleration& toleration = *priority_class->toleration;
  return preemptor_priority < toleration.minimum_preemptable_priority &&
         (toleration.seconds < 0 || !pod.scheduled_at ||
          *pod.scheduled_at + fromSeconds(toleration.seconds) > now);
}

}  // namespace

bool ProtectionOptions::honours(const Symbol& ns) const {
  return !namespaces || std::ranges::contains(*namespaces, ns);
}

std::optional<std::string> protectionOf(const Pod& pod, int64_t preemptor_priority,
                                        const Snapshot& snapshot, const ProtectionOptions& options,
                                        Time now) {
  if (pod.terminating() || pod.finished() || !options.honours(pod.key.ns)) {
    return std::nullopt;
  }
  if (const Symbol* key = protectingAnnotation(pod, now)) {
    return fmt::format("annotation {}: \"{}\"", *key, pod.annotations.get(*key));
  }
  if (!pod.spec->priority_class.empty() && classTolerates(pod, preemptor_priority, snapshot, now)) {
    return fmt::format("the preemption toleration of PriorityClass {}", pod.spec->priority_class);
  }
  return std::nullopt;
}

}  // namespace ebbway
