#include "pkg/predicates/pod_fit.h"

#include <algorithm>

#include "pkg/predicates/checks.h"

namespace ebbway {
namespace {

constexpr auto kPredicates = std::to_array<Predicate>({
    {"NodeUnschedulable", true, predicates::nodeUnschedulable},
    {"NodeName", true, predicates::nodeName},
    {"TaintToleration", true, predicates::taintToleration},
    {"NodeAffinity", true, predicates::nodeAffinity},
    {"NodePorts", true, predicates::nodePorts},
    {"NodeResourcesFit", true, predicates::nodeResourcesFit},
    {"VolumeRestrictions", true, predicates::volumeRestrictions},
    {"NodeVolumeLimits", true, predicates::nodeVolumeLimits},
    {"VolumeBinding", true, predicates::volumeBinding},
    {"VolumeZone", true, predicates::volumeZone},
    {"PodTopologySpread", true, predicates::podTopologySpread},
    {"InterPodAffinity", true, predicates::interPodAffinity},
    {"DynamicResources", true, predicates::dynamicResources},
    {"NominatedPods", true, predicates::nominatedPods},
    {"KeepDrainable", false, predicates::keepDrainable},
    {"DrainAt", false, predicates::drainAt},
});

uint32_t bitOf(std::string_view name) {
  const auto* const found = std::ranges::find(kPredicates, name, &Predicate::name);
  if (found == kPredicates.end()) {
    throw std::logic_error(fmt::format("no predicate is called {}", name));
  }
  return 1U << static_cast<unsigned>(found - kPredicates.begin());
}

}  // namespace

std::span<const Predicate> allPredicates() { return kPredicates; }

PredicateSet PredicateSet::all() { return {(1U << kPredicates.size()) - 1}; }

PredicateSet PredicateSet::stock() {
  PredicateSet set;
  for (const Predicate& predicate : kPredicates) {
    set = set.with(predicate.name, predicate.stock);
  }
  return set;
}

PredicateSet PredicateSet::own() { return {all().enabled & ~stock().enabled}; }

bool PredicateSet::has(std::string_view name) const { return (enabled & bitOf(name)) != 0; }

PredicateSet PredicateSet::with(std::string_view name, bool on) const {
  return {on ? enabled | bitOf(name) : enabled & ~bitOf(name), ignored_resources};
}

bool FitContext::canRead(Kind kind) {
  if (!snapshot.knows(kind)) {
    everywhere.add(ReasonCode::KindUnread, infoOf(kind).plural);
  }
  return snapshot.knows(kind);
}

PodFit::PodFit(const Snapshot& snapshot, const Pod& pod, const PredicateSet& predicates) {
  FitContext context{snapshot, pod, predicates};
  for (size_t i = 0; i < kPredicates.size() && !context.everywhere.rejected(); ++i) {
    if ((predicates.enabled & (1U << i)) != 0) {
      if (NodeCheck check = kPredicates[i].prepare(context)) {
        checks_.push_back(std::move(check));
      }
    }
  }
  everywhere_ = std::move(context.everywhere);
  counts_pods_ = context.counts_pods;
}

Fit PodFit::check(const NodeInfo& node) const {
  Fit fit = everywhere_;
  for (const NodeCheck& check : checks_) {
    if (fit.rejected()) {
      break;
    }
    check(node, fit);
  }
  return fit;
}

}  // namespace ebbway
