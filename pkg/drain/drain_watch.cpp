#include "pkg/drain/drain_watch.h"

#include <algorithm>

#include "pkg/drain/rules.h"

namespace ebbway {
namespace {

constexpr size_t kMostEvictees = 2048;
constexpr size_t kMostEarly = 256;
// How far the watch of nodes may be behind that of pods.
constexpr Duration kLongestLag = std::chrono::seconds{5};
// Between two nodes of one upgrade. kured looks once an hour.
constexpr Duration kLongestPause = std::chrono::hours{2};

}  // namespace

void DrainWatch::noteActivity(Time now) {
  if (!signs_ || now - active_at_ > kLongestPause) {
    signs_ = std::make_shared<const UpgradeSigns>(UpgradeSigns{.since = now});
  }
  active_at_ = std::max(active_at_, now);
}

void DrainWatch::noteNode(const Node& node, const Snapshot& snapshot, Time now) {
  if (isClosed(node)) {
    const Time closed_at = std::min(now, node.closed_at.value_or(now));
    const auto [entry, is_new] = closed_.try_emplace(node.name(), Closed{closed_at});
    entry->second.cordoned = entry->second.cordoned || node.unschedulable;
    // A node's second turn belongs to another upgrade.
    if (is_new && signs_ && signs_->returned.contains(node.name())) {
      signs_.reset();
    }
    if (is_new) {
      noteActivity(closed_at);
      claimEarlyEvictees(node.name(), entry->second, snapshot, now);
    }
    return;
  }
  const auto closed = closed_.extract(node.name());
  const NodeInfo* before = closed ? snapshot.node(node.name()) : nullptr;
  if (before != nullptr && closed.mapped().cordoned &&
      (closed.mapped().lost_a_pod || !before->inUse())) {
    noteActivity(now);
    auto signs = std::make_shared<UpgradeSigns>(*signs_);
    signs->returned.insert(node.name());
    signs->pools.insert(node.pool);
    signs_ = std::move(signs);
  }
}

std::shared_ptr<const UpgradeSigns> DrainWatch::upgradeSigns(Time now) const {
  return now - active_at_ < kQuietLimit ? signs_ : nullptr;
}

void DrainWatch::notePodGoing(const ObjectKey& key, const Snapshot& snapshot, Time now) {
  while (!evictees_.empty() &&
         (evictees_.size() >= kMostEvictees || now - evictees_.front().at > kQuietLimit)) {
    evictees_.pop_front();
  }
  const auto pod =
      std::static_pointer_cast<const Pod>(snapshot.objects(Kind::Pod).valueOr(key, nullptr));
  if (!pod || pod->node_name.empty() || pod->terminating()) {
    return;
  }
  const Tally* siblings = snapshot.replicasOf(*pod);
  Evictee evictee{pod, now, siblings ? siblings->total.live : 0};
  if (const auto closed = closed_.find(pod->node_name); closed != closed_.end()) {
    noteEvictee(std::move(evictee), closed->second, snapshot);
    return;
  }
  while (!early_.empty() &&
         (early_.size() >= kMostEarly || now - early_.front().at >= kLongestLag)) {
    early_.pop_front();
  }
  early_.push_back(std::move(evictee));
}

void DrainWatch::noteEvictee(Evictee evictee, Closed& closed, const Snapshot& snapshot) {
  const Fate fate = fateUnderKubectl(*evictee.pod, snapshot);
  if (fate != Fate::Stays) {
    closed.active_at = std::max(closed.active_at, evictee.at);
    closed.lost_a_pod = true;
    noteActivity(evictee.at);
  }
  if (evictee.siblings_before > 0 && fate == Fate::Moves) {
    evictees_.push_back(std::move(evictee));
  }
}

void DrainWatch::claimEarlyEvictees(const Symbol& node, Closed& closed, const Snapshot& snapshot,
                                    Time now) {
  const auto left_it = [&](const Evictee& each) { return each.pod->node_name == node; };
  for (const Evictee& each : early_) {
    if (left_it(each) && now - each.at < kLongestLag) {
      noteEvictee(each, closed, snapshot);
    }
  }
  std::erase_if(early_, left_it);
}

DrainsUnderWay DrainWatch::current(Time now) const {
  DrainsUnderWay drains;
  for (const auto& [name, closed] : closed_) {
    if (now - closed.active_at < kQuietLimit) {
      drains.nodes.push_back(name);
    }
  }
  if (!drains.nodes.empty()) {
    std::ranges::sort(drains.nodes);
    drains.evictees.assign_range(evictees_);
  }
  return drains;
}

}  // namespace ebbway
