#pragma once

#include <fmt/format.h>

#include <chrono>
#include <expected>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>

namespace ebbway {

enum class ErrorKind : uint8_t {
  // What we were given cannot be used.
  Invalid,
  NotFound,
  Forbidden,
  // It exists already, or has changed since it was read.
  Conflict,
  // The server no longer has that version.
  Expired,
  // No answer came, or one that says to try again.
  Unavailable,
};

struct Error {
  // Worded for the person who will read it.
  std::string message;
  ErrorKind kind = ErrorKind::Invalid;
  // How long the server asked us to stay away.
  std::chrono::milliseconds retry_after{0};

  Error within(std::string_view subject) const {
    return {fmt::format("{}: {}", subject, message), kind, retry_after};
  }
};

template <typename T = void>
using Result = std::expected<T, Error>;

template <typename... Args>
std::unexpected<Error> fail(ErrorKind kind, fmt::format_string<Args...> format, Args&&... args) {
  return std::unexpected(Error{fmt::format(format, std::forward<Args>(args)...), kind});
}

template <typename... Args>
std::unexpected<Error> fail(fmt::format_string<Args...> format, Args&&... args) {
  return fail(ErrorKind::Invalid, format, std::forward<Args>(args)...);
}

template <typename T>
bool failedAs(ErrorKind kind, const Result<T>& result) {
  return !result && result.error().kind == kind;
}

// Thrown inside decoders, where any field can be wrong, and turned into a Result at their edge.
struct InputError : std::runtime_error {
  explicit InputError(const Error& error)
      : std::runtime_error(error.message), kind(error.kind), retry_after(error.retry_after) {}
  template <typename... Args>
  explicit InputError(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}

  ErrorKind kind = ErrorKind::Invalid;
  std::chrono::milliseconds retry_after{0};
};

template <typename Decode>
auto catchInputError(const Decode& decode) -> Result<std::invoke_result_t<const Decode&>> {
  try {
    if constexpr (std::is_void_v<std::invoke_result_t<const Decode&>>) {
      decode();
      return {};
    } else {
      return decode();
    }
  } catch (const InputError& error) {
    return std::unexpected(Error{error.what(), error.kind, error.retry_after});
  }
}

template <typename T>
T orThrow(Result<T> result) {
  if (!result) {
    throw InputError(result.error());
  }
  if constexpr (!std::is_void_v<T>) {
    return *std::move(result);
  }
}

// The error then names its subject.
template <typename T>
T orThrow(std::string_view subject, Result<T> result) {
  return orThrow(
      std::move(result).transform_error([&](const Error& error) { return error.within(subject); }));
}

// For a call that cannot fail unless the caller has a bug.
inline void mustSucceed(const Result<>& result) {
  if (!result) {
    throw std::logic_error(result.error().message);
  }
}

}  // namespace ebbway
