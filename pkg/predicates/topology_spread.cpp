#include <algorithm>

#include "pkg/predicates/checks.h"
#include "pkg/predicates/topology.h"

namespace ebbway::predicates {
namespace {

struct SpreadLimit {
  DomainCounts counts;
  // The most pods that a domain may already hold.
  int64_t most;
};

int64_t emptiestDomain(const FitContext& context, const SpreadConstraint& constraint,
                       const DomainCounts& counts) {
  if (counts.pods.empty() || std::ssize(counts.pods) < constraint.min_domains) {
    return 0;
  }
  const auto joins = [&](const Symbol& name, std::monostate /*unused*/) {
    return joinsSpread(context.snapshot.node(name)->node(), context.pod, constraint,
                       context.pod.rules().hard_spread);
  };
  const bool one_is_empty = context.snapshot.domains(constraint.topology_key)
                                ->anyOf([&](const Symbol& domain, const CowSet<Symbol>& nodes) {
                                  return !counts.pods.contains(domain) && nodes.anyOf(joins);
                                });
  return one_is_empty ? 0 : std::ranges::min_element(counts.pods, {}, [](const auto& entry) {
                              return entry.second;
                            })->second;
}

}  // namespace

NodeCheck podTopologySpread(FitContext& context) {
  const auto& constraints = context.pod.rules().hard_spread;
  if (constraints.empty()) {
    return {};
  }
  context.counts_pods = true;
  std::vector<SpreadLimit> limits;
  for (const SpreadConstraint& constraint : constraints) {
    DomainCounts counts = countSpread(context.snapshot, context.pod, constraint, constraints);
    const int64_t self = constraint.selector.matches(context.pod.labels) ? 1 : 0;
    const int64_t most = emptiestDomain(context, constraint, counts) + constraint.max_skew - self;
    limits.push_back({std::move(counts), most});
  }
  return [limits = std::move(limits)](const NodeInfo& info, Fit& fit) {
    for (const SpreadLimit& limit : limits) {
      if (!info.node().labels.has(limit.counts.topology_key)) {
        fit.add(ReasonCode::TopologySpreadLabel);
        return;
      }
      if (limit.counts.around(info.node()) > limit.most) {
        fit.add(ReasonCode::TopologySpread);
        return;
      }
    }
  };
}

}  // namespace ebbway::predicates
