#include "pkg/executor/dispatcher.h"

#include <algorithm>

#include "pkg/executor/command_gates.h"
#include "pkg/executor/start.h"
#include "pkg/workloads/control_plane.h"

namespace ebbway::executor {
namespace {

constexpr Duration kPlanAgainAfter = std::chrono::seconds{1};

}  // namespace

size_t Dispatcher::freePlaces(bool idle, const Look& look) {
  if (request_.style != planner::DrainStyle::Rolling) {
    return SIZE_MAX;
  }
  std::vector<Symbol> lost = lostNodes(marks_);
  std::erase_if(lost, [&](const Symbol& name) {
    return window_.holds(name) && infoOf(marks_.wanted().at(name).phase).closed;
  });
  size_t limit = request_.plan.max_unavailable.value_or(SIZE_MAX);
  if (idle && lost.size() >= limit) {
    look.step.waits.push_back(waitForLost({}, lost));
  }
  limit -= std::min(limit, lost.size() + window_.inHand());
  // The first worker goes alone, and is done before any other starts.
  request_.plan.canary =
      request_.plan.canary && !(idle && anyWorkerIsUpgraded(marks_.wanted(), look.seen));
  return request_.plan.canary ? std::min<size_t>(limit, idle ? 1 : 0) : limit;
}

WaveChoice Dispatcher::next(std::span<const Symbol> left, bool idle, const Look& look) {
  const size_t places = freePlaces(idle, look);
  // What keeps a node out may pass with no node coming or going.
  if (places == 0 ||
      (std::pair{window_.inHand(), idle} == at_last_try_ && !look.step.reached(plan_again_at_))) {
    if (places > 0 && idle && no_wave_) {
      look.step.waits.push_back(*no_wave_);
    }
    return {};
  }
  control_plane_is_done_ =
      control_plane_is_done_ || std::ranges::none_of(marks_.wanted(), [&](const auto& entry) {
        const auto& [name, mark] = entry;
        return mark.isMember() && mark.phase != Phase::Done && marks_.exists(name) &&
               isControlPlane(*look.seen.node(name));
      });
  WaveChoice wave;
  if (request_.style == planner::DrainStyle::Rolling && control_plane_is_done_) {
    wave = window_.choose(left, places, forecast_, look);
  }
  if (wave.nodes.empty() && idle) {
    wave = chooseWave({left.begin(), left.end()}, places, marks_.wanted(), look.rules, request_);
  }
  no_wave_ = wave.obstacle;
  if (no_wave_) {
    look.step.waits.push_back(*no_wave_);
  }
  at_last_try_ = {window_.inHand() + wave.nodes.size(), idle && wave.nodes.empty()};
  plan_again_at_ = look.step.now + (wave.nodes.size() < places ? kPlanAgainAfter : Duration{0});
  look.step.reached(plan_again_at_);
  return wave;
}

void Dispatcher::forgetLastTry() {
  no_wave_.reset();
  plan_again_at_ = {};
}

}  // namespace ebbway::executor
