#pragma once

#include <absl/container/inlined_vector.h>

#include <optional>
#include <span>

#include "pkg/api/resources.h"

namespace ebbway {

inline const Symbol kCpuName{"cpu"};
inline const Symbol kMemoryName{"memory"};

// Amounts as they are written, in which a zero differs from silence. CPU is in thousandths.
struct StatedAmounts {
  absl::InlinedVector<Resources::Named, 2> all;

  std::optional<int64_t> find(const Symbol& name) const;
  // Adds those that it is silent on.
  void defaultFrom(const StatedAmounts& defaults);
  Resources sum() const;

  bool operator==(const StatedAmounts&) const = default;
};

struct Container {
  // The last two stand for what a pod asks for as a whole, and for its runtime's overhead.
  enum class Role : uint8_t { Init, Sidecar, Main, WholePod, Overhead };

  Symbol name;
  Symbol image;
  Role role = Role::Main;
  StatedAmounts requests;
  StatedAmounts limits;

  bool isReal() const { return role <= Role::Main; }
  bool operator==(const Container&) const = default;
};

// The most that some containers need at any one time. Add them in the order that they start.
template <typename Amounts>
class PeakOfContainers {
 public:
  void add(Container::Role role, Amounts amounts) {
    if (role == Container::Role::Init) {
      amounts += running_;
      starting_.raiseTo(amounts);
    } else {
      running_ += amounts;
    }
  }
  Amounts total() && {
    running_.raiseTo(starting_);
    return std::move(running_);
  }

 private:
  Amounts running_;
  Amounts starting_;
};

// A pod's requests and its limits, as a quota counts them.
Resources requestsOf(std::span<const Container> containers);
Resources limitsOf(std::span<const Container> containers);

}  // namespace ebbway
