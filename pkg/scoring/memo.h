#pragma once

#include <cstddef>
#include <vector>

namespace ebbway {

// Remembers results by a hash of all that they depend on. A new result displaces an old one, so
// its size is fixed; it takes no memory until it is used.
class Memo {
 public:
  template <typename Compute>
  double get(size_t key, const Compute& compute) {
    if (slots_.empty()) {
      slots_.resize(kSlots);
    }
    Slot& slot = slots_[key % kSlots];
    // The low bits chose the slot, which frees one to tell a used slot from a new one.
    if (slot.key != (key | 1U)) {
      slot = {key | 1U, compute()};
    }
    return slot.value;
  }

 private:
  static constexpr size_t kSlots = size_t{1} << 15U;

  struct Slot {
    size_t key = 0;
    double value = 0;
  };

  std::vector<Slot> slots_;
};

}  // namespace ebbway
