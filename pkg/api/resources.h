#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "pkg/base/symbol.h"

namespace ebbway {

using MilliCpu = int64_t;
using Bytes = int64_t;

// Amounts are never negative, and sums saturate here.
inline constexpr int64_t kMaxAmount = std::numeric_limits<int64_t>::max();

inline int64_t addAmounts(int64_t left, int64_t right) {
  return left > kMaxAmount - right ? kMaxAmount : left + right;
}

struct Resources {
  struct Named {
    Symbol name;
    int64_t amount = 0;
    bool operator==(const Named&) const = default;
  };

  MilliCpu cpu = 0;
  Bytes memory = 0;
  // Ephemeral storage, huge pages and extended resources.
  std::vector<Named> others;

  int64_t other(const Symbol& name) const {
    for (const Named& named : others) {
      if (named.name == name) {
        return named.amount;
      }
    }
    return 0;
  }

  Resources& operator+=(const Resources& added);
  // Undoes `+=`, unless the total is saturated.
  Resources& operator-=(const Resources& removed);
  // Takes the larger amount of each resource.
  void raiseTo(const Resources& least);
  bool saturated() const;
  bool operator==(const Resources&) const = default;
};

}  // namespace ebbway
