#pragma once

#include <fmt/format.h>

#include <expected>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <utility>

namespace ebbway {

// A failure, worded for the person who will read it.
struct Error {
  std::string message;
};

template <typename T = void>
using Result = std::expected<T, Error>;

template <typename... Args>
std::unexpected<Error> fail(fmt::format_string<Args...> format, Args&&... args) {
  return std::unexpected(Error{fmt::format(format, std::forward<Args>(args)...)});
}

// Thrown inside decoders, where any field can be wrong, and turned into a Result at their edge.
class InputError : public std::runtime_error {
 public:
  template <typename... Args>
  explicit InputError(fmt::format_string<Args...> format, Args&&... args)
      : std::runtime_error(fmt::format(format, std::forward<Args>(args)...)) {}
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
    return std::unexpected(Error{error.what()});
  }
}

template <typename T>
T orThrow(Result<T> result) {
  if (!result) {
    throw InputError("{}", result.error().message);
  }
  if constexpr (!std::is_void_v<T>) {
    return *std::move(result);
  }
}

// For a call that cannot fail unless the caller has a bug.
inline void mustSucceed(const Result<>& result) {
  if (!result) {
    throw std::logic_error(result.error().message);
  }
}

}  // namespace ebbway
