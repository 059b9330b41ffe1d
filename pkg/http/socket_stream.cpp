#include "pkg/http/socket_stream.h"

#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>
#include <spdlog/spdlog.h>

namespace ebbway::http {

SocketStream::SocketStream(const Site& site, const Connection& connection)
    : site_(site), fd_(connection.socket.get()) {
  if (connection.tls) {
    session_.reset(SSL_new(connection.tls.get()), SSL_free);
    if (!session_ || SSL_set_fd(session_.get(), fd_) != 1) {
      throw std::runtime_error(takeTlsError());
    }
  }
}

bool SocketStream::await(short events) const {
  std::array<pollfd, 2> watched{{{fd_, events, 0}, {site_.stop_event.get(), POLLIN, 0}}};
  while (!timedOut()) {
    const auto left = std::chrono::ceil<Duration>(deadline_ - std::chrono::steady_clock::now());
    if (poll(watched.data(), idle_ ? 2 : 1, static_cast<int>(left.count())) > 0) {
      return watched[0].revents != 0;
    }
  }
  return false;
}

bool SocketStream::awaitRetry(ssize_t result, short events) const {
  if (!session_) {
    return result < 0 && (errno == EAGAIN || errno == EINTR) && await(events);
  }
  const int need = SSL_get_error(session_.get(), static_cast<int>(result));
  return (need == SSL_ERROR_WANT_READ && await(POLLIN)) ||
         (need == SSL_ERROR_WANT_WRITE && await(POLLOUT));
}

bool SocketStream::handshake() {
  restartDeadline();
  // A peer that never speaks need not cost a handshake's buffers.
  if (session_ && !await(POLLIN)) {
    return false;
  }
  while (session_) {
    const int result = SSL_accept(session_.get());
    if (result == 1) {
      break;
    }
    if (!awaitRetry(result, POLLIN)) {
      spdlog::debug("TLS handshake failed: {}", takeTlsError());
      stopReading();
      return false;
    }
  }
  return true;
}

ssize_t SocketStream::receive(char* data, size_t size) {
  while (reading_ && !timedOut()) {
    ERR_clear_error();
    const ssize_t count =
        session_ ? SSL_read(session_.get(), data, static_cast<int>(std::min(size, kMebibyte)))
                 : recv(fd_, data, size, 0);
    if (count > 0) {
      return count;
    }
    if (!awaitRetry(count, POLLIN)) {
      break;
    }
  }
  return -1;
}

ssize_t SocketStream::fill() {
  const ssize_t count = receive(buffer_.data(), buffer_.size());
  unread_ = {buffer_.data(), static_cast<size_t>(std::max<ssize_t>(count, 0))};
  return count;
}

bool SocketStream::awaitRequest() {
  idle_ = true;
  allow(site_.options.idle_timeout);
  if (!reading_ || (unread_.empty() && fill() < 0)) {
    return false;
  }
  idle_ = false;
  restartDeadline();
  return true;
}

ssize_t SocketStream::read(char* data, size_t size) {
  if (unread_.empty() && size >= buffer_.size()) {
    return receive(data, size);
  }
  if (!reading_ || (unread_.empty() && fill() < 0)) {
    return -1;
  }
  const size_t count = unread_.copy(data, size);
  unread_.remove_prefix(count);
  return static_cast<ssize_t>(count);
}

ssize_t SocketStream::write(const char* data, size_t size) {
  while (true) {
    ERR_clear_error();
    const ssize_t count =
        session_ ? SSL_write(session_.get(), data, static_cast<int>(std::min(size, kMebibyte)))
                 : send(fd_, data, size, MSG_NOSIGNAL);
    if (count > 0) {
      return count;
    }
    if (!awaitRetry(count, POLLOUT)) {
      return -1;
    }
  }
}

void SocketStream::hangUp() {
  if (session_ && SSL_is_init_finished(session_.get()) == 1) {
    SSL_shutdown(session_.get());  // Says goodbye without waiting for an answer.
  }
  shutdown(fd_, SHUT_WR);
  // Closing with bytes unread would reset the connection and could destroy the refusal on its way.
  idle_ = true;
  allow(std::chrono::seconds{5});
  while (!reading_ && await(POLLIN) && recv(fd_, buffer_.data(), buffer_.size(), 0) > 0) {
  }
}

}  // namespace ebbway::http
