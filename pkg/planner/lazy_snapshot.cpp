#include "pkg/planner/lazy_snapshot.h"

#include <algorithm>

namespace ebbway::planner {
namespace {

size_t familyOf(const Pod& pod) {
  return ObjectKey{pod.key.ns, pod.controller ? pod.controller->name : pod.key.name}.hash();
}

bool asksForOneLabel(const Requirement& required) {
  return required.op == Operator::In && required.values.size() == 1 && !isOwnLabel(required.key);
}

size_t hashOfLabelIn(const Requirement& required) {
  return Label{required.key, required.values.front()}.hash();
}

}  // namespace

void LazySnapshot::note(const PodPtr& pod, bool present) {
  Change& change = changes_[pod->key];
  if (!change.pod) {
    change.indexed = present ? snapshot_.find<Pod>(pod->key) : pod.get();
    change.lists = {{&all_, false}, {&topics_[familyOf(*pod)], false}};
    for (const Label& label : pod->labels.all()) {
      if (!isOwnLabel(label.key)) {
        change.lists.emplace_back(&topics_[label.hash()], false);
      }
    }
    for (const PodAffinityTerm& term : pod->rules().anti_affinity) {
      const auto& requirements = term.selector.requirements;
      const auto needed = std::ranges::find_if(requirements, asksForOneLabel);
      change.lists.emplace_back(
          needed == requirements.end() ? &repellers_ : &repellers_of_[hashOfLabelIn(*needed)],
          false);
    }
  }
  change.pod = pod;
  change.present = present;
  if (std::exchange(change.due, true)) {
    return;
  }
  for (size_t place = 0; auto& [list, listed] : change.lists) {
    if (!std::exchange(listed, true)) {
      list->emplace_back(&change, place);
    }
    ++place;
  }
}

void LazySnapshot::index(Changes& changes) {
  for (const auto& [change, place] : changes) {
    change->lists[place].second = false;
    if (!std::exchange(change->due, false)) {
      continue;
    }
    const Pod* wanted = change->present ? change->pod.get() : nullptr;
    if (std::exchange(change->indexed, wanted) != wanted) {
      if (wanted) {
        snapshot_.put(change->pod);
      } else {
        snapshot_.erase(Kind::Pod, change->pod->key);
      }
    }
    ++indexed_;
  }
  changes.clear();
}

void LazySnapshot::settle() {
  index(all_);
  for (const auto& [key, change] : changes_) {
    for (const auto& [list, listed] : change.lists) {
      list->clear();
    }
  }
  changes_.clear();
  indexed_ = 0;
}

void LazySnapshot::indexSelected(const LabelSelector& selector) {
  // Every match has the one value of such a requirement, so the rarest will do.
  Changes* fewest = nullptr;
  for (const Requirement& required : selector.requirements) {
    if (asksForOneLabel(required)) {
      const auto topic = topics_.find(hashOfLabelIn(required));
      if (topic == topics_.end()) {
        return;
      }
      fewest = fewest && fewest->size() < topic->second.size() ? fewest : &topic->second;
    }
  }
  index(fewest ? *fewest : all_);
}

int64_t LazySnapshot::catchUp(const Pod& pod, const Reach& reach) {
  index(repellers_);
  for (const Label& label : pod.labels.all()) {
    if (const auto repellers = repellers_of_.find(label.hash()); repellers != repellers_of_.end()) {
      index(repellers->second);
    }
  }
  if (reach.everything) {
    index(all_);
  }
  if (reach.siblings) {
    index(topics_[familyOf(pod)]);
  }
  for (const LabelSelector* selector : reach.selected) {
    indexSelected(*selector);
  }
  return std::exchange(indexed_, 0);
}

}  // namespace ebbway::planner
