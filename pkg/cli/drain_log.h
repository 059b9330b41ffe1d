#pragma once

#include "pkg/cli/output.h"
#include "pkg/cli/plan_report.h"
#include "pkg/executor/executor.h"

namespace ebbway::cli {

// Prints a drain as it goes: a line an event, in words or JSON, and on a terminal a status line.
class DrainLog {
 public:
  explicit DrainLog(bool json) : json_(json) {}

  void showPlan(const PlanReport& report) const;
  void tell(const executor::DrainEvent& event);
  void showStatus(const executor::Executor::Progress& progress, const executor::Step& step);

 private:
  bool json_;
  Progress status_;
};

}  // namespace ebbway::cli
