#include "tests/harness/slow_link.h"

#include <absl/strings/str_replace.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <sys/socket.h>

#include <array>
#include <atomic>
#include <cstring>
#include <deque>
#include <list>

#include "pkg/base/files.h"

namespace ebbway::harness {
namespace {

using LinkClock = std::chrono::steady_clock;

// `attach` is `bind` or `connect`. Holds nothing if that fails.
Descriptor loopbackSocket(int port, int (*attach)(int, const sockaddr*, socklen_t)) {
  Descriptor made{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  const int on = 1;
  setsockopt(made.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on);
  setsockopt(made.get(), IPPROTO_TCP, TCP_NODELAY, &on, sizeof on);  // Accepted ones inherit it.
  const sockaddr_in address{.sin_family = AF_INET,
                            .sin_port = htons(static_cast<uint16_t>(port)),
                            .sin_addr = {htonl(INADDR_LOOPBACK)}};
  return attach(made.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0
             ? std::move(made)
             : Descriptor{};
}

// With no limit, it waits for ever.
bool becomesReadable(int socket, std::optional<Duration> limit) {
  pollfd wanted{.fd = socket, .events = POLLIN};
  return poll(&wanted, 1, limit ? static_cast<int>(std::max<int64_t>(0, limit->count())) : -1) > 0;
}

// Empty at the end of the stream.
std::string receiveSome(int socket) {
  std::array<char, 65536> buffer{};
  const ssize_t size = recv(socket, buffer.data(), buffer.size(), 0);
  return {buffer.data(), static_cast<size_t>(std::max<ssize_t>(size, 0))};
}

// Keeps reading while earlier bytes wait, so that the delays do not add up.
void copyLate(int from, int to, Duration delay) {
  std::deque<std::pair<LinkClock::time_point, std::string>> queue;
  const auto until_due = [&]() -> std::optional<Duration> {
    if (queue.empty()) {
      return std::nullopt;
    }
    return std::chrono::ceil<Duration>(queue.front().first - LinkClock::now());
  };
  for (bool open = true; open || !queue.empty();) {
    if (open && becomesReadable(from, until_due())) {
      std::string bytes = receiveSome(from);
      open = !bytes.empty();
      queue.emplace_back(LinkClock::now() + delay, std::move(bytes));
    }
    if (!queue.empty() && (!open || queue.front().first <= LinkClock::now())) {
      const auto& [due, bytes] = queue.front();
      std::this_thread::sleep_until(due);
      send(to, bytes.data(), bytes.size(), MSG_NOSIGNAL);
      queue.pop_front();
    }
  }
  shutdown(to, SHUT_WR);
}

class SlowConnection {
 public:
  SlowConnection(Descriptor client, Descriptor server, Duration latency)
      : client_(std::move(client)),
        server_(std::move(server)),
        requests_(copier(client_.get(), server_.get(), latency / 2)),
        replies_(copier(server_.get(), client_.get(), latency - latency / 2)) {}
  SlowConnection(const SlowConnection&) = delete;
  SlowConnection& operator=(const SlowConnection&) = delete;
  ~SlowConnection() {
    shutdown(client_.get(), SHUT_RDWR);
    shutdown(server_.get(), SHUT_RDWR);
  }

  bool isOver() const { return open_directions_ == 0; }

 private:
  std::jthread copier(int from, int to, Duration delay) {
    return std::jthread{[this, from, to, delay] {
      copyLate(from, to, delay);
      --open_directions_;
    }};
  }

  Descriptor client_;
  Descriptor server_;
  std::atomic<int> open_directions_ = 2;
  std::jthread requests_;
  std::jthread replies_;
};

void relayConnections(const std::stop_token& stop, int listener, int server_port,
                      Duration latency) {
  std::list<SlowConnection> connections;
  while (!stop.stop_requested()) {
    connections.remove_if(std::mem_fn(&SlowConnection::isOver));
    if (!becomesReadable(listener, Duration{50})) {
      continue;
    }
    Descriptor client{accept4(listener, nullptr, nullptr, SOCK_CLOEXEC)};
    if (Descriptor server = loopbackSocket(server_port, connect); client && server) {
      connections.emplace_back(std::move(client), std::move(server), latency);
    }
  }
}

}  // namespace

SlowLink::SlowLink(const ControlPlane& cluster, Duration latency) {
  const int port = freePort();
  listener_ = loopbackSocket(port, bind);
  if (!listener_ || listen(listener_.get(), SOMAXCONN) != 0) {
    throw InputError("cannot listen on {}: {}", loopback(port), std::strerror(errno));
  }
  const std::string& url = cluster.url();
  kubeconfig_ = folder_.write(
      "kubeconfig", absl::StrReplaceAll(orThrow(readFile(cluster.kubeconfig(), kMebibyte)),
                                        {{url, "https://" + loopback(port)}}));
  thread_ = std::jthread{relayConnections, listener_.get(),
                         std::stoi(url.substr(url.rfind(':') + 1)), latency};
}

}  // namespace ebbway::harness
