#include "pkg/snapshot/cohort_index.h"

namespace ebbway {

void CohortIndex::adjust(const Pod& pod, const Node& node, int change) {
  InNamespace& cohorts = namespaces_[pod.key.ns];
  Tally& tally = cohorts.tallies[pod.labels];
  if (tally.total.all == 0) {
    for (const Label& label : pod.labels.all()) {
      cohorts.by_label[label][pod.labels];
    }
  }
  tally.adjust(pod, node, change);
  if (tally.total.all == 0) {
    for (const Label& label : pod.labels.all()) {
      eraseFromGroup(cohorts.by_label, label, pod.labels);
    }
    cohorts.tallies.erase(pod.labels);
    if (cohorts.tallies.empty()) {
      namespaces_.erase(pod.key.ns);
    }
  }
}

void CohortIndex::forEachMatch(const Symbol& ns, const LabelSelector& selector,
                               const Visit& visit) const {
  const InNamespace* cohorts = namespaces_.find(ns);
  if (!cohorts || selector.is_null) {
    return;
  }
  const auto for_each_group = [&](const Requirement& requirement, const auto& use) {
    for (auto value = requirement.values.begin(); value != requirement.values.end(); ++value) {
      const auto* group = cohorts->by_label.find({requirement.key, *value});
      if (group && std::find(requirement.values.begin(), value, *value) == value) {
        use(*group);
      }
    }
  };

  const Requirement* narrowest = nullptr;
  size_t fewest = cohorts->tallies.size();
  for (const Requirement& requirement : selector.requirements) {
    if (requirement.op == Operator::In) {
      size_t candidates = 0;
      for_each_group(requirement, [&](const CowSet<Labels>& group) { candidates += group.size(); });
      if (candidates < fewest) {
        narrowest = &requirement;
        fewest = candidates;
      }
    }
  }

  const auto visit_match = [&](const Labels& labels, const auto& /*value*/) {
    if (selector.matches(labels)) {
      visit(labels, *cohorts->tallies.find(labels));
    }
  };
  if (narrowest) {
    for_each_group(*narrowest, [&](const CowSet<Labels>& group) { group.forEach(visit_match); });
  } else {
    cohorts->tallies.forEach(visit_match);
  }
}

Tally CohortIndex::tally(const Symbol& ns, const LabelSelector& selector) const {
  Tally merged;
  forEachMatch(ns, selector, [&](const Labels& /*labels*/, Tally tally) {
    // The larger one is shared rather than walked.
    if (tally.by_node.size() > merged.by_node.size()) {
      std::swap(tally, merged);
    }
    merged.merge(tally);
  });
  return merged;
}

}  // namespace ebbway
