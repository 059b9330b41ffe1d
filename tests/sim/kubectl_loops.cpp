#include <algorithm>

#include "tests/sim/incidents.h"
#include "tests/sim/lifelike.h"

namespace ebbway::sim {
namespace {

constexpr Duration kKubectlRetry = std::chrono::seconds{5};
constexpr Duration kKubectlPoll = std::chrono::seconds{1};

class KubectlLoops {
 public:
  explicit KubectlLoops(const Scenario& scenario) : stage_(scenario, false) {
    stage_.api.on_eviction = [this](const Pod& /*pod*/) { ++race_.evictions; };
  }

  Race run() && {
    for (size_t loop = 0; loop < *stage_.scenario.request.plan.max_unavailable; ++loop) {
      takeNextNode();
    }
    demand(stage_.timeline.runUntil([&] { return done_ == stage_.scenario.to_drain.size(); },
                                    std::chrono::hours{24}),
           "kubectl never ends");
    race_.took = stage_.timeline.now() - Timeline::kStart;
    return race_;
  }

 private:
  void setCordon(Machine& machine, bool cordoned) {
    machine.cordoned_by_others = cordoned;
    stage_.cluster.editNode(machine);
  }

  void takeNextNode() {
    if (started_ == stage_.scenario.to_drain.size()) {
      return;
    }
    Machine& machine = *stage_.cluster.machineNamed(stage_.scenario.to_drain[started_++]);
    setCordon(machine, true);
    // Long enough for a binding that was under way.
    stage_.timeline.after(Duration{100}, [this, &machine] {
      std::vector<PodPtr> pods = stage_.cluster.podsOn(machine.node->name());
      std::erase_if(pods, [](const PodPtr& pod) { return pod->ownedBy(Kind::DaemonSet); });
      for (const PodPtr& pod : pods) {
        evict(pod);
      }
      upgradeOnceGone(machine, pods);
    });
  }

  void evict(const PodPtr& pod) {
    using Answer = executor::Evict::Answer;
    if (std::get<Answer>(*stage_.api.serve(executor::Evict{pod})).verdict ==
        Answer::Verdict::Refused) {
      stage_.timeline.after(kKubectlRetry, [this, pod] { evict(pod); });
    }
  }

  void upgradeOnceGone(Machine& machine, const std::vector<PodPtr>& pods) {
    if (std::ranges::any_of(
            pods, [&](const PodPtr& pod) { return stage_.cluster.current(*pod) != nullptr; })) {
      stage_.timeline.after(kKubectlPoll,
                            [this, &machine, pods] { upgradeOnceGone(machine, pods); });
      return;
    }
    reboot(machine, stage_, [this, &machine] {
      stage_.timeline.after(stage_.scenario.request.pace.settle, [this, &machine] {
        setCordon(machine, false);
        ++done_;
        takeNextNode();
      });
    });
  }

  Stage stage_;
  Race race_;
  size_t started_ = 0;
  size_t done_ = 0;
};

}  // namespace

Race upgradeWithKubectl(const Scenario& scenario) { return KubectlLoops{scenario}.run(); }

}  // namespace ebbway::sim
