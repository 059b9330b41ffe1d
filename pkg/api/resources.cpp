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

void Resources::raiseTo(const Resources& least) {
  cpu = std::max(cpu, least.cpu);
  memory = std::max(memory, least.memory);
  for (const Named& named : least.others) {
    *this += {.others = {{named.name, std::max<int64_t>(0, named.amount - other(named.name))}}};
  }
}

bool Resources::saturated() const {
  return cpu == kMaxAmount || memory == kMaxAmount ||
         std::ranges::contains(others, kMaxAmount, &Named::amount);
}

}  // namespace ebbway
