#include "pkg/mirror/mirror.h"

#include <spdlog/spdlog.h>

#include <algorithm>

#include "pkg/base/sleep.h"
#include "pkg/base/text.h"
#include "pkg/mirror/resources.h"

namespace ebbway {
namespace {

constexpr Duration kTick{50};
// For the rules that depend on time.
constexpr Duration kPinPeriod = std::chrono::seconds{10};
// Refreshing pins takes at most one part in this many of a core.
constexpr int kPinRestFactor = 20;

kube::Resource mirroredResource(Kind kind) {
  kube::Resource resource = resourceOf(kind);
  if (kind == Kind::Pod) {
    resource.field_selector = kUnfinishedPods;
  }
  return resource;
}

bool doneWithout(const Mirror::KindHealth& entry) {
  return entry.health.unavailable && entry.kind != Kind::Node && entry.kind != Kind::Pod;
}

}  // namespace

Mirror::Follower::Follower(kube::Client& client, Store& store, Kind which,
                           const kube::ReflectorOptions& options)
    : kind(which), sink(store, which), reflector(client, mirroredResource(which), sink, options) {}

Mirror::Mirror(kube::Client& client, Store& store, const MirrorOptions& options)
    : store_(store), clock_(options.watches.clock) {
  for (const KindInfo& info : allKinds()) {
    if ((info.mirrored || options.for_plans) &&
        (info.kind != Kind::PodScheduling || options.pod_schedulings)) {
      followers_.emplace_back(client, store, info.kind, options.watches);
    }
  }
  maintainer_ = std::jthread{[this](const std::stop_token& stop) { maintain(stop); }};
}

Mirror::~Mirror() {
  for (Follower& follower : followers_) {
    follower.reflector.requestStop();
  }
}

std::vector<Mirror::KindHealth> Mirror::health() const {
  std::vector<KindHealth> all;
  for (const Follower& follower : followers_) {
    all.push_back({follower.kind, follower.reflector.health()});
  }
  return all;
}

bool Mirror::stale(Duration max_age) const {
  const Time oldest = clock_() - max_age;
  return !synced_ || std::ranges::any_of(health(), [&](const KindHealth& entry) {
    return !doneWithout(entry) &&
           (!entry.health.synced || (!entry.health.watching && entry.health.last_heard < oldest));
  });
}

void Mirror::maintain(const std::stop_token& stop) {
  while (!std::ranges::all_of(health(), [](const KindHealth& entry) {
    return entry.health.synced || doneWithout(entry);
  })) {
    store_.expireAssumptions();
    if (!sleepUnlessStopped(stop, kTick)) {
      return;
    }
  }
  using Steady = std::chrono::steady_clock;
  Steady::time_point earliest;
  Steady::time_point latest;
  do {
    store_.expireAssumptions();
    const Steady::time_point start = Steady::now();
    if (start >= (store_.pinsMayBeStale() ? earliest : latest)) {
      store_.refreshPins();
      earliest = start + (Steady::now() - start) * kPinRestFactor;
      latest = std::max(earliest, start + kPinPeriod);
    }
    if (!synced_.exchange(true)) {
      const Snapshot snapshot = store_.current();
      spdlog::info("ready, with {} and {}", countOf(snapshot.nodeCount(), "node"),
                   countOf(snapshot.objects(Kind::Pod).size(), "pod"));
    }
  } while (sleepUnlessStopped(stop, kTick));
}

}  // namespace ebbway
