#include "pkg/mirror/store.h"

#include <thread>

#include "pkg/api/siblings.h"
#include "pkg/scheduler/scheduler.h"

namespace ebbway {
namespace {

// Most updates of budgets and controllers touch only their status.
bool changesPins(const Object* before, const Object& after) {
  if (after.kind == Kind::PodDisruptionBudget) {
    const auto* old = static_cast<const PodDisruptionBudget*>(before);
    const auto& budget = static_cast<const PodDisruptionBudget&>(after);
    return old == nullptr || old->selector != budget.selector ||
           old->min_available != budget.min_available ||
           old->max_unavailable != budget.max_unavailable ||
           old->expected_pods != budget.expected_pods || old->sync_error != budget.sync_error;
  }
  return isControllerKind(after.kind) &&
         (before == nullptr || static_cast<const Controller*>(before)->replicas !=
                                   static_cast<const Controller&>(after).replicas);
}

// Pods are marked only for the kinds of node that the cluster had at the time.
bool bringsNewRules(const Object& added, const Snapshot& snapshot) {
  return added.kind == Kind::Node &&
         snapshot.removers().at(indexOf(static_cast<const Node&>(added).remover)) == 0;
}

}  // namespace

Store::Store(const DrainOptions& options, Clock clock)
    : clock_(std::move(clock)), rules_(std::make_shared<const ClusterRules>(options)) {}

Snapshot Store::current() const {
  const std::scoped_lock lock{mutex_};
  return snapshot_;
}

DrainsUnderWay Store::drains() const {
  const Time now = clock_();
  const std::scoped_lock lock{mutex_};
  return drain_watch_.current(now);
}

std::shared_ptr<const UpgradeSigns> Store::upgradeSigns(Time now) const {
  const std::scoped_lock lock{mutex_};
  return drain_watch_.upgradeSigns(now);
}

void Store::put(std::shared_ptr<Object> object) {
  const Time now = clock_();
  const std::scoped_lock lock{mutex_};
  putLocked(std::move(object), now);
}

void Store::putLocked(std::shared_ptr<Object> object, Time now) {
  if (object->kind == Kind::Node) {
    drain_watch_.noteNode(static_cast<const Node&>(*object), snapshot_, now);
  }
  if (object->kind != Kind::Pod) {
    pins_may_be_stale_ |= changesPins(snapshot_.find(object->kind, object->key), *object) ||
                          bringsNewRules(*object, snapshot_);
    snapshot_.put(std::move(object));
    return;
  }
  auto& pod = static_cast<Pod&>(*object);
  if (const auto assumed = assumptions_.find(pod.key); assumed != assumptions_.end()) {
    if (pod.node_name.empty() && pod.uid == assumed->second.uid) {
      assumed->second.observed = std::move(object);
      return;
    }
    assumptions_.erase(assumed);
  }
  // Most updates touch only the status, and the old parts may be shared with its replicas.
  if (const Pod* old = snapshot_.find<Pod>(pod.key)) {
    shareParts(pod, *old);
    // By our own clock, which need not agree with the kubelet's.
    if (pod.ready && old->uid == pod.uid) {
      pod.ready_since = old->ready ? old->ready_since : now;
    }
  }
  if (pod.terminating()) {
    drain_watch_.notePodGoing(pod.key, snapshot_, now);
  }
  if (!pod.node_name.empty()) {
    rules_->markPinned(pod, snapshot_, now);
  }
  snapshot_.put(std::move(object));
}

void Store::erase(Kind kind, const ObjectKey& key) {
  const Time now = clock_();
  const std::scoped_lock lock{mutex_};
  eraseLocked(kind, key, now);
}

void Store::eraseLocked(Kind kind, const ObjectKey& key, Time now) {
  if (kind == Kind::Pod) {
    assumptions_.erase(key);
    drain_watch_.notePodGoing(key, snapshot_, now);
  } else if (kind == Kind::Node) {
    drain_watch_.forgetNode(key.name);
  }
  pins_may_be_stale_ |= kind == Kind::PodDisruptionBudget || isControllerKind(kind);
  snapshot_.erase(kind, key);
}

bool Store::holds(Kind kind, const ObjectKey& key, std::string_view uid, uint64_t version) const {
  const std::scoped_lock lock{mutex_};
  const Object* held = snapshot_.find(kind, key);
  // An assumed pod came with a call, and not from the cluster.
  return held != nullptr && held->uid.view() == uid && held->version == version &&
         (kind != Kind::Pod || !assumptions_.contains(key));
}

template <typename Range, typename Apply>
void Store::inBatches(Range& range, const Apply& apply) {
  constexpr size_t kBatch = 128;
  for (size_t next = 0; next < range.size();) {
    if (next > 0) {
      // A mutex is not fair: without a pause, no waiting call would get it.
      std::this_thread::sleep_for(std::chrono::microseconds{20});
    }
    const Time now = clock_();
    const std::scoped_lock lock{mutex_};
    for (const size_t end = std::min(next + kBatch, range.size()); next < end; ++next) {
      apply(range[next], now);
    }
  }
}

void Store::replace(Kind kind, std::vector<std::shared_ptr<Object>> changed, Keys listed) {
  // Any order will do, and this one reads no text.
  const auto by_address = [](const ObjectKey& key) {
    return std::pair{key.ns.address(), key.name.address()};
  };
  std::ranges::sort(listed, {}, by_address);
  std::vector<ObjectKey> vanished;
  current().objects(kind).forEach([&](const ObjectKey& key, const ObjectPtr& /*object*/) {
    if (!std::ranges::binary_search(listed, by_address(key), {}, by_address)) {
      vanished.push_back(key);
    }
  });
  inBatches(vanished, [&](const ObjectKey& key, Time now) { eraseLocked(kind, key, now); });
  putAll(std::move(changed));
}

void Store::putAll(std::vector<std::shared_ptr<Object>> objects) {
  inBatches(objects,
            [&](std::shared_ptr<Object>& object, Time now) { putLocked(std::move(object), now); });
}

void Store::setKnown(Kind kind, bool known) {
  const std::scoped_lock lock{mutex_};
  snapshot_.setKnown(kind, known);
}

void Store::assume(const Pod& pod, const Symbol& node_name) {
  const Time expires_at = clock_() + kAssumeFor;

  const std::scoped_lock lock{mutex_};
  const ObjectPtr held = snapshot_.objects(Kind::Pod).valueOr(pod.key, nullptr);
  const auto* known = static_cast<const Pod*>(held.get());
  if (known && !known->assumed && !known->node_name.empty() && known->uid == pod.uid) {
    return;
  }
  Assumption& assumption =
      assumptions_.try_emplace(pod.key, Assumption{.observed = held}).first->second;
  assumption.uid = pod.uid;
  assumption.expires_at = expires_at;
  Scheduler::reserve(snapshot_, pod, node_name);
}

void Store::restore(const ObjectKey& key, ObjectPtr observed) {
  if (observed) {
    snapshot_.put(std::move(observed));
  } else {
    snapshot_.erase(Kind::Pod, key);
  }
}

void Store::forgetAssumption(const ObjectKey& key) {
  const std::scoped_lock lock{mutex_};
  if (auto assumption = assumptions_.extract(key)) {
    restore(key, std::move(assumption.mapped().observed));
  }
}

void Store::expireAssumptions() {
  const Time now = clock_();
  const std::scoped_lock lock{mutex_};
  absl::erase_if(assumptions_, [&](const auto& entry) {
    const bool expired = entry.second.expires_at <= now;
    if (expired) {
      restore(entry.first, entry.second.observed);
    }
    return expired;
  });
}

void Store::setDrainOptions(const DrainOptions& options) {
  auto rules = std::make_shared<const ClusterRules>(options);
  const std::scoped_lock lock{mutex_};
  rules_ = std::move(rules);
  pins_may_be_stale_ = true;
}

bool Store::pinsMayBeStale() const {
  const std::scoped_lock lock{mutex_};
  return pins_may_be_stale_;
}

void Store::refreshPins() {
  std::unique_lock lock{mutex_};
  pins_may_be_stale_ = false;
  const std::shared_ptr<const ClusterRules> rules = rules_;
  lock.unlock();
  std::vector<ObjectKey> stale = rules->stalePins(current(), clock_());
  inBatches(stale, [&](const ObjectKey& key, Time now) { rules->refreshPin(snapshot_, key, now); });
}

}  // namespace ebbway
