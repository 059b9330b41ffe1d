#include "pkg/server/claims_coordinator.h"

#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include "pkg/api/well_known.h"

namespace ebbway {
namespace {

constexpr Duration kRoundPeriod{100};
constexpr Duration kLookPeriod = std::chrono::seconds{1};
constexpr Duration kAllPodsPeriod = std::chrono::seconds{10};
constexpr Duration kLongestWakeGap = std::chrono::minutes{1};
// The scheduler's samples go round the cluster in at most twenty steps, each of which filter and
// preempt may both report.
constexpr int kMostMissedSamples = 60;

}  // namespace

ClaimsCoordinator::ClaimsCoordinator(kube::Client& client, const Store& store,
                                     EventRecorder& events,
                                     std::function<std::shared_ptr<const Config>()> config)
    : client_(client),
      store_(store),
      events_(events),
      config_(std::move(config)),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void ClaimsCoordinator::tell(const Pod& pod, ClaimsNews news) {
  const std::scoped_lock lock{mutex_};
  auto& [uid, untaken] = news_[pod.key];
  news.sample_missed = news.sample_missed || (uid == pod.uid && untaken.sample_missed);
  news.preemption_approved =
      news.preemption_approved || (uid == pod.uid && untaken.preemption_approved);
  uid = pod.uid;
  untaken = std::move(news);
  told_.notify_one();
}

void ClaimsCoordinator::run(const std::stop_token& stop) {
  OfferWriter writer{client_, stop};
  Time next_all_pods;
  while (!stop.stop_requested()) {
    {
      std::unique_lock lock{mutex_};
      told_.wait_for(lock, stop, kRoundPeriod, [&] { return !news_.empty(); });
    }
    const Time now = systemNow();
    takeNews(now);
    const std::shared_ptr<const Config> config = config_();
    if (!config || config->mode == Mode::Observe) {
      continue;
    }
    const Snapshot snapshot = store_.current();
    const Round round{snapshot, *config, now, writer};
    const bool look_at_all_pods = now >= next_all_pods;
    next_all_pods = look_at_all_pods ? now + kAllPodsPeriod : next_all_pods;
    resume(round, look_at_all_pods);
    size_t waiting = 0;
    for (auto entry = tracks_.begin(); entry != tracks_.end();) {
      const bool more = advance(round, entry->first, entry->second);
      waiting += more && entry->second.asked ? 1 : 0;
      entry = more ? std::next(entry) : tracks_.erase(entry);
    }
    waiting_pods_ = waiting;
  }
}

ClaimsCoordinator::Track& ClaimsCoordinator::trackOf(const ObjectKey& key, const Symbol& uid) {
  Track& track = tracks_[key];
  if (track.uid != uid) {
    track = {uid};
  }
  return track;
}

void ClaimsCoordinator::takeNews(Time now) {
  std::unique_lock lock{mutex_};
  auto taken = std::exchange(news_, {});
  lock.unlock();
  for (auto& [key, told] : taken) {
    auto& [uid, news] = told;
    Track& track = trackOf(key, uid);
    if (!track.asked || (track.preemptable.empty() && !news.preemptable.empty())) {
      track.next_look = {};
    }
    track.asked = true;
    track.keep_until = now + kAllPodsPeriod;
    if (!news.preemptable.empty()) {
      track.preemptable = std::move(news.preemptable);
    }
    Pacing& pacing = track.pacing;
    pacing.preemption_refused = pacing.preemption_refused || news.preemption_refused;
    if (news.preemption_approved) {
      // The offer must stand while its victims die.
      pacing.preemption_refused = false;
      pacing.missed_samples = 0;
    }
    if (news.sample_missed && ++pacing.missed_samples < kMostMissedSamples) {
      pacing.wake_gap = Pacing{}.wake_gap;
      pacing.next_wake = std::min(pacing.next_wake, now + kRoundPeriod);
    }
  }
}

void ClaimsCoordinator::resume(const Round& round, bool look_at_all_pods) {
  round.snapshot.forEach<PodScheduling>([&](const PodScheduling& scheduling) {
    const Pod* pod = round.snapshot.find<Pod>(scheduling.key);
    if (pod && pod->uid == scheduling.pod_uid && !pod->terminating() &&
        (pod->node_name.empty() || pod->node_name != scheduling.selected_node)) {
      trackOf(pod->key, pod->uid).asked = true;
    }
  });
  if (!look_at_all_pods) {
    return;
  }
  // A pod may have been held just before a restart. If it is ours, waking it brings a call.
  round.snapshot.forEach<Pod>([&](const Pod& pod) {
    if (pod.node_name.empty() && pod.annotations.has(keys::kClaims) && !tracks_.contains(pod.key) &&
        pod.spec->scheduling_gates.empty() && !pod.terminating() && !claimsOf(pod).empty()) {
      trackOf(pod.key, pod.uid);
      report(pod, round.writer.wake(pod, round.now));
    }
  });
}

bool ClaimsCoordinator::advance(const Round& round, const ObjectKey& key, Track& track) {
  const Pod* pod = round.snapshot.find<Pod>(key);
  if (!pod || pod->uid != track.uid) {
    return round.now < track.keep_until;
  }
  if (pod->terminating() || claimsOf(*pod).empty()) {
    return false;
  }
  const auto* existing = round.snapshot.find<PodScheduling>(key);
  const uint64_t version = existing ? existing->version : 0;
  const bool look =
      std::exchange(track.seen_version, version) != version || round.now >= track.next_look;
  track.next_look = look ? round.now + kLookPeriod : track.next_look;

  if (pod->node_name.empty()) {
    if (track.asked) {
      advanceUnbound(round, *pod, track, look);
    }
    return true;
  }
  const bool unrecorded = existing != nullptr && existing->pod_uid == pod->uid &&
                          existing->selected_node != pod->node_name;
  if (unrecorded && look) {
    report(*pod, round.writer.select(*existing, pod->node_name));
  }
  return unrecorded || pod->assumed;
}

void ClaimsCoordinator::advanceUnbound(const Round& round, const Pod& pod, Track& track,
                                       bool look) {
  const PodSchedulingOptions& options = round.config.pod_scheduling;
  const Exchange exchange = exchangeOf(pod, round.snapshot, options, round.now);
  Pacing& pacing = track.pacing;
  if (exchange.offer && exchange.offer->offer_generation != pacing.offer_generation) {
    pacing = {exchange.offer->offer_generation};
  }
  if (exchange.overdue && !std::exchange(pacing.timeout_reported, true)) {
    ++timeouts_;
    const std::string message =
        fmt::format("no driver has answered for {} within {}; the pod {}",
                    fmt::join(exchange.silent, ", "), formatDuration(options.timeout),
                    options.proceed_on_timeout ? "goes ahead" : "keeps waiting");
    spdlog::warn("pod {}: {}", pod.key, message);
    events_.warn(pod, "ClaimsUnanswered", message);
  }

  if (look && exchange.stage != Exchange::Stage::Waiting) {
    const bool refused_for_long = pacing.preemption_refused && exchange.offer != nullptr &&
                                  exchange.offer->offered_at < round.now - options.timeout;
    const OfferHints hints{track.preemptable,
                           refused_for_long || pacing.missed_samples >= kMostMissedSamples};
    Pod marked = pod;
    DrainChain{round.config.drain}.markPinned(marked, round.snapshot, round.now);
    if (const std::optional<Offer> offer =
            nextOffer(marked, exchange, hints, round.snapshot, round.config, round.now, random_)) {
      const Result<> published =
          round.writer.publish(pod, round.snapshot.find<PodScheduling>(pod.key), *offer, round.now);
      report(pod, published);
      if (published) {
        return;
      }
    }
  }

  // With no allowed node, a fresh attempt brings fresh proposals from preempt.
  const bool worth_waking =
      exchange.stage == Exchange::Stage::Answered ||
      (options.proceed_on_timeout && !round.snapshot.knows(Kind::PodScheduling));
  if (worth_waking && round.now >= pacing.next_wake) {
    pacing.next_wake = round.now + pacing.wake_gap;
    pacing.wake_gap = std::min(2 * pacing.wake_gap, kLongestWakeGap);
    report(pod, round.writer.wake(pod, round.now));
  }
}

void ClaimsCoordinator::report(const Pod& pod, const Result<>& written) {
  if (!written && events_.warn(pod, "PodSchedulingFailed", written.error().message)) {
    spdlog::warn("pod {}: {}", pod.key, written.error().message);
  }
}

}  // namespace ebbway
