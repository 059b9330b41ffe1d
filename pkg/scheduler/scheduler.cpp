#include "pkg/scheduler/scheduler.h"

#include <fmt/ranges.h>

#include <algorithm>

namespace ebbway {

void FitError::count(const Fit& fit) {
  ++nodes;
  available += fit.fits() ? 1 : 0;
  for (const Reason& reason : fit.reasons) {
    ++reasons[reason.text()];
  }
}

std::string FitError::message() const {
  std::vector<std::string> entries;
  entries.reserve(reasons.size());
  for (const auto& [text, times] : reasons) {
    entries.push_back(fmt::format("{} {}", times, text));
  }
  std::ranges::sort(entries);
  return fmt::format("{}/{} nodes are available{}{}.", available, nodes,
                     entries.empty() ? "" : ": ", fmt::join(entries, ", "));
}

std::expected<const NodeInfo*, FitError> Scheduler::schedule(
    const Snapshot& snapshot, const Pod& pod, std::span<const NodeInfo* const> candidates,
    Random& random) const {
  const PodFit fit{snapshot, pod, predicates};
  std::vector<const NodeInfo*> feasible;
  std::ranges::copy_if(candidates, std::back_inserter(feasible),
                       [&](const NodeInfo* node) { return fit.fits(*node); });
  if (feasible.empty()) {
    FitError error;
    for (const NodeInfo* node : candidates) {
      error.count(fit.check(*node));
    }
    return std::unexpected(std::move(error));
  }
  return feasible[pickBest(rankNodes({snapshot, pod, feasible, random}, scoring), random)];
}

}  // namespace ebbway
