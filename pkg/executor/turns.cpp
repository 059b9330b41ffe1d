#include "pkg/executor/turns.h"

#include <algorithm>
#include <ranges>

#include "pkg/planner/harm.h"
#include "pkg/planner/judge.h"

namespace ebbway::executor {
namespace {

using planner::WarningReason;

Wait holdFor(WaitReason reason, const Pod& pod, std::string message) {
  return {reason, pod.node_name, pod.key, std::move(message)};
}

WaitReason reasonFor(const planner::Blocker& blocker) {
  // A node that has gone silent may well come back.
  if (!blocker.clears_by_waiting && !blocker.pod.name.empty()) {
    return WaitReason::Blocked;
  }
  return blocker.budgets.empty() ? WaitReason::BlockedForNow : WaitReason::Budget;
}

class TurnTaker {
 public:
  TurnTaker(std::span<const Replacements::UnderWay> under_way,
            const absl::flat_hash_set<WorkloadKey>& busy, const DrainRequest& request,
            const Look& look)
      : rules_(look.rules), waits_(look.step.waits), request_(request), chosen_(busy) {
    for (const Replacements::UnderWay& each : under_way) {
      under_way_[each.replacement.workload].push_back(&each);
    }
  }

  std::vector<Candidate> take(std::span<const Leavers> nodes) && {
    findObstacles(nodes);
    for (const Leavers& each : nodes) {
      takeOn(each);
    }
    // A gang restarts once only if its members go together.
    std::erase_if(candidates_, [&](const Candidate& each) {
      return each.replacement && held_gangs_.contains(each.replacement->workload);
    });
    return std::move(candidates_);
  }

 private:
  // A gate says why the pod has to wait, if it has to.
  using Gate = std::optional<Wait> (TurnTaker::*)(Candidate&, const planner::Exit&);

  static std::span<const Gate> gates() {
    static constexpr std::array<Gate, 5> kGates{
        &TurnTaker::siblingIsMoving, &TurnTaker::ruleForbids, &TurnTaker::budgetIsSpoken,
        &TurnTaker::wouldNotBeRecreated, &TurnTaker::isLastOfService};
    return kGates;
  }

  void findObstacles(std::span<const Leavers> nodes) {
    const Snapshot& snapshot = rules_.snapshot();
    const std::vector<Symbol> names{std::from_range, nodes | std::views::transform(&Leavers::node)};
    planner::Judge judge{rules_, names};
    std::vector<const Pod*> pods;
    for (const Leavers& each : nodes) {
      const planner::NodePlan plan = judge.next(*snapshot.node(each.node));
      for (const planner::Blocker& blocker : plan.blockers) {
        Wait wait{reasonFor(blocker), each.node, blocker.pod, blocker.message};
        if (blocker.pod.name.empty()) {
          waits_.push_back(std::move(wait));
        } else {
          obstacles_.try_emplace(blocker.pod, std::move(wait));
        }
      }
      for (const planner::Warning& warning : plan.warnings) {
        noteHarm(each.node, warning);
      }
      pods.append_range(each.pods | std::views::transform(&PodPtr::get));
    }
    for (const planner::Warning& warning : planner::HarmWatch{rules_}.ofEvicting(pods)) {
      noteHarm(snapshot.find<Pod>(warning.pod)->node_name, warning);
    }
  }

  void noteHarm(const Symbol& node, const planner::Warning& warning) {
    const bool can_wait =
        warning.reason == WarningReason::JobFails || warning.reason == WarningReason::AsksNotToMove;
    if (can_wait && !request_.evict_anyway) {
      obstacles_.try_emplace(
          warning.pod, Wait{WaitReason::Harm, node, warning.pod,
                            warning.reason == WarningReason::JobFails ? warning.message
                                                                      : "it asks not to be moved"});
    } else if (can_wait || warning.reason == WarningReason::CannotStartFirst ||
               warning.reason == WarningReason::GangRestarts ||
               warning.reason == WarningReason::NotRecreated) {
      cautions_.try_emplace(warning.pod, warning.message);
    }
  }

  std::span<const Replacements::UnderWay* const> underWayIn(const WorkloadKey& workload) const {
    const auto found = under_way_.find(workload);
    return found == under_way_.end() ? std::span<const Replacements::UnderWay* const>{}
                                     : found->second;
  }

