#include "pkg/api/resources.h"

#include <algorithm>

namespace ebbway {

Resources& Resources::operator+=(const Resources& added) {
  cpu = addAmounts(cpu, added.cpu);
  memory = addAmounts(memory, added.memory);
  for (const Named& named : added.others) {
    if (auto own = std::ranges::find(others, named.name, &Named::name); own != others.end()) {
      own->amount = addAmounts(own->amount, named.amount);
    } else {
      others.push_back(named);
    }
  }
  return *this;
}

Resources& Resources::operator-=(const Resources& removed) {
  cpu -= removed.cpu;
  memory -= removed.memory;
  for (Named& own : others) {
    own.amount -= removed.other(own.name);
  }
  std::erase_if(others, [](const Named& own) { return own.amount == 0; });
  return *this;
}

bool Resources::saturated() const {
  return cpu == kMaxAmount || memory == kMaxAmount ||
         std::ranges::contains(others, kMaxAmount, &Named::amount);
}

}  // namespace ebbway
