#pragma once

#include <functional>

#include "pkg/snapshot/tally.h"

namespace ebbway {

// Finds the placed pods that a selector matches without looking at pods. A cohort is the pods of a
// namespace that have the same labels, so a selector is tested once for all replicas, and moving a
// pod changes one entry.
class CohortIndex {
 public:
  using Visit = std::function<void(const Labels& labels, const Tally& tally)>;

  // `change` is 1 or -1.
  void adjust(const Pod& pod, const Node& node, int change);

  void forEachMatch(const Symbol& ns, const LabelSelector& selector, const Visit& visit) const;
  // All matching cohorts as one.
  Tally tally(const Symbol& ns, const LabelSelector& selector) const;

  template <typename VisitName>
  void forEachNamespace(const VisitName& visit) const {
    namespaces_.forEach([&](const Symbol& ns, const InNamespace& /*cohorts*/) { visit(ns); });
  }

 private:
  struct InNamespace {
    CowMap<Labels, Tally> tallies;
    CowMap<Label, CowSet<Labels>> by_label;
  };

  CowMap<Symbol, InNamespace> namespaces_;
};

}  // namespace ebbway
