#pragma once

#include "pkg/actuator/mark_json.h"
#include "pkg/executor/executor.h"
#include "tests/planner/planning.h"

namespace ebbway::executor {

using planner::Names;
using planner::node;
using planner::Objects;
using planner::podOn;
using planner::Texts;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

// Does an executor's steps to a snapshot, in which nothing replaces a pod unless the test does.
class PaperDrain {
 public:
  PaperDrain(const Objects& objects, const Names& nodes, DrainRequest request = {})
      : cluster(planner::clusterWith(3, objects)), request_(std::move(request)) {
    restart(nodes);
  }

  // The pods that it evicts in the next seconds.
  Texts evictions(int seconds = 2) {
    evicted_.clear();
    for (int tick = 0; tick < seconds * 20 && !over; ++tick) {
      now_ += Duration{50};
      takeOneStep();
    }
    return evicted_;
  }

  void restart(const Names& added = {}) {
    Start start;
    for (const Symbol& name : added) {
      start.nodes.push_back(cluster.node(name)->nodePtr());
    }
    ended_.clear();
    executor_.emplace(request_, start, cluster, marksIn(cluster), now_);
  }
  void takeOneStep() {
    const Step step = executor_->next({cluster}, std::exchange(ended_, {}), now_);
    for (const Call& call : step.calls) {
      if (!std::holds_alternative<RunCommand>(call.action)) {
        ended_.push_back(
            {call.id,
             std::visit([this](const auto& action) { return this->serve(action); }, call.action)});
      }
    }
    events.append_range(step.events);
    over = step.last;
  }
  void put(const std::string& object) { cluster.put(objectOf(object)); }
  std::string whyStopped() const {
    return over && events.back().kind == EventKind::Stopped ? events.back().message : "";
  }
  bool told(EventKind kind) const { return std::ranges::contains(events, kind, &DrainEvent::kind); }

  Snapshot cluster;
  std::set<Symbol> tainted;
  std::vector<DrainEvent> events;
  bool over = false;
  bool refuses = false;
  Symbol refused_pod;
  bool may_create_pods = true;
  bool keeps_taints = true;

 private:
  void editNode(const Symbol& name, const std::function<void(Node&)>& change) {
    auto edited = std::make_shared<Node>(cluster.node(name)->node());
    change(*edited);
    cluster.put(std::move(edited));
  }

  Answer serve(const WriteMark& write) {
    const bool cordons = write.mark && write.mark->cordons;
    editNode(write.node->name(), [&](Node& each) {
      each.unschedulable = each.departing = cordons;
      each.annotations =
          write.mark ? Labels{}.with("ebbway.io/drain", encodeMark(*write.mark)) : Labels{};
    });
    return WriteMark::Answer{cordons};
  }
  Answer serve(const SetSteeringTaint& write) {
    editNode(write.node, [](Node& each) { each.taints.clear(); });
    tainted.erase(write.node);
    if (write.present && keeps_taints) {
      editNode(write.node, [](Node& each) {
        each.taints = {{"ebbway.io/steering", {}, TaintEffect::PreferNoSchedule}};
      });
      tainted.insert(write.node);
    }
    return {};
  }
  Answer serve(const Evict& evict) {
    evicted_.push_back(evict.pod->key.name.str());
    if (refuses || evict.pod->key.name == refused_pod) {
      return Evict::Answer{Evict::Answer::Verdict::Refused, "not now"};
    }
    cluster.erase(Kind::Pod, evict.pod->key);
    return Evict::Answer{Evict::Answer::Verdict::Granted};
  }
  Answer serve(const TryReplacement& /*trial*/) const {
    using enum TryReplacement::Answer::Verdict;
    return TryReplacement::Answer{may_create_pods ? Admitted : MayNotAsk};
  }
  Answer serve(const TryEviction& /*trial*/) const { return TryEviction::Answer{!refuses}; }
  static Answer serve(const InspectNode& /*read*/) { return InspectNode::Answer{}; }
  static Answer serve(const InspectPod& /*read*/) { return InspectPod::Answer{.lives = true}; }
  static Answer serve(const AskWitnesses& /*ask*/) { return AskWitnesses::Answer{}; }
  static Answer serve(const auto& /*other*/) { return {}; }

  DrainRequest request_;
  std::optional<Executor> executor_;
  std::vector<Completion> ended_;
  Texts evicted_;
  Time now_ = kNow;
};

inline std::string sized(std::string_view app, int replicas) {
  return WorkloadBuilder{"ReplicaSet", app, replicas};
}

}  // namespace ebbway::executor
