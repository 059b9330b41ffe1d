#include "tests/sim/process.h"

#include "pkg/controllers/runner.h"

namespace ebbway::sim {
namespace {

// As the real runner takes to notice a change.
constexpr Duration kReaction{10};

}  // namespace

const Snapshot& Process::boot() {
  skew_ = Duration{timeline_.below(2 * faults_.skew.count() + 1)} - faults_.skew;
  watch_.relist(skew_, [this] { wakeAt(timeline_.now() + kReaction); });
  return watch_.snapshot();
}

void Process::run(std::unique_ptr<executor::Reconciler> reconciler) {
  reconciler_ = std::move(reconciler);
  wakeAt(timeline_.now());
}

void Process::kill() {
  reconciler_.reset();
  ++life_;
  interrupts_ = 0;
  next_step_ = Time::max();
  ended_.clear();
  commands_.clear();
}

void Process::interrupt() {
  interrupts_ += runs() ? 1 : 0;
  wakeAt(timeline_.now());
}

void Process::wakeAt(Time time) {
  time = std::max(time, busy_until_);
  if (!runs() || time >= next_step_) {
    return;
  }
  next_step_ = time;
  timeline_.at(time, [this, time, life = life_] {
    if (life == life_ && time == next_step_) {
      step();
    }
  });
}

void Process::step() {
  next_step_ = Time::max();
  busy_until_ = timeline_.now() + faults_.step_time;
  const bool cut_off = api_.isDown();
  const executor::Step step = takeStep(*reconciler_, *this,
                                       {.snapshot = watch_.snapshot(),
                                        .stale = cut_off ? "the watches are down" : "",
                                        .interrupts = interrupts_},
                                       takeEnded({}), now());
  hooks_.on_step(step);
  if (step.last) {
    kill();
    return;
  }
  if (step.wake_at != Time::max()) {
    wakeAt(std::max(step.wake_at - skew_, timeline_.now() + Duration{1}));
  }
  if (cut_off) {
    wakeAt(timeline_.now() + std::chrono::seconds{1});
  }
}

std::vector<executor::Completion> Process::takeEnded(Duration /*patience*/) {
  return std::exchange(ended_, {});
}

void Process::finish(executor::CallId id, executor::Outcome outcome) {
  ended_.push_back({id, std::move(outcome)});
  wakeAt(timeline_.now() + Duration{1});
}

void Process::endCommand(const Symbol& node, executor::CallId id, executor::Outcome outcome) {
  if (const auto command = commands_.find(node);
      command != commands_.end() && command->second == id) {
    commands_.erase(command);
    finish(id, std::move(outcome));
  }
}

executor::Outcome Process::overLink(const executor::Action& action) {
  if (api_.isDown() || timeline_.percent(faults_.failed_percent)) {
    return fail(ErrorKind::Unavailable, "HTTP 503: unavailable");
  }
  if (timeline_.percent(faults_.throttled_percent)) {
    const Error error{"HTTP 429: too many requests", ErrorKind::Unavailable,
                      std::chrono::seconds{1}};
    using Answer = executor::Evict::Answer;
    return std::holds_alternative<executor::Evict>(action)
               ? executor::Outcome{Answer{Answer::Verdict::Refused, error.message,
                                          error.retry_after}}
               : std::unexpected{error};
  }
  executor::Outcome outcome = api_.serve(action);
  hooks_.on_served(action);
  return timeline_.percent(faults_.lost_percent)
             ? fail(ErrorKind::Unavailable, "the reply was lost")
             : std::move(outcome);
}

void Process::start(executor::Call call) {
  hooks_.on_call(call.action, watch_.snapshot(), now());
  if (const auto* run = std::get_if<executor::RunCommand>(&call.action)) {
    commands_[run->node] = call.id;
    hooks_.run_command(
        run->node, [this, node = run->node, id = call.id, life = life_](executor::Outcome outcome) {
          if (life == life_) {
            endCommand(node, id, std::move(outcome));
          }
        });
    return;
  }
  if (const auto* end = std::get_if<executor::EndCommand>(&call.action)) {
    if (runsCommandOn(end->node)) {
      endCommand(end->node, commands_.at(end->node), fail("the command was killed by signal 15"));
    }
    finish(call.id, {});
    return;
  }
  timeline_.after(timeline_.about(faults_.latency), [this, call = std::move(call), life = life_] {
    timeline_.after(timeline_.about(faults_.latency),
                    [this, id = call.id, life, outcome = overLink(call.action)] {
                      if (life == life_) {
                        finish(id, outcome);
                      }
                    });
  });
}

}  // namespace ebbway::sim
