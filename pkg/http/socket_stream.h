#pragma once

#include <httplib.h>

#include <array>
#include <memory>
#include <string_view>

#include "pkg/http/connection.h"

namespace ebbway::http {

// Private to this folder: a connection's bytes, with or without TLS, under deadlines.
class SocketStream final : public httplib::Stream {
 public:
  SocketStream(const Site& site, const Connection& connection);

  bool handshake();
  // Sleeps until the next request starts, and starts its deadline. False when there will be none.
  bool awaitRequest();
  // Fails all further reads, so that the rest of a refused request is never parsed.
  void stopReading() { reading_ = false; }
  bool reading() const { return reading_; }
  bool timedOut() const { return std::chrono::steady_clock::now() >= deadline_; }
  void restartDeadline() { allow(site_.options.transfer_timeout); }
  void hangUp();

  ssize_t read(char* data, size_t size) override;
  ssize_t write(const char* data, size_t size) override;
  bool is_readable() const override { return !unread_.empty(); }
  bool wait_readable() const override { return true; }
  bool wait_writable() const override { return true; }
  void get_remote_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  void get_local_ip_and_port(std::string& /*ip*/, int& /*port*/) const override {}
  socket_t socket() const override { return fd_; }
  time_t duration() const override { return 0; }

 private:
  void allow(Duration time) { deadline_ = std::chrono::steady_clock::now() + time; }
  bool await(short events) const;
  // Waits for whatever a failed call needs; false if it must not be tried again.
  bool awaitRetry(ssize_t result, short events) const;
  ssize_t receive(char* data, size_t size);
  ssize_t fill();

  const Site& site_;
  int fd_;
  std::shared_ptr<SSL> session_;
  Connection::Instant deadline_;
  bool idle_ = true;  // No call is in flight, so a stop may interrupt.
  bool reading_ = true;
  std::array<char, 4096> buffer_{};
  std::string_view unread_;
};

}  // namespace ebbway::http
