#include "pkg/drain/drain_watch.h"

#include "pkg/drain/rules.h"

namespace ebbway {
namespace {

constexpr size_t kMostEvictees = 2048;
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
  if (closed_.empty()) {
    return;
  }
  const auto pod =
      std::static_pointer_cast<const Pod>(snapshot.objects(Kind::Pod).valueOr(key, nullptr));
  const auto activity = pod ? closed_.find(pod->node_name) : closed_.end();
  if (activity == closed_.end() || pod->terminating()) {
    return;
  }
  const Fate fate = fateUnderKubectl(*pod, snapshot);
  if (fate != Fate::Stays) {
    activity->second.active_at = now;
    activity->second.lost_a_pod = true;
    noteActivity(now);
  }
  if (const Tally* siblings = snapshot.replicasOf(*pod); siblings && fate == Fate::Moves) {
    evictees_.push_back({pod, now, siblings->total.live});
  }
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
