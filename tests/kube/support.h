#pragma once

#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <netinet/in.h>
#include <spdlog/sinks/ringbuffer_sink.h>
#include <spdlog/spdlog.h>
#include <sys/socket.h>

#include <array>
#include <cstdlib>
#include <map>
#include <optional>
#include <string>

#include "pkg/base/descriptor.h"
#include "pkg/http/client.h"
#include "pkg/http/server.h"
#include "tests/harness/pki.h"
#include "tests/harness/scratch.h"
#include "tests/harness/wait.h"

namespace ebbway::transport_test {

using namespace std::chrono_literals;
using harness::Authority;
using harness::KeyPair;
using harness::kPatience;
using harness::TempDir;
using harness::waitFor;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::StartsWith;

template <typename T, typename E>
std::string errorOf(const std::expected<T, E>& result) {
  return result ? "no error" : result.error().message;
}

// Sets or unsets variables until it ends.
class ScopedEnvironment {
 public:
  ~ScopedEnvironment() {
    for (const auto& [name, value] : before_) {
      assign(name, value);
    }
  }

  void set(const std::string& name, const std::optional<std::string>& value) {
    const char* old = std::getenv(name.c_str());
    before_.try_emplace(name, old != nullptr ? std::optional<std::string>{old} : std::nullopt);
    assign(name, value);
  }

 private:
  static void assign(const std::string& name, const std::optional<std::string>& value) {
    value ? setenv(name.c_str(), value->c_str(), 1) : unsetenv(name.c_str());
  }

  std::map<std::string, std::optional<std::string>> before_;
};

// Collects every level of the default logger.
class CapturedLog {
 public:
  CapturedLog() {
    spdlog::set_default_logger(std::make_shared<spdlog::logger>("captured", sink_));
    spdlog::default_logger()->set_level(spdlog::level::trace);
  }
  ~CapturedLog() { spdlog::set_default_logger(before_); }

  std::vector<std::string> lines() const { return sink_->last_formatted(); }

 private:
  std::shared_ptr<spdlog::logger> before_ = spdlog::default_logger();
  std::shared_ptr<spdlog::sinks::ringbuffer_sink_mt> sink_ =
      std::make_shared<spdlog::sinks::ringbuffer_sink_mt>(10000);
};

// A TCP socket on loopback, for saying what no proper client would.
class RawSocket {
 public:
  explicit RawSocket(Descriptor socket) : socket_(std::move(socket)) {
    const timeval limit{120, 0};
    setsockopt(fd(), SOL_SOCKET, SO_RCVTIMEO, &limit, sizeof limit);
  }

  static RawSocket connectTo(int port) { return open(port, ::connect); }

  static RawSocket listenOn(int port) {
    RawSocket listener = open(port, ::bind);
    listen(listener.fd(), 8);
    return listener;
  }

  RawSocket accept() const { return RawSocket{Descriptor{::accept(fd(), nullptr, nullptr)}}; }
  int fd() const { return socket_.get(); }

  bool send(std::string_view text) const {
    return ::send(fd(), text.data(), text.size(), MSG_NOSIGNAL) == std::ssize(text);
  }

  // Empty once the peer has closed.
  std::string readSome() const {
    std::array<char, 16384> block{};
    return {block.data(),
            static_cast<size_t>(std::max<ssize_t>(recv(fd(), block.data(), block.size(), 0), 0))};
  }

  std::string readAll() const {
    std::string text;
    for (std::string piece = readSome(); !piece.empty(); piece = readSome()) {
      text += piece;
    }
    return text;
  }

  bool closedByPeer() const {
    char byte = 0;
    const ssize_t count = recv(fd(), &byte, 1, MSG_PEEK | MSG_DONTWAIT);
    return count == 0 || (count < 0 && errno == ECONNRESET);
  }

 private:
  static RawSocket open(int port, int (*attach)(int, const sockaddr*, socklen_t)) {
    RawSocket opened{Descriptor{socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)}};
    const sockaddr_in address{
        AF_INET, htons(static_cast<uint16_t>(port)), {htonl(INADDR_LOOPBACK)}};
    if (attach(opened.fd(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
      throw InputError("cannot use port {}", port);
    }
    return opened;
  }

  Descriptor socket_;
};

// A server on loopback with a certificate authority of its own.
struct TestServer {
  Authority authority;
  TempDir folder;
  http::ServerOptions options{.listen = "127.0.0.1:0"};
  std::unique_ptr<http::Server> server;

  void present(const KeyPair& identity) {
    options.tls = options.tls.value_or(http::ServerTls{});
    options.tls->cert_file = folder.write("tls.crt", identity.cert_pem);
    options.tls->key_file = folder.write("tls.key", identity.key_pem);
  }

  void requireClientsOf(const Authority& clients) {
    options.tls->client_ca_file = folder.write("clients.crt", clients.pem());
  }

  // POST /echo and GET /ping come with every server.
  void start(std::vector<http::Route> routes = {}) {
    routes.emplace_back("POST", "/echo",
                        [](const http::Request& in) { return http::Response::json(in.body); });
    routes.emplace_back("GET", "/ping",
                        [](const http::Request&) { return http::Response::text(200, "pong"); });
    server = orThrow(http::Server::start(options, std::move(routes)));
  }

  http::ClientOptions clientOptions(const KeyPair& identity = {}) const {
    return {(options.tls ? "https://" : "http://") + harness::loopback(server->port()),
            authority.pem(), identity.cert_pem, identity.key_pem};
  }

  RawSocket connect() const { return RawSocket::connectTo(server->port()); }
};

inline Result<http::Reply> sendOnce(const http::ClientOptions& options, const http::Call& call) {
  return orThrow(http::Client::create(options))->send(call);
}

// "pong\n", or why not.
inline std::string ping(const http::ClientOptions& options) {
  const Result<http::Reply> reply = sendOnce(options, {.target = "/ping"});
  return reply ? reply->body : reply.error().message;
}

}  // namespace ebbway::transport_test
