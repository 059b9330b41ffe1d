#pragma once

#include <map>

#include "pkg/executor/look.h"

namespace ebbway::executor {

// Whether only a dry run of its eviction can tell if the pod's work migrates or stops.
bool mayMigrate(const Pod& pod, const planner::PodRules& rules);

// Whether a dry run could show that its replacement is let in.
bool hasReplacementToTry(const Pod& pod, const planner::PodRules& rules);

// Asks the API server, just before a pod goes, what would come of it.
class DryRuns {
 public:
  // `answers` is what the drain's plans go by, and must outlive this object.
  DryRuns(planner::DryRunAnswers& answers, bool tries_replacements)
      : answers_(answers), tries_replacements_(tries_replacements) {}

  // Starts a step. An answer that holds a pod up lapses unless it is given again.
  void forgetOld(Time now);
  // Asks what is not known, or no longer. Returns whether all is known.
  bool ask(const PodPtr& pod, const Look& look);
  // For a pod that an answer holds up.
  void askAgain(const PodPtr& pod, const Look& look);
  void onOutcome(const Action& action, const Outcome& outcome, Time now);

  bool isLetIn(const Pod& pod) const;

 private:
  using Verdict = TryReplacement::Answer::Verdict;

  template <typename T>
  struct Heard {
    T answer;
    Time at;
  };

  planner::DryRunAnswers& answers_;
  bool tries_replacements_;
  // By namespace.
  std::map<Symbol, bool> may_create_;
  // By controller.
  std::map<WorkloadKey, Heard<Verdict>> replacements_;
  // Whether it would be granted, by UID.
  std::map<Symbol, Heard<bool>> evictions_;
};

}  // namespace ebbway::executor
