#include "pkg/executor/dry_runs.h"

#include "pkg/workloads/replacement.h"

namespace ebbway::executor {
namespace {

constexpr Duration kTryAgainAfter = std::chrono::seconds{2};
constexpr Duration kAnswerLasts = std::chrono::minutes{1};

}  // namespace

bool mayMigrate(const Pod& pod, const planner::PodRules& rules) {
  const OperatorRow* row = operatorOf(pod, rules.options().config.drain.operators);
  return row != nullptr && row->clears == OperatorRow::Clears::ByMigration &&
         pod.phase == PodPhase::Running && !pod.terminating();
}

bool hasReplacementToTry(const Pod& pod, const planner::PodRules& rules) {
  return !pod.terminating() && templateOf(pod, rules.snapshot()) != nullptr;
}

void DryRuns::forgetOld(Time now) {
  std::erase_if(replacements_,
                [&](const auto& entry) { return now > entry.second.at + kAnswerLasts; });
  std::erase_if(answers_.refusals,
                [&](const auto& entry) { return !replacements_.contains(entry.first); });
  // Once work is migrating, a dry run that is granted means that it has arrived.
  std::erase_if(evictions_, [&](const auto& entry) {
    return entry.second.answer && now > entry.second.at + kAnswerLasts;
  });
  std::erase_if(answers_.stopping, [&](const Symbol& uid) { return !evictions_.contains(uid); });
}

bool DryRuns::ask(const PodPtr& pod, const Look& look) {
  if (mayMigrate(*pod, look.rules) && !evictions_.contains(pod->uid)) {
    look.calls.ask(TryEviction{pod}, look.step);
    return false;
  }
  const auto right = may_create_.find(pod->key.ns);
  if (!tries_replacements_ || !hasReplacementToTry(*pod, look.rules) ||
      (right != may_create_.end() && !right->second) ||
      replacements_.contains(controllerKeyOf(*pod))) {
    return true;
  }
  look.calls.ask(TryReplacement{pod, right != may_create_.end()}, look.step);
  return false;
}

void DryRuns::askAgain(const PodPtr& pod, const Look& look) {
  if (answers_.stopping.contains(pod->uid) &&
      look.step.reached(evictions_.at(pod->uid).at + kTryAgainAfter)) {
    look.calls.ask(TryEviction{pod}, look.step);
  } else if (!answers_.refusals.empty() && answers_.refusals.contains(controllerKeyOf(*pod)) &&
             look.step.reached(replacements_.at(controllerKeyOf(*pod)).at + kTryAgainAfter)) {
    look.calls.ask(TryReplacement{pod, true}, look.step);
  }
}

void DryRuns::onOutcome(const Action& action, const Outcome& outcome, Time now) {
  if (const auto* trial = std::get_if<TryReplacement>(&action); trial && outcome) {
    const auto& [verdict, message] = std::get<TryReplacement::Answer>(*outcome);
    const WorkloadKey controller = controllerKeyOf(*trial->pod);
    may_create_[controller.ns] = verdict != Verdict::MayNotAsk;
    replacements_[controller] = {verdict, now};
    answers_.refusals.erase(controller);
    if (verdict == Verdict::Refused) {
      answers_.refusals[controller] = message;
    }
  } else if (const auto* eviction = std::get_if<TryEviction>(&action); eviction && outcome) {
    const bool granted = std::get<TryEviction::Answer>(*outcome).granted;
    evictions_[eviction->pod->uid] = {granted, now};
    answers_.stopping.erase(eviction->pod->uid);
    if (granted) {
      answers_.stopping.insert(eviction->pod->uid);
    }
  }
}

bool DryRuns::isLetIn(const Pod& pod) const {
  const auto heard = replacements_.find(controllerKeyOf(pod));
  return heard != replacements_.end() && heard->second.answer == Verdict::Admitted;
}

}  // namespace ebbway::executor
