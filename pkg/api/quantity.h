#pragma once

#include <absl/numeric/int128.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

namespace ebbway {

// A Kubernetes quantity, exact to the thousandth as the API server stores it, and saturating at
// 2^63 - 1 units. Sum first and round once, as kube-scheduler does.
class Quantity {
 public:
  Quantity() = default;
  static std::optional<Quantity> parse(std::string_view text);

  // Both round away from zero.
  int64_t units() const;
  int64_t millis() const;

  Quantity operator+(Quantity other) const { return Quantity{millis_ + other.millis_}; }
  bool operator==(const Quantity&) const = default;
  bool operator<(const Quantity& other) const { return millis_ < other.millis_; }

 private:
  explicit Quantity(absl::int128 millis);

  absl::int128 millis_ = 0;
};

// As people write them: "250m", "4", "1.5Gi".
std::string formatCpu(int64_t milli_cpu);
std::string formatBytes(int64_t bytes);

}  // namespace ebbway
