#include "tests/harness/fake_kubelet.h"

#include "pkg/base/sleep.h"
#include "pkg/json/writer.h"

namespace ebbway::harness {
namespace {

constexpr std::string_view kCordonTaint = "node.kubernetes.io/unschedulable";

json::View elementWith(json::View array, std::string_view key, std::string_view value) {
  for (const json::View element : array.elements()) {
    if (element[key].string() == value) {
      return element;
    }
  }
  return {};
}

bool nodeNeedsWork(json::View node) {
  return node["spec"]["unschedulable"].boolean() !=
         static_cast<bool>(elementWith(node["spec"]["taints"], "key", kCordonTaint));
}

bool podNeedsWork(json::View pod) {
  if (pod["metadata"]["deletionTimestamp"]) {
    // An API server that is killed midway may have set the period to 0, and kept the pod.
    return pod["metadata"]["deletionGracePeriodSeconds"].integer() > 0 ||
           !pod["metadata"]["finalizers"];
  }
  const std::string_view phase = pod["status"]["phase"].string();
  return phase != "Succeeded" && phase != "Failed" &&
         elementWith(pod["status"]["conditions"], "type", "Ready")["status"].string() != "True";
}

// After a conflict, the watch brings the newer version.
bool settled(const Result<kube::Reply>& reply) {
  return reply && (reply->ok() || reply->status == 404 || reply->status == 409);
}

// A patch that applies only to this version of the object.
std::string guardedPatch(json::View object, std::string_view section,
                         const std::function<void(json::Writer&)>& write_fields) {
  json::Writer out;
  out.object([&] {
    out.key("metadata").object([&] {
      out.field("resourceVersion", object["metadata"]["resourceVersion"]);
    });
    out.key(section).object([&] { write_fields(out); });
  });
  return out.str();
}

kube::ReflectorOptions eager() {
  return {.first_backoff = Duration{100}, .max_backoff = Duration{500}};
}

}  // namespace

void FakeKubelet::Backlog::beginList(const std::string& /*path*/) {
  const std::scoped_lock lock{mutex_};
  by_uid_.clear();
}

void FakeKubelet::Backlog::upsert(json::View object) {
  if (!needs_work_(object)) {
    remove(object);
    return;
  }
  json::Document copy = orThrow(json::Document::parse(json::Writer{}.value(object).str()));
  const std::scoped_lock lock{mutex_};
  by_uid_[std::string{object["metadata"]["uid"].string()}] = std::move(copy);
}

void FakeKubelet::Backlog::remove(json::View object) {
  const std::scoped_lock lock{mutex_};
  by_uid_.erase(std::string{object["metadata"]["uid"].string()});
}

void FakeKubelet::Backlog::process(const std::function<bool(json::View)>& work,
                                   const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  const auto batch = by_uid_;
  lock.unlock();
  for (const auto& [uid, object] : batch) {
    if (!stop.stop_requested() && work(object.root())) {
      const std::scoped_lock again{mutex_};
      if (const auto latest = by_uid_.find(uid);
          latest != by_uid_.end() && latest->second.root().raw() == object.root().raw()) {
        by_uid_.erase(latest);
      }
    }
  }
}

FakeKubelet::FakeKubelet(const ControlPlane& cluster, std::optional<uint64_t> slow_seed)
    : client_(cluster.client()),
      slow_(slow_seed.transform([](uint64_t seed) { return Random{seed}; })),
      nodes_(nodeNeedsWork),
      pods_(podNeedsWork),
      node_reflector_(client_, {{"/api/v1/nodes"}}, nodes_, eager()),
      pod_reflector_(client_, {{"/api/v1/pods"}, "spec.nodeName!="}, pods_, eager()),
      thread_([this](const std::stop_token& stop) {
        while (sleepUnlessStopped(stop, Duration{20})) {
          nodes_.process([&](json::View node) { return tendNode(node, stop); }, stop);
          pods_.process([&](json::View pod) { return tendPod(pod, stop); }, stop);
        }
      }) {}

void FakeKubelet::holdUnready(PodTest test) {
  const std::scoped_lock lock{mutex_};
  hold_ = std::move(test);
}

bool FakeKubelet::tendNode(json::View node, const std::stop_token& stop) {
  const std::string patch = guardedPatch(node, "spec", [&](json::Writer& out) {
    out.key("taints").array([&] {
      for (const json::View taint : node["spec"]["taints"].elements()) {
        if (taint["key"].string() != kCordonTaint) {
          out.value(taint);
        }
      }
      if (node["spec"]["unschedulable"].boolean()) {
        out.object([&] { out.field("key", kCordonTaint).field("effect", "NoSchedule"); });
      }
    });
  });
  return settled(client_.patch(nodePath(node["metadata"]["name"].string()), kube::kMergePatch,
                               patch, {.stop = stop}));
}

void FakeKubelet::setTimes(Duration to_start, Duration to_end) {
  const std::scoped_lock lock{mutex_};
  times_.emplace(to_start, to_end);
}

bool FakeKubelet::isStillBusyWith(json::View pod) {
  const std::scoped_lock lock{mutex_};
  if (!slow_ && !times_) {
    return false;
  }
  const bool ending = static_cast<bool>(pod["metadata"]["deletionTimestamp"]);
  const auto [done_at, is_new] = done_at_.try_emplace(
      fmt::format("{} {}", ending, pod["metadata"]["uid"].string()), systemNow());
  if (is_new && times_) {
    done_at->second += ending ? times_->second : times_->first;
  } else if (is_new) {
    done_at->second += Duration{1000 + randomBelow(*slow_, 2000)};
  }
  return systemNow() < done_at->second;
}

bool FakeKubelet::tendPod(json::View pod, const std::stop_token& stop) {
  const json::View metadata = pod["metadata"];
  if (isStillBusyWith(pod)) {
    return false;
  }
  const std::string path = podPath(metadata["name"].string(), metadata["namespace"].string());
  if (metadata["deletionTimestamp"]) {
    const std::string options = fmt::format(
        R"({{"gracePeriodSeconds":0,"preconditions":{{"uid":"{}"}}}})", metadata["uid"].string());
    return !deletions_paused_ && settled(client_.remove(path, options, {.stop = stop}));
  }
  std::unique_lock lock{mutex_};
  const bool held = hold_ && hold_(pod);
  lock.unlock();
  if (held && pod["status"]["phase"].string() == "Running") {
    return false;
  }
  const std::string now = formatTime(std::chrono::floor<std::chrono::seconds>(systemNow()));
  const std::string patch = guardedPatch(pod, "status", [&](json::Writer& out) {
    out.field("phase", "Running").field("startTime", pod["status"]["startTime"].string(now));
    out.key("conditions").objects(std::array{"ContainersReady", "Ready"}, [&](const char* type) {
      out.field("type", type).field("status", held ? "False" : "True");
      out.field("lastTransitionTime", now);
    });
  });
  return settled(
      client_.patch(path + "/status", kube::kStrategicMergePatch, patch, {.stop = stop}));
}

}  // namespace ebbway::harness
