#include "pkg/controllers/move_controller.h"

#include <spdlog/spdlog.h>

#include <set>

#include "pkg/actuator/kube_actuator.h"
#include "pkg/controllers/runner.h"
#include "pkg/executor/move_finisher.h"

namespace ebbway {
namespace {

constexpr Duration kMovesPeriod{100};

// Logs and counts what the moves' steps tell.
class MoveLog {
 public:
  explicit MoveLog(std::function<void(MoveResult)> count) : count_(std::move(count)) {}

  void note(const executor::Step& step, size_t finished) {
    for (; finished_ < finished; ++finished_) {
      count_(MoveResult::Finished);
    }
    for (const executor::DrainEvent& event : step.events) {
      if (event.kind == executor::EventKind::Restored) {
        count_(MoveResult::Undone);
        spdlog::info("pod {}: {}", event.pod, event.message);
      }
    }
    if (step.waits.empty()) {
      warned_.clear();
    }
    for (const executor::Wait& wait : step.waits) {
      if (!infoOf(wait.reason).quiet && warned_.emplace(wait.pod, wait.message).second) {
        spdlog::warn("pod {} stays released for now: {}", wait.pod, wait.message);
      }
    }
  }

 private:
  std::function<void(MoveResult)> count_;
  size_t finished_ = 0;
  std::set<std::pair<ObjectKey, std::string>> warned_;
};

}  // namespace

MoveController::MoveController(kube::Client& client, const Store& store,
                               const Leadership& leadership, std::function<bool()> is_current,
                               std::function<void(MoveResult)> count)
    : thread_([&, is_current = std::move(is_current),
               count = std::move(count)](const std::stop_token& stop) {
        executor::ServerMoves moves{[&] { return leadership.leads(); }};
        KubeActuator actuator{client};
        MoveLog log{count};
        runToEnd(moves, actuator,
                 {.observe =
                      [&] {
                        const bool current = is_current();
                        return executor::Situation{store.current(),
                                                   current ? "" : "a watch is down"};
                      },
                  .period = kMovesPeriod,
                  .on_step = [&](const executor::Step& step) { log.note(step, moves.finished()); },
                  .stop = stop});
      }) {}

}  // namespace ebbway
