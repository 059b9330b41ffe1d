#include "pkg/simulator/churn.h"

#include <absl/container/flat_hash_map.h>

#include <algorithm>
#include <cmath>
#include <numbers>
#include <queue>

namespace ebbway::simulator {
namespace {

constexpr double kDay = 86'400;
constexpr double kMaxArrivals = 100e6;
constexpr double kMaxRunningPods = 500e3;
constexpr int64_t kChurnSamples = 480;

// Times are in seconds from the start.
class Churn {
 public:
  Churn(std::span<const TracePod> pods, TraceNode node, const ChurnOptions& options,
        const Placer& placer, uint64_t seed)
      : pods_(pods),
        node_(std::move(node)),
        options_(options),
        workload_(seed),
        ties_(workload_()),
        cluster_(placer, ties_, options.percentage_of_nodes_to_score),
        nodes_in_zone_(options.zones) {
    std::ranges::transform(pods, std::back_inserter(specs_), specOf);
  }

  ChurnResult run(const OnProgress& on_progress) {
    const double interval = toSeconds(options_.scan_interval);
    const auto scans = std::llround(options_.days * kDay / interval);
    const auto measured = std::llround(options_.measured_days * kDay / interval);
    const int64_t scans_per_sample = (scans + kChurnSamples - 1) / kChurnSamples;
    ChurnResult result;
    double arrival = arrivalAfter(0);
    for (int64_t scan = 1; scan <= scans; ++scan) {
      const double now = static_cast<double>(scan) * interval;
      while (arrival <= now) {
        departUntil(arrival);
        arrive(arrival);
        arrival = arrivalAfter(arrival);
      }
      departUntil(now);
      const size_t evicted = scaleDown(now);

      const size_t nodes = cluster_.nodes().size();
      const size_t pinned = std::ranges::count_if(cluster_.nodes(), &NodeInfo::pinned);
      const bool measuring = scan > scans - measured;
      if (measuring) {
        result.mean_nodes += static_cast<double>(nodes);
        result.mean_pinned_nodes += static_cast<double>(pinned);
        result.evictions_per_day += static_cast<double>(evicted);
      }
      if ((scans - scan) % scans_per_sample == 0) {
        result.samples.push_back({now / kDay, nodes, pinned});
        if (measuring && options_.replicas > 1) {
          countGathered();
        }
      }
      on_progress(static_cast<double>(scan) / static_cast<double>(scans));
    }
    result.mean_nodes /= static_cast<double>(measured);
    result.mean_pinned_nodes /= static_cast<double>(measured);
    result.evictions_per_day /= static_cast<double>(measured) * interval / kDay;
    result.gathered_on_node_percent = 100 * gathered_.on_node / std::max(gathered_.seen, 1.0);
    result.gathered_in_zone_percent = 100 * gathered_.in_zone / std::max(gathered_.seen, 1.0);
    return result;
  }

 private:
  struct Departure {
    double time;
    ObjectKey pod;

    bool operator>(const Departure& other) const { return time > other.time; }
  };

  double chance() { return std::uniform_real_distribution{}(workload_); }

  // A Poisson process at the day's peak rate, thinned to the rate of the moment.
  double arrivalAfter(double time) {
    const double peak = 1 + options_.daily_swing;
    std::exponential_distribution gap{peak * options_.pods_per_second /
                                      static_cast<double>(options_.replicas)};
    do {
      time += gap(workload_);
    } while (chance() * peak >
             1 + options_.daily_swing * std::sin(2 * std::numbers::pi * time / kDay));
    return time;
  }

  void arrive(double now) {
    const size_t row = randomBelow(workload_, pods_.size());
    Pod pod;
    pod.spec = specs_[row];
    pod.pinned = chance() * 100 < options_.pinned_percent;
    if (options_.replicas > 1) {
      pod.controller = {Kind::ReplicaSet, {}, fmt::format("set-{}", pods_made_)};
    }
    for (int64_t replica = 0; replica < options_.replicas; ++replica) {
      pod.key.name = fmt::format("pod-{}", pods_made_++);
      while (!cluster_.place(pod)) {
        addNode();
      }
      departures_.emplace(now + toSeconds(pods_[row].lifetime), pod.key);
    }
  }

  void departUntil(double now) {
    for (; !departures_.empty() && departures_.top().time <= now; departures_.pop()) {
      cluster_.removePod(departures_.top().pod);
    }
  }

  // In the zone that has the fewest.
  void addNode() {
    const auto zone = std::ranges::min_element(nodes_in_zone_);
    ++*zone;
    const std::shared_ptr<Node> node = nodeOf(node_, nodes_made_++);
    node->max_pods = options_.node_pods;
    node->zone = fmt::format("zone-{}", zone - nodes_in_zone_.begin());
    states_[node->name()].zone = zone - nodes_in_zone_.begin();
    cluster_.addNode(node);
  }

