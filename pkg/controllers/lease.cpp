#include "pkg/controllers/lease.h"

#include <absl/strings/str_split.h>

#include <algorithm>

#include "pkg/api/labels.h"
#include "pkg/base/sleep.h"
#include "pkg/base/text.h"
#include "pkg/json/parse.h"
#include "pkg/json/writer.h"

namespace ebbway {

void LeaseFreshness::observe(json::View lease, Time now) {
  const json::View spec = lease["spec"];
  const std::string_view renew_time = spec["renewTime"].string();
  const std::string_view holder = spec["holderIdentity"].string();
  const Duration term = fromSeconds(spec["leaseDurationSeconds"].integer());
  if (holder.empty()) {
    expiry_ = Time::min();
  } else if (!renew_time_ && first_look_ == FirstLook::TrustsRenewTime) {
    const std::optional<Time> claimed = parseTime(renew_time);
    expiry_ = claimed ? std::min(*claimed, now) + term : Time::min();
  } else if (renew_time != renew_time_ || holder != holder_) {
    renewals_ += renew_time_ ? 1 : 0;
    expiry_ = now + term;
  }
  holder_ = holder;
  renew_time_ = renew_time;
}

Lease::Lease(kube::Client& client, LeaseOptions options)
    : client_(client),
      options_(std::move(options)),
      freshness_(options_.candidate.empty() ? LeaseFreshness::FirstLook::TrustsRenewTime
                                            : LeaseFreshness::FirstLook::AssumesRenewed) {
  const std::vector<std::string> parts = absl::StrSplit(options_.lease, '/');
  if (parts.size() != 2 || !std::ranges::all_of(parts, isObjectName)) {
    throw InputError("a Lease must be given as NAMESPACE/NAME, not \"{}\"",
                     printable(options_.lease));
  }
  collection_ = fmt::format("/apis/coordination.k8s.io/v1/namespaces/{}/leases", parts[0]);
  name_ = parts[1];
  thread_ = std::jthread{[this](const std::stop_token& stop) { follow(stop); }};
}

LeaseState Lease::state() const {
  const std::scoped_lock lock{mutex_};
  return {freshness_.holder(options_.clock()), error_, freshness_.renewals(), lost_};
}

void Lease::follow(const std::stop_token& stop) {
  do {
    const Result<> looked = look({std::chrono::seconds{5}, stop});
    std::unique_lock lock{mutex_};
    // A conflict means that another replica was quicker, which the next look will show.
    error_ = looked || failedAs(ErrorKind::Conflict, looked) ? std::nullopt
                                                             : std::optional{looked.error()};
    lock.unlock();
    if (!stop.stop_requested()) {
      options_.on_look(state());
    }
  } while (sleepUnlessStopped(stop, options_.poll_interval));
  if (!options_.candidate.empty() && state().holder == options_.candidate) {
    // If this fails, the Lease runs out by itself.
    const std::string path = collection_ + '/' + name_;
    const kube::CallOptions briefly{std::chrono::seconds{options_.temporary ? 5 : 1}};
    if (!options_.temporary) {
      std::ignore = client_.put(path, heldBy(""), briefly);
    } else if (observe(client_.get(path, briefly), options_.clock()) &&
               state().holder == options_.candidate) {
      // A renewal that was cut off may have changed the version.
      std::ignore = client_.remove(
          path,
          fmt::format(R"({{"preconditions":{{"resourceVersion":{}}}}})", json::quoted(version_)),
          briefly);
    }
  }
}

Result<> Lease::look(const kube::CallOptions& call) {
  const std::string path = collection_ + '/' + name_;
  // From before our own write, so that it runs out for us before it does for the others.
  const Time now = options_.clock();
  Result<kube::Reply> reply = client_.get(path, call);
  const Result<> read = observe(std::move(reply), options_.clock());
  if (options_.candidate.empty() || !(read || failedAs(ErrorKind::NotFound, read))) {
    return read;
  }
  if (options_.temporary) {
    const std::scoped_lock lock{mutex_};
    lost_ = lost_ || (was_ours_ && (!read || freshness_.lastHolder() != options_.candidate));
    if (lost_) {
      return read;
    }
  }
  if (!read) {
    version_.clear();
    return observe(client_.post(collection_, heldBy(options_.candidate), call), now);
  }
  const std::string holder = state().holder;
  return holder.empty() || holder == options_.candidate
             ? observe(client_.put(path, heldBy(options_.candidate), call), now)
             : read;
}

Result<> Lease::observe(Result<kube::Reply> reply, Time now) {
  return catchInputError([&] {
    const json::Document lease =
        orThrow(json::Document::parse(orThrow(kube::successBody(std::move(reply)))));
    version_ = lease.root()["metadata"]["resourceVersion"].string();
    const std::scoped_lock lock{mutex_};
    freshness_.observe(lease.root(), now);
    was_ours_ = was_ours_ || freshness_.lastHolder() == options_.candidate;
  });
}

std::string Lease::heldBy(std::string_view holder) const {
  const std::string now = formatMicroTime(options_.clock());
  return fmt::format(
      R"({{"apiVersion":"coordination.k8s.io/v1","kind":"Lease","metadata":{{"name":"{}",)"
      R"("resourceVersion":{}}},"spec":{{"holderIdentity":{},"renewTime":"{}",)"
      R"("leaseDurationSeconds":15}}}})",
      name_, json::quoted(version_), json::quoted(holder), now);
}

}  // namespace ebbway
