#include "pkg/controllers/offer_controller.h"

#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include "pkg/api/well_known.h"

namespace ebbway {
namespace {

constexpr Duration kRoundPeriod{100};
constexpr Duration kLookPeriod = std::chrono::seconds{1};
constexpr Duration kMirrorLag = std::chrono::seconds{10};
constexpr Duration kLongestWakeGap = std::chrono::minutes{1};
// The scheduler's samples go round the cluster in at most twenty steps, each of which filter and
// preempt may both report.
constexpr int kMostMissedSamples = 60;

}  // namespace

OfferController::OfferController(kube::Client& client, const Store& store, EventRecorder& events,
                                 const Leadership& leadership,
                                 std::function<std::shared_ptr<const Scheduler>()> scheduler)
    : client_(client),
      store_(store),
      events_(events),
      leadership_(leadership),
      scheduler_(std::move(scheduler)),
      thread_([this](const std::stop_token& stop) { run(stop); }) {}

void OfferController::tell(const Pod& pod, OfferNews news) {
  const std::scoped_lock lock{mutex_};
  auto& [uid, untaken] = news_[pod.key];
  news.sample_missed = news.sample_missed || (uid == pod.uid && untaken.sample_missed);
  news.preemption_approved =
      news.preemption_approved || (uid == pod.uid && untaken.preemption_approved);
  uid = pod.uid;
  untaken = std::move(news);
  told_.notify_one();
}

void OfferController::run(const std::stop_token& stop) {
  OfferWriter writer{client_, stop};
  while (!stop.stop_requested()) {
    {
      std::unique_lock lock{mutex_};
      told_.wait_for(lock, stop, kRoundPeriod, [&] { return !news_.empty(); });
    }
    const Time now = systemNow();
    takeNews(now);
    const std::shared_ptr<const Scheduler> scheduler = scheduler_();
    if (!scheduler || scheduler->config().mode == Mode::Observe) {
      continue;
    }
    const Snapshot snapshot = store_.current();
    const Round round{snapshot, *scheduler, leadership_.leads(), now, writer};
    if (round.leading) {
      resume(round);
    }
    size_t waiting = 0;
    for (auto entry = tracks_.begin(); entry != tracks_.end();) {
      const bool more = advance(round, entry->first, entry->second);
      waiting += more && entry->second.asked ? 1 : 0;
      entry = more ? std::next(entry) : tracks_.erase(entry);
    }
    waiting_pods_ = round.leading ? waiting : 0;
  }
}

OfferController::Track& OfferController::trackOf(const ObjectKey& key, const Symbol& uid) {
  Track& track = tracks_[key];
  if (track.uid != uid) {
    track = {uid};
  }
  return track;
}

void OfferController::takeNews(Time now) {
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
    track.keep_until = now + kMirrorLag;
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

void OfferController::resume(const Round& round) {
  round.snapshot.forEach<PodScheduling>([&](const PodScheduling& scheduling) {
    const Pod* pod = round.snapshot.find<Pod>(scheduling.key);
    if (pod && pod->uid == scheduling.pod_uid && !pod->terminating() &&
        (pod->node_name.empty() || pod->node_name != scheduling.selected_node)) {
      trackOf(pod->key, pod->uid).asked = true;
    }
  });
  round.snapshot.unbound().forEach([&](const ObjectKey& key, const PodPtr& pod) {
    if (pod->annotations.has(keys::kClaims) && pod->spec->scheduling_gates.empty() &&
        !pod->terminating() && !claimsOf(*pod).empty()) {
      const bool is_new = !tracks_.contains(key);
      Track& track = trackOf(key, pod->uid);
      track.asked = track.asked || pod->annotations.has(keys::kOfferWanted);
      track.pacing.next_wake = is_new ? round.now + kLookPeriod : track.pacing.next_wake;
      // It may have been held just before a restart. If it is ours, waking it brings a call.
      if (!track.asked && round.now >= track.pacing.next_wake &&
          !std::exchange(track.woken, true)) {
        report(*pod, round.writer.wake(*pod, round.now));
      }
    }
  });
}

bool OfferController::advance(const Round& round, const ObjectKey& key, Track& track) {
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
  const bool unrecorded = round.leading && existing != nullptr && existing->pod_uid == pod->uid &&
                          existing->selected_node != pod->node_name;
  if (unrecorded && look) {
    report(*pod, round.writer.select(*existing, pod->node_name));
  }
  return unrecorded || pod->assumed;
}

void OfferController::advanceUnbound(const Round& round, const Pod& pod, Track& track, bool look) {
  const PodSchedulingOptions& options = round.scheduler.config().pod_scheduling;
  const Exchange exchange = exchangeOf(pod, round.snapshot, options, round.now);
  Pacing& pacing = track.pacing;
  if (exchange.offer && exchange.offer->offer_generation != pacing.offer_generation) {
    pacing = {exchange.offer->offer_generation};
  }
  if (round.leading && exchange.overdue && !std::exchange(pacing.timeout_reported, true)) {
    ++timeouts_;
    const std::string message =
        fmt::format("no driver has answered for {} within {}; the pod {}",
                    fmt::join(exchange.silent, ", "), formatDuration(options.timeout),
                    options.proceed_on_timeout ? "goes ahead" : "keeps waiting");
    spdlog::warn("pod {}: {}", pod.key, message);
    events_.warn(pod, "ClaimsUnanswered", message);
  }

  if (look && renew(round, pod, exchange, track)) {
    return;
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

bool OfferController::renew(const Round& round, const Pod& pod, const Exchange& exchange,
                            const Track& track) {
  const bool refused_for_long =
      track.pacing.preemption_refused && exchange.offer != nullptr &&
      exchange.offer->offered_at < round.now - round.scheduler.config().pod_scheduling.timeout;
  OfferHints hints = OfferHints::passedOn(pod, exchange).value_or(OfferHints{});
  hints.preemptable = track.preemptable.empty() ? hints.preemptable : track.preemptable;
  hints.allowed_unusable |= refused_for_long || track.pacing.missed_samples >= kMostMissedSamples;
  Pod admitted = pod;
  round.scheduler.admit(admitted, round.snapshot, round.now);
  const std::optional<Offer> offer =
      nextOffer(admitted, exchange, hints, round.snapshot, round.scheduler, round.now, random_);
  Result<> written;
  if (offer && round.leading) {
    written =
        round.writer.publish(pod, round.snapshot.find<PodScheduling>(pod.key), *offer, round.now);
  } else if (const std::string wish = hints.encode(exchange);
             offer && wish != pod.annotations.get(keys::kOfferWanted)) {
    written = round.writer.annotate(pod, keys::kOfferWanted.view(), wish);
  }
  report(pod, written);
  return offer && written;
}

void OfferController::report(const Pod& pod, const Result<>& written) {
  if (!written && events_.warn(pod, "PodSchedulingFailed", written.error().message)) {
    spdlog::warn("pod {}: {}", pod.key, written.error().message);
  }
}

}  // namespace ebbway