  // Pods that wait for one node are down together, so they do not wait for each other.
  static bool waitsBeside(const Candidate& candidate, const Replacements::UnderWay* other) {
    return candidate.replacement->waits_for_node && other->replacement.waits_for_node &&
           other->node == candidate.pod->node_name;
  }

  std::optional<Wait> siblingIsMoving(Candidate& candidate, const planner::Exit& exit) {
    const Pod& pod = *candidate.pod;
    // A Job waits longer after each failure, so its pods go side by side.
    if (!candidate.replacement || exit.membership.gang) {
      return std::nullopt;
    }
    const WorkloadKey& workload = candidate.replacement->workload;
    const auto others = underWayIn(workload);
    const bool joins = std::ranges::any_of(others, [&](const Replacements::UnderWay* other) {
      return other->replacement.uid == pod.uid || waitsBeside(candidate, other);
    });
    if (pod.ownedBy(Kind::Job) || ((others.empty() || joins) && !chosen_.contains(workload))) {
      return std::nullopt;
    }
    return holdFor(WaitReason::Turn, pod, "another pod of its workload is moving");
  }

  std::optional<Wait> ruleForbids(Candidate& candidate, const planner::Exit& exit) {
    const auto obstacle = obstacles_.find(candidate.pod->key);
    if (obstacle == obstacles_.end()) {
      return std::nullopt;
    }
    if (exit.membership.gang && candidate.replacement) {
      held_gangs_.insert(candidate.replacement->workload);
    }
    return obstacle->second;
  }

  std::optional<Wait> budgetIsSpoken(Candidate& candidate, const planner::Exit& exit) {
    if (exit.budget && spent_.spent(*exit.budget) > 0 && spent_.remaining(*exit.budget) < 1 &&
        exit.fate != Fate::Waits) {
      return holdFor(WaitReason::Turn, *candidate.pod, "another pod under its budget goes first");
    }
    return std::nullopt;
  }

  // Unless it is Parallel, a StatefulSet makes no pod while one before it is not Ready.
  std::optional<Wait> wouldNotBeRecreated(Candidate& candidate, const planner::Exit& /*exit*/) {
    const Pod& pod = *candidate.pod;
    const Snapshot& snapshot = rules_.snapshot();
    const Controller* controller = snapshot.controllerOf(pod);
    if (!candidate.replacement || !controller || !controller->in_order ||
        (!pod.ready && !candidate.needs_place)) {
      return std::nullopt;
    }
    const auto ordinal = [](const Pod& each) {
      return std::pair{each.key.name.view().size(), each.key.name.view()};
    };
    for (const Pod* other : rules_.workloads().find(keyOf(*controller)).notServing(snapshot)) {
      const bool goes_with_it = std::ranges::any_of(
          underWayIn(candidate.replacement->workload), [&](const Replacements::UnderWay* each) {
            return each->replacement.pod == other->key && waitsBeside(candidate, each);
          });
      if (ordinal(*other) < ordinal(pod) && !goes_with_it) {
        Wait wait = holdFor(WaitReason::EarlierMember, pod,
                            fmt::format("its StatefulSet would not recreate it until {} is Ready",
                                        other->key.name));
        wait.witnesses = {other->key};
        return wait;
      }
    }
    return std::nullopt;
  }

  // The last pods of a service go only if it can have no others, and --strict allows it.
  std::optional<Wait> isLastOfService(Candidate& candidate, const planner::Exit& exit) {
    const Pod& pod = *candidate.pod;
    const Workload* workload = exit.membership.workload;
    if (!candidate.replacement || !workload || !workload->is_service || !exit.membership.serves ||
        exit.starts_first) {
      return std::nullopt;
    }
    const int64_t going =
        exit.fate != Fate::Waits ? 1 : std::ranges::count_if(workload->pods, [&](const Pod* each) {
          const planner::Exit& theirs = rules_.exitOf(*each);
          return each->node_name == pod.node_name && theirs.fate == Fate::Waits &&
                 theirs.membership.serves;
        });
    if (workload->serving > going) {
      return std::nullopt;
    }
    const int64_t gone =
        std::ranges::count_if(underWayIn(workload->key), std::bind_front(waitsBeside, candidate));
    const std::vector<const Pod*> unready = workload->notServing(rules_.snapshot());
    const std::string name = workloadOf(pod, rules_.snapshot());
    candidate.caution = going + gone == 1
                            ? fmt::format("it is the only Ready pod of {}", name)
                            : fmt::format("all Ready pods of {} wait for this node", name);
    if (std::ssize(unready) > gone || workload->wanted() > going + gone) {
      Wait wait = holdFor(WaitReason::LastReadyPod, pod,
                          candidate.caution + ", so another must be Ready first");
      std::ranges::transform(unready, std::back_inserter(wait.witnesses), &Pod::key);
      if (const Controller* controller = rules_.snapshot().controllerOf(pod)) {
        wait.controller = {controller->kind, controller->key};
      }
      return wait;
    }
    return request_.strict
               ? std::optional{holdFor(WaitReason::Blocked, pod,
                                       candidate.caution + ", and --strict forbids that")}
               : std::nullopt;
  }

