#pragma once

#include <memory>

#include "pkg/api/object.h"
#include "pkg/api/selector.h"
#include "pkg/base/cow_map.h"

namespace ebbway {

// Finds the objects whose selectors may match a pod, without testing every selector. Each is filed
// under the values of one of its `In` requirements, which any matching pod must carry.
template <typename T>
class SelectorIndex {
 public:
  using Ptr = std::shared_ptr<const T>;

  // `scope` is the only namespace that the selector looks at, or empty if there may be several.
  void add(const Symbol& scope, const LabelSelector& selector, const Ptr& object) {
    forEachAnchor(scope, selector,
                  [&](const Anchor& anchor) { filed_[anchor][object->key] = object; });
  }

  void remove(const Symbol& scope, const LabelSelector& selector, const T& object) {
    forEachAnchor(scope, selector,
                  [&](const Anchor& anchor) { eraseFromGroup(filed_, anchor, object.key); });
  }

  // Visits a superset of the matches: each object at most once for each selector it was added with.
  template <typename Visit>
  void forEachCandidate(const Symbol& scope, const Labels& labels, const Visit& visit) const {
    if (filed_.empty()) {
      return;
    }
    const auto visit_under = [&](const Label& label) {
      const auto* group = filed_.findBy(Anchor::hashOf(scope, label), [&](const Anchor& anchor) {
        return anchor.scope == scope && anchor.label == label;
      });
      if (group) {
        group->forEach([&](const ObjectKey& /*key*/, const Ptr& object) { visit(*object); });
      }
    };
    visit_under({});
    for (const Label& label : labels.all()) {
      visit_under(label);
    }
  }

 private:
  struct Anchor {
    Symbol scope;
    Label label;

    static size_t hashOf(const Symbol& scope, const Label& label) {
      return combineHashes(scope.hash(), label.hash());
    }
    size_t hash() const { return hashOf(scope, label); }
    bool operator==(const Anchor&) const = default;
  };

  template <typename Use>
  static void forEachAnchor(const Symbol& scope, const LabelSelector& selector, const Use& use) {
    const auto anchor = std::ranges::find(selector.requirements, Operator::In, &Requirement::op);
    if (anchor != selector.requirements.end()) {
      for (const Symbol& value : anchor->values) {
        use(Anchor{scope, {anchor->key, value}});
      }
    } else if (!selector.is_null) {
      use(Anchor{scope, {}});
    }
  }

  CowMap<Anchor, CowMap<ObjectKey, Ptr>> filed_;
};

}  // namespace ebbway
