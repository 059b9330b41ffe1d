#include "pkg/api/containers.h"

#include <algorithm>

namespace ebbway {
namespace {

int64_t& amountIn(Resources& resources, const Symbol& name) {
  if (name == kCpuName || name == kMemoryName) {
    return name == kCpuName ? resources.cpu : resources.memory;
  }
  const auto found = std::ranges::find(resources.others, name, &Resources::Named::name);
  return found != resources.others.end() ? found->amount
                                         : resources.others.emplace_back(name).amount;
}

Resources totalOf(std::span<const Container> containers, StatedAmounts Container::* stated) {
  PeakOfContainers<Resources> peak;
  for (const Container& container : containers) {
    if (container.isReal()) {
      peak.add(container.role, (container.*stated).sum());
    }
  }
  Resources total = std::move(peak).total();
  for (const Container& whole : containers) {
    if (whole.isReal()) {
      continue;
    }
    const bool is_overhead = whole.role == Container::Role::Overhead;
    for (const auto& [name, amount] : (is_overhead ? whole.requests : whole.*stated).all) {
      // Overhead does not limit what has no limit.
      if (int64_t& own = amountIn(total, name); !is_overhead) {
        own = amount;
      } else if (own > 0 || stated == &Container::requests) {
        own = addAmounts(own, amount);
      }
    }
  }
  std::erase_if(total.others, [](const Resources::Named& each) { return each.amount == 0; });
  std::ranges::sort(total.others, {}, &Resources::Named::name);
  return total;
}

}  // namespace

std::optional<int64_t> StatedAmounts::find(const Symbol& name) const {
  const auto* const found = std::ranges::find(all, name, &Resources::Named::name);
  return found == all.end() ? std::nullopt : std::optional{found->amount};
}

void StatedAmounts::defaultFrom(const StatedAmounts& defaults) {
  for (const Resources::Named& each : defaults.all) {
    if (!find(each.name)) {
      all.push_back(each);
    }
  }
}

Resources StatedAmounts::sum() const {
  Resources resources;
  for (const auto& [name, amount] : all) {
    amountIn(resources, name) = amount;
  }
  return resources;
}

Resources requestsOf(std::span<const Container> containers) {
  return totalOf(containers, &Container::requests);
}

Resources limitsOf(std::span<const Container> containers) {
  return totalOf(containers, &Container::limits);
}

}  // namespace ebbway