  // Returns how many pods it evicted.
  size_t scaleDown(double now) {
    size_t evicted = 0;
    for (size_t i = cluster_.nodes().size(); i-- > 0;) {
      const NodeInfo& node = *cluster_.nodes()[i];
      const auto found = states_.find(node.name());
      NodeState& state = found->second;
      if (node.pinned() || node.utilization() * 100 > options_.utilization_percent) {
        state.unneeded_since = HUGE_VAL;
        continue;
      }
      state.unneeded_since = std::min(state.unneeded_since, now);
      const size_t pods = node.pods().size();
      if (now - state.unneeded_since >= toSeconds(options_.unneeded_time) && cluster_.drain(i)) {
        evicted += pods;
        --nodes_in_zone_[state.zone];
        states_.erase(found);
      }
    }
    return evicted;
  }

  // Every group has the same size, so counting pods weighs the groups alike.
  void countGathered() {
    const int64_t third = (options_.replicas + 2) / 3;
    cluster_.snapshot().forEach<Pod>([&](const Pod& pod) {
      const Tally& group = *cluster_.snapshot().replicasOf(pod);
      const bool on_node = group.by_node.anyOf(
          [&](const Symbol& /*node*/, const Tally::Count& count) { return count.live > third; });
      const bool in_zone =
          group.live_by_zone.anyOf([&](const Symbol& /*zone*/, int live) { return live > third; });
      gathered_.seen += 1;
      gathered_.on_node += on_node ? 1 : 0;
      gathered_.in_zone += in_zone ? 1 : 0;
    });
  }

  struct NodeState {
    size_t zone = 0;
    double unneeded_since = HUGE_VAL;
  };

  std::span<const TracePod> pods_;
  std::vector<std::shared_ptr<const PodSpec>> specs_;
  TraceNode node_;
  ChurnOptions options_;
  // Apart, so that what a policy draws does not change the pods.
  Random workload_;
  Random ties_;
  SimulatedCluster cluster_;
  std::priority_queue<Departure, std::vector<Departure>, std::greater<>> departures_;
  absl::flat_hash_map<Symbol, NodeState> states_;
  std::vector<size_t> nodes_in_zone_;
  size_t pods_made_ = 0;
  size_t nodes_made_ = 0;
  struct {
    double seen = 0;
    double on_node = 0;
    double in_zone = 0;
  } gathered_;
};

Result<> checkChurnOptions(const ChurnOptions& options) {
  if (options.min_lifetime > options.max_lifetime) {
    return fail("--min-lifetime is longer than --max-lifetime");
  }
  if (options.measured_days > options.days) {
    return fail("--measured-days is {}, which is more than --days", options.measured_days);
  }
  if (options.measured_days * kDay < toSeconds(options.scan_interval)) {
    return fail("--measured-days is shorter than one --scan-interval");
  }
  if (options.pods_per_second * options.days * kDay > kMaxArrivals) {
    return fail("more than the limit of {} pods would arrive; lower --days or --pods-per-second",
                kMaxArrivals);
  }
  return {};
}

}  // namespace

Result<ChurnResult> runChurn(std::span<const TracePod> pods, const ChurnOptions& options,
                             Policy policy, const Config& config, uint64_t seed,
                             const OnProgress& on_progress) {
  if (auto valid = checkChurnOptions(options); !valid) {
    return std::unexpected(valid.error());
  }
  const TraceNode node{std::llround(options.node_cpus * 1000),
                       std::llround(std::ldexp(options.node_memory_gib, 30))};
  std::vector<TracePod> scaled;
  double lifetimes = 0;
  for (const TracePod& pod : pods) {
    const auto divided = [&](int64_t amount) {
      return std::llround(static_cast<double>(amount) / options.size_divisor);
    };
    const TracePod& added = scaled.emplace_back(
        TracePod{.cpu = divided(pod.cpu),
                 .memory = divided(pod.memory),
                 .lifetime = std::clamp(pod.lifetime, options.min_lifetime, options.max_lifetime)});
    if (added.cpu > node.cpu || added.memory > node.memory) {
      return fail(
          "the pod on line {} is larger than a node; raise --node-cpus, --node-memory-gib or "
          "--size-divisor",
          pod.line);
    }
    lifetimes += std::min(toSeconds(added.lifetime), options.days * kDay);
  }
  if (options.pods_per_second * lifetimes / static_cast<double>(pods.size()) > kMaxRunningPods) {
    return fail(
        "more than the limit of {} pods would run at once; lower --pods-per-second or "
        "--max-lifetime",
        kMaxRunningPods);
  }
  const Placer placer = makePlacer(policy, config, scaled, {&node, 1});
  return Churn{scaled, node, options, placer, seed}.run(on_progress);
}

}  // namespace ebbway::simulator