  std::optional<Candidate> consider(const PodPtr& pod) {
    // Its move is followed elsewhere.
    if (Release::of(*pod)) {
      return std::nullopt;
    }
    const planner::Exit& exit = rules_.exitOf(*pod);
    Candidate candidate{pod, exit.fate == Fate::Moves, replacementAfter(*pod, rules_),
                        cautions_[pod->key]};
    for (const Gate gate : gates()) {
      if (std::optional<Wait> wait = (this->*gate)(candidate, exit)) {
        waits_.push_back(*std::move(wait));
        return std::nullopt;
      }
    }
    return candidate;
  }

  void accept(Candidate candidate) {
    if (const PodDisruptionBudget* budget = rules_.exitOf(*candidate.pod).budget) {
      spent_.spend(*budget);
    }
    if (candidate.replacement) {
      chosen_.insert(candidate.replacement->workload);
    }
    candidates_.push_back(std::move(candidate));
  }

  // Pods that wait for the node are down until it is back, so they go last and all at once. Those
  // that serve the node's other pods go later still.
  void takeOn(const Leavers& leavers) {
    std::vector<PodPtr> pods = leavers.pods;
    const auto stage_of = [&](const PodPtr& pod) {
      const Fate fate = rules_.exitOf(*pod).fate;
      return (fate == Fate::Waits ? 1 : 0) + (fate == Fate::Stays ? 2 : 0);
    };
    std::erase_if(pods, std::mem_fn(&Pod::terminating));
    if (pods.empty() || rules_.snapshot().node(leavers.node)->node().unreachable) {
      return;
    }
    // An unready pod's replacement may be what lets a Ready one go.
    std::ranges::sort(pods, {}, [&](const PodPtr& pod) {
      return std::tuple{stage_of(pod), pod->ready, pod->key};
    });
    const int stage = stage_of(pods.front());
    std::erase_if(pods, [&](const PodPtr& pod) { return stage_of(pod) != stage; });
    std::vector<Candidate> together;
    for (const PodPtr& pod : pods) {
      std::optional<Candidate> candidate = consider(pod);
      if (candidate && stage == 1) {
        together.push_back(*std::move(candidate));
      } else if (candidate) {
        accept(*std::move(candidate));
      }
    }
    if (together.size() == pods.size()) {
      for (Candidate& candidate : together) {
        accept(std::move(candidate));
      }
    }
  }

  const planner::PodRules& rules_;
  std::vector<Wait>& waits_;
  const DrainRequest& request_;
  absl::flat_hash_map<WorkloadKey, std::vector<const Replacements::UnderWay*>> under_way_;
  absl::flat_hash_map<ObjectKey, Wait> obstacles_;
  absl::flat_hash_map<ObjectKey, std::string> cautions_;
  absl::flat_hash_set<WorkloadKey> chosen_;
  absl::flat_hash_set<WorkloadKey> held_gangs_;
  BudgetLedger spent_;
  std::vector<Candidate> candidates_;
};

}  // namespace

std::vector<Candidate> whoseTurn(std::span<const Leavers> nodes,
                                 std::span<const Replacements::UnderWay> under_way,
                                 const absl::flat_hash_set<WorkloadKey>& busy,
                                 const DrainRequest& request, const Look& look) {
  return TurnTaker{under_way, busy, request, look}.take(nodes);
}

}  // namespace ebbway::executor
