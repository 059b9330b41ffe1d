#include "pkg/planner/spare_room.h"

#include <algorithm>
#include <numeric>
#include <queue>

namespace ebbway::planner {
namespace {

// Other pods can keep it off a node only by being on that node, and taking its CPU, memory or pod
// slots, or by repelling it.
bool competesOnlyByNode(const Pod& pod) {
  const PlacementRules& rules = pod.rules();
  const PodSpec& spec = *pod.spec;
  return rules.affinity.empty() && rules.hard_spread.empty() &&
         std::ranges::all_of(
             rules.anti_affinity,
             [](const PodAffinityTerm& term) { return term.topology_key == keys::kHostname; }) &&
         spec.requests.others.empty() && spec.resource_claims.empty() &&
         std::ranges::all_of(spec.volumes, [](const Volume& volume) {
           return volume.type <= Volume::Type::HostPath;
         });
}

bool repelsAny(const Pod& pod) {
  return !pod.rules().anti_affinity.empty() || !pod.spec->host_ports.empty();
}

bool mayRepel(const Pod& left, const Pod& right) {
  const auto selects = [](const Pod& pod, const Pod& other) {
    return std::ranges::any_of(pod.rules().anti_affinity, [&](const PodAffinityTerm& term) {
      return term.selector.matches(other.labels);
    });
  };
  return selects(left, right) || selects(right, left) ||
         (!left.spec->host_ports.empty() && !right.spec->host_ports.empty());
}

bool couldNotMoveAgain(const Mover& mover, const PodRules& rules) {
  Pod landed = mover.replacement;
  landed.node_name = mover.pod->node_name;
  landed.phase = PodPhase::Running;
  landed.ready = landed.assumed = true;
  return rules.exitOf(landed).stuck;
}

// The pods that have left their nodes so far, any of which may be anywhere.
class Uprooted {
 public:
  void add(std::span<const Mover> movers) {
    movers_.reserve(movers_.size() + movers.size());
    std::ranges::copy(movers, std::back_inserter(movers_));
    repelling_.clear();
    all_.clear();
    for (const Mover& mover : movers_) {
      all_.push_back(&mover);
      if (repelsAny(mover.replacement)) {
        repelling_.push_back(&mover);
      }
    }
    most_cpu_ = largestSums(&Resources::cpu);
    most_memory_ = largestSums(&Resources::memory);
  }
  const std::vector<Mover>& movers() const { return movers_; }

  // Whether the others are too few to fill every node that it fits.
  bool leaveAPlaceFor(const Mover& mover, Simulation& simulation) const {
    const Pod& pod = mover.replacement;
    const std::vector<const Mover*>& rivals = repelsAny(pod) ? all_ : repelling_;
    const auto repellers = std::ranges::count_if(rivals, [&](const Mover* other) {
      return other != &mover && mayRepel(pod, other->replacement);
    });
    simulation.spend(std::ssize(rivals));
    const NodeFilter filter = simulation.prepare(pod);
    // One pod that repels it is enough for any node, so those would go to the roomiest.
    std::priority_queue<int64_t, std::vector<int64_t>, std::greater<>> roomiest;
    int64_t to_fill_all = 0;
    for (NodeId id = 0; id < simulation.nodeCount() && to_fill_all < std::ssize(movers_); ++id) {
      simulation.spend(1);
      const NodeInfo& node = simulation.node(id);
      if (!simulation.room(id).open || !mover.canRunOn(node.node()) || !filter.fits(node)) {
        continue;
      }
      roomiest.push(fewestToFill(Capacity::freeOn(simulation, id) -= Capacity::takenBy(pod)));
      if (std::ssize(roomiest) <= repellers) {
        ++to_fill_all;
      } else {
        to_fill_all += roomiest.top();
        roomiest.pop();
      }
    }
    return to_fill_all >= std::ssize(movers_);
  }

 private:
  // The most that one, two and so on of the pods take together.
  std::vector<double> largestSums(int64_t Resources::* amount) const {
    std::vector<double> sums;
    sums.reserve(movers_.size());
    for (const Mover& mover : movers_) {
      sums.push_back(static_cast<double>(mover.replacement.spec->requests.*amount));
    }
    std::ranges::sort(sums, std::greater{});
    std::partial_sum(sums.begin(), sums.end(), sums.begin());
    return sums;
  }

  int64_t fewestToFill(const Capacity& slack) const {
    return 1 +
           std::min({std::ranges::upper_bound(most_cpu_, slack.cpu) - most_cpu_.begin(),
                     std::ranges::upper_bound(most_memory_, slack.memory) - most_memory_.begin(),
                     static_cast<int64_t>(slack.pods)});
  }

  std::vector<Mover> movers_;
  std::vector<const Mover*> all_;
  std::vector<const Mover*> repelling_;
  std::vector<double> most_cpu_;
  std::vector<double> most_memory_;
};

}  // namespace

bool hasRoomToSpare(Simulation& simulation, const PodRules& rules, std::span<const Wave> waves,
                    Work effort) {
  // The room that preemption has promised is not in a node's totals.
  if (!rules.snapshot().nominees().empty()) {
    return false;
  }
  const Work limit = simulation.work() + effort;
  const Simulation::Trial trial{simulation};
  Uprooted uprooted;
  for (const Wave& wave : waves) {
    for (const NodeId id : wave) {
      simulation.close(id);
    }
    const std::vector<Mover> movers = startEvicting(simulation, rules, wave, Departure::AllAtOnce);
    for (const Mover& mover : movers) {
      if (!competesOnlyByNode(mover.replacement) || mover.exit.stuck ||
          (&wave != &waves.back() && couldNotMoveAgain(mover, rules))) {
        return false;
      }
      if (mover.evicted_late) {
        simulation.evict(mover.pod, mover.from);
      }
    }
    uprooted.add(movers);
    for (const Mover& mover : uprooted.movers()) {
      if (simulation.work() > limit || !uprooted.leaveAPlaceFor(mover, simulation)) {
        return false;
      }
    }
    for (const NodeId id : wave) {
      simulation.reopen(id);
    }
  }
  return true;
}

}  // namespace ebbway::planner
