#include "bench/serve/replay.h"

#include <thread>

#include "bench/serve/objects.h"
#include "pkg/mirror/resources.h"

namespace ebbway::bench {
namespace {

constexpr size_t kPageSize = 500;

std::string parameter(const http::Request& request, const std::string& name, const char* fallback) {
  const auto found = request.query.find(name);
  return found == request.query.end() ? fallback : found->second;
}

http::Response listOf(const std::string& items, const std::string& next_page = {}) {
  return http::Response::json(
      fmt::format(R"({{"metadata":{{"resourceVersion":"1","continue":"{}"}},"items":[{}]}})",
                  next_page, items));
}

}  // namespace

Replay::Replay(size_t nodes) : nodes_(nodes) {
  for (size_t first = 0; first < nodes * kPodsPerNode; first += kPageSize) {
    pod_pages_.push_back(list(Kind::Pod, first).body);
  }
  std::vector<http::Route> routes;
  for (const KindInfo& info : allKinds()) {
    routes.push_back({"GET", resourceOf(info.kind).paths.front(),
                      [this, kind = info.kind](const http::Request& request) -> http::Response {
                        if (!request.query.contains("watch")) {
                          return kind == Kind::Pod && lists_ == 1
                                     ? recordedPage(request)
                                     : list(kind, std::stoul(parameter(request, "continue", "0")));
                        }
                        const Duration length =
                            fromSeconds(std::stoi(parameter(request, "timeoutSeconds", "30")));
                        return {.stream = std::bind_front(&Replay::watch, this, kind, length)};
                      }});
  }
  // Preempt's live reads.
  for (size_t team = 0; team < 100; ++team) {
    const Symbol ns = fmt::format("team-{}", team);
    routes.push_back({"GET", resourceOf(Kind::PodDisruptionBudget, ns).paths.front(),
                      [=](const http::Request& /*request*/) {
                        std::string items;
                        for (size_t app = team; hasBudget(app) && app < nodes; app += 100) {
                          items += (items.empty() ? "" : ",") + budgetJson(app);
                        }
                        return listOf(items);
                      }});
    routes.push_back(
        {"GET", resourceOf(Kind::Pod, ns).paths.front(), [=](const http::Request& request) {
           const std::string name = parameter(request, "fieldSelector", "");
           return listOf(podJson(placedPod(std::stoul(name.substr(name.rfind('-') + 1)), nodes)));
         }});
  }
  const harness::Authority authority;
  const harness::KeyPair serving = authority.server();
  server_ = orThrow(http::Server::start(
      {"127.0.0.1:0", http::ServerTls{folder_.write("tls.crt", serving.cert_pem),
                                      folder_.write("tls.key", serving.key_pem)}},
      std::move(routes)));
  folder_.write("ca.crt", authority.pem());
  kubeconfig_ = folder_.write(
      "kubeconfig",
      fmt::format("current-context: c\ncontexts: [{{name: c, context: {{cluster: c}}}}]\n"
                  "clusters: [{{name: c, cluster: {{server: 'https://{}', "
                  "certificate-authority: ca.crt}}}}]\n",
                  harness::loopback(server_->port())));
}

Replay::~Replay() {
  const std::scoped_lock lock{mutex_};
  stopping_ = true;
  changed_.notify_all();
}

http::Response Replay::list(Kind kind, size_t first) const {
  const size_t total = kind == Kind::Pod ? nodes_ * kPodsPerNode : nodes_;
  const size_t end = std::min(total, first + kPageSize);
  std::string items;
  const auto add = [&](const std::string& item) {
    items.append(items.empty() ? "" : ",").append(item);
  };
  for (size_t i = first; i < end; ++i) {
    if (kind == Kind::Pod) {
      PodShape pod = placedPod(i, nodes_);
      pod.version = i % 10 == 0 ? lists_.load() : 1;
      add(podJson(pod));
    } else if (kind == Kind::Node) {
      add(nodeJson(i));
    } else if (kind == Kind::ReplicaSet) {
      add(replicaSetJson(i));
    } else if (kind == Kind::PodDisruptionBudget && hasBudget(i)) {
      add(budgetJson(i));
    }
  }
  return listOf(items, end < total && !items.empty() ? std::to_string(end) : "");
}

http::Response Replay::recordedPage(const http::Request& request) const {
  const std::string& page =
      pod_pages_.at(std::stoul(parameter(request, "continue", "0")) / kPageSize);
  return {.stream = [&page](const http::Response::Write& write) {
    constexpr size_t kChunk = 65536;
    for (size_t sent = 0;
         sent < page.size() && write(std::string_view{page}.substr(sent, kChunk));) {
      sent += kChunk;
    }
  }};
}

void Replay::watch(Kind kind, Duration length, const http::Response::Write& write) {
  const auto end = std::chrono::steady_clock::now() + length;
  std::unique_lock lock{mutex_};
  if (kind != Kind::Pod) {
    // Not on `changed_`, which every event would signal.
    for (; !stopping_ && std::chrono::steady_clock::now() < end; lock.lock()) {
      lock.unlock();
      std::this_thread::sleep_for(std::chrono::milliseconds{250});
    }
    return;
  }
  while (changed_.wait_until(lock, end, [&] { return stopping_ || !events_.empty(); }) &&
         !stopping_ && std::chrono::steady_clock::now() < end) {
    const std::string batch = std::exchange(events_, {});
    changed_.notify_all();
    lock.unlock();
    if (!write(batch) || batch.ends_with("410}}\n")) {
      return;
    }
    lock.lock();
  }
}

void Replay::sendPodEvent(std::string_view type, const std::string& pod) {
  std::unique_lock lock{mutex_};
  changed_.wait(lock, [&] { return events_.size() < kMebibyte; });
  events_ += fmt::format("{{\"type\":\"{}\",\"object\":{}}}\n", type, pod);
  changed_.notify_all();
}

void Replay::expireWatch() {
  ++lists_;
  sendPodEvent("ERROR", R"({"code":410})");
}

}  // namespace ebbway::bench
