#pragma once

#include <span>
#include <vector>

#include "pkg/predicates/pod_fit.h"
#include "pkg/preemption/harm.h"

namespace ebbway {

// kube-scheduler's order: higher priority first, and then the earlier start.
bool moreImportant(const PodPtr& left, const PodPtr& right);

// Finds victims that make room for one pod. The arguments must outlive it, unedited.
class VictimSearch {
 public:
  enum class Effort : uint8_t {
    // Affinity, spread and the like are judged with the victims still counted. It is many times
    // faster, misses only victims that repel the pod, and needs confirming with `fitWithout`.
    Quick,
    Exact,
  };

  VictimSearch(const Snapshot& snapshot, const Pod& preemptor, const PredicateSet& predicates)
      : snapshot_(snapshot),
        preemptor_(preemptor),
        predicates_(predicates),
        fit_(snapshot, preemptor, predicates) {}

  bool quickIsExact() const { return !fit_.countsPods(); }

  Fit fitWithout(const NodeInfo& node, std::span<const PodPtr> victims) const;

  // Harmless victims of lower priority, none of which could be spared, most important first.
  // Empty if none are found, or none are needed.
  std::vector<PodPtr> find(const NodeInfo& node, std::span<const PodPtr> proposed, HarmJudge& judge,
                           Effort effort) const;

 private:
  template <typename Trial>
  std::vector<PodPtr> fewestOf(std::vector<PodPtr> takeable, const HarmJudge& judge,
                               Trial trial) const;

  const Snapshot& snapshot_;
  const Pod& preemptor_;
  const PredicateSet& predicates_;
  PodFit fit_;
};

}  // namespace ebbway
