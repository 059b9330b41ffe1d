#include "pkg/drain/chain.h"

#include <algorithm>

namespace ebbway {

template <typename More>
void DrainChain::run(const Pod& pod, const DrainContext& context, const More& more) const {
  std::vector<Verdict> overriding;
  for (const DrainRule& rule : rules_) {
    Verdict verdict = rule.evaluate(pod, context);
    if (!verdict.overrides.empty()) {
      verdict.rule = rule.name;
      overriding.push_back(std::move(verdict));
      continue;
    }
    const auto replacement = std::ranges::find_if(overriding, [&](const Verdict& earlier) {
      return std::ranges::contains(earlier.overrides, verdict.outcome);
    });
    if (replacement != overriding.end()) {
      verdict = *replacement;
    } else if (verdict.outcome == Outcome::Undefined) {
      continue;
    } else {
      verdict.rule = rule.name;
    }
    if (!more(std::move(verdict))) {
      return;
    }
  }
}

Verdict DrainChain::evaluate(const Pod& pod, const DrainContext& context) const {
  Verdict first;
  run(pod, context, [&](Verdict verdict) {
    first = std::move(verdict);
    return false;
  });
  return first;
}

std::vector<Verdict> DrainChain::blockers(const Pod& pod, const DrainContext& context) const {
  std::vector<Verdict> blocks;
  run(pod, context, [&](Verdict verdict) {
    if (!verdict.blocked()) {
      return false;
    }
    blocks.push_back(std::move(verdict));
    return true;
  });
  return blocks;
}

Verdict DrainChain::pinVerdict(const Pod& pod, const Snapshot& snapshot, Time now) const {
  return pod.terminating() || pod.finished() ? Verdict::skip() : evaluate(pod, {snapshot, now});
}

void DrainChain::markPinned(Pod& pod, const Snapshot& snapshot, Time now) const {
  pod.pinned = pinVerdict(pod, snapshot, now).blocked();
  pod.pinned_until = Time::max();
  if (!pod.pinned) {
    return;
  }
  Pod started = pod;
  started.started_at = pod.started_at.value_or(now);
  started.created_at = pod.created_at.value_or(now);
  if (pod.spec->active_deadline) {
    pod.pinned_until = *started.started_at + *pod.spec->active_deadline;
  }
  // Only two rules change their mind with time, and another may still block once they have.
  const Time system_end =
      system_pod_timeout_ ? *started.created_at + *system_pod_timeout_ + Duration{1} : Time::max();
  for (const Time end : {doNotDisruptEnd(started).value_or(Time::max()), system_end}) {
    if (end > now && end < pod.pinned_until && !pinVerdict(started, snapshot, end).blocked()) {
      pod.pinned_until = end;
    }
  }
}

std::vector<ObjectKey> DrainChain::stalePins(const Snapshot& snapshot, Time now) const {
  std::vector<ObjectKey> stale;
  snapshot.forEach<Pod>([&](const Pod& pod) {
    if (!pod.node_name.empty() && pinVerdict(pod, snapshot, now).blocked() != pod.pinned) {
      stale.push_back(pod.key);
    }
  });
  return stale;
}

void DrainChain::refreshPin(Snapshot& snapshot, const ObjectKey& key, Time now) const {
  const Pod* pod = snapshot.find<Pod>(key);
  if (pod != nullptr && pinVerdict(*pod, snapshot, now).blocked() != pod->pinned) {
    auto marked = std::make_shared<Pod>(*pod);
    markPinned(*marked, snapshot, now);
    snapshot.put(std::move(marked));
  }
}

void DrainChain::refreshPins(Snapshot& snapshot, Time now) const {
  for (const ObjectKey& key : stalePins(snapshot, now)) {
    refreshPin(snapshot, key, now);
  }
}

}  // namespace ebbway
