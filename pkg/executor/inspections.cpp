#include "pkg/executor/inspections.h"

#include <algorithm>

namespace ebbway::executor {

const InspectNode::Answer* Inspections::poll(InspectNode what, Duration period, Step& step) {
  const Symbol name = what.node->name();
  const Entry& entry = entries_[name];
  if (!entry.awaited && (!entry.answer || step.reached(entry.answered_at + period))) {
    due_.push_back(std::move(what));
  }
  return latest(name);
}

const InspectNode::Answer* Inspections::latest(const Symbol& node) const {
  const auto entry = entries_.find(node);
  return entry != entries_.end() && entry->second.answer ? &*entry->second.answer : nullptr;
}

void Inspections::forget(const Symbol& node) {
  entries_.erase(node);
  std::erase_if(due_, [&](const InspectNode& what) { return what.node->name() == node; });
}

void Inspections::send(Calls& calls, Step& step) {
  std::ranges::stable_sort(due_, {}, [&](const InspectNode& what) {
    return entries_.at(what.node->name()).answered_at;
  });
  for (const InspectNode& what : std::exchange(due_, {})) {
    Entry& entry = entries_.at(what.node->name());
    entry.awaited = entry.awaited || calls.ask(what, step);
  }
}

void Inspections::onOutcome(const InspectNode& what, const Outcome& outcome, Time now) {
  const auto entry = entries_.find(what.node->name());
  if (entry != entries_.end() && std::exchange(entry->second.awaited, false)) {
    entry->second.answered_at = now;
    entry->second.answer =
        outcome ? std::optional{std::get<InspectNode::Answer>(*outcome)} : std::nullopt;
  }
}

}  // namespace ebbway::executor
