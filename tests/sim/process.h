#pragma once

#include "pkg/actuator/actuator.h"
#include "pkg/executor/step.h"
#include "tests/sim/api.h"

namespace ebbway::sim {

// A running ebbway: a reconciler with its own watch and clock, behind a faulty link.
class Process final : public Actuator {
 public:
  struct Hooks {
    // Before a call leaves, with what the reconciler could see.
    std::function<void(const executor::Action&, const Snapshot&, Time)> on_call;
    std::function<void(const executor::Step&)> on_step;
    // After the API server has served a call.
    std::function<void(const executor::Action&)> on_served;
    // Starts the node's command, which reports its end.
    std::function<void(const Symbol&, std::function<void(executor::Outcome)>)> run_command;
  };

  Process(Timeline& timeline, Cluster& cluster, Api& api, const Faults& faults, Hooks hooks)
      : timeline_(timeline),
        api_(api),
        faults_(faults),
        hooks_(std::move(hooks)),
        watch_(timeline, cluster, faults.watch_lag) {}

  // Reads the cluster afresh, on a machine with another clock.
  const Snapshot& boot();
  Time now() const { return timeline_.now() + skew_; }
  void run(std::unique_ptr<executor::Reconciler> reconciler);
  bool runs() const { return reconciler_ != nullptr; }
  // The calls that it has sent may still be served. Its commands end.
  void kill();
  void interrupt();
  bool runsCommandOn(const Symbol& node) const { return commands_.contains(node); }

  void start(executor::Call call) override;
  std::vector<executor::Completion> takeEnded(Duration patience) override;

 private:
  executor::Outcome overLink(const executor::Action& action);
  void finish(executor::CallId id, executor::Outcome outcome);
  void endCommand(const Symbol& node, executor::CallId id, executor::Outcome outcome);
  void wakeAt(Time time);
  void step();

  Timeline& timeline_;
  Api& api_;
  const Faults& faults_;
  Hooks hooks_;
  Watch watch_;
  std::unique_ptr<executor::Reconciler> reconciler_;
  // Counts its ends, so that what was meant for an earlier run can be dropped.
  int life_ = 0;
  Duration skew_{0};
  int interrupts_ = 0;
  Time next_step_ = Time::max();
  Time busy_until_;
  std::vector<executor::Completion> ended_;
  std::map<Symbol, executor::CallId> commands_;
};

}  // namespace ebbway::sim
