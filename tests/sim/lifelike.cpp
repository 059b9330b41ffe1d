#include "tests/sim/lifelike.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <ranges>

#include "pkg/base/random.h"

namespace ebbway::sim {
namespace {

using std::chrono::minutes;
using std::chrono::seconds;

class Architect {
 public:
  explicit Architect(uint64_t seed) : random_(seed), scenario_{.seed = seed} {}

  Scenario draw(size_t nodes, bool budgets_everywhere) && {
    addNodes(nodes);
    const int pods_a_node = between(6, 24);
    // The rest have room for the pods of the nodes in hand.
    const MilliCpu usual_cpu = kNodeCpu * between(35, 60) / 100 / pods_a_node;
    const int budgeted = budgets_everywhere ? 100 : between(0, 80);
    const int most_replicas = between(4, 16);
    for (size_t pods = 0; pods < nodes * pods_a_node; pods += scenario_.apps.back().nodes.size()) {
      addApp(usual_cpu, between(budgets_everywhere ? 2 : 1, most_replicas),
             between(0, 99) < budgeted);
    }
    if (between(0, 1) == 1) {
      scenario_.apps.push_back(
          {.name = "agent",
           .kind = AppKind::DaemonSet,
           .cpu = 0,
           .nodes = {std::from_range, scenario_.nodes | std::views::transform(&NodeSpec::name)},
           .times = AppSpec::Times{.start = seconds{between(5, 15)}}});
    }
    chooseRequest();
    return std::move(scenario_);
  }

 private:
  static constexpr MilliCpu kNodeCpu = 16'000;

  int between(int least, int most) {
    return least + static_cast<int>(randomBelow(random_, most - least + 1));
  }

  void addNodes(size_t count) {
    const size_t zones = between(0, 3) == 0 ? 1 : 3;
    for (size_t i = 0; i < count; ++i) {
      scenario_.nodes.push_back({.name = fmt::format("n{}", i),
                                 .cpu = kNodeCpu,
                                 .zone = fmt::format("z{}", i % zones),
                                 .upgrade_time = seconds{between(120, 480)}});
      scenario_.to_drain.emplace_back(scenario_.nodes.back().name);
    }
    used_.resize(count);
  }

  void addApp(MilliCpu usual_cpu, int replicas, bool budgeted) {
    const bool stateful = between(0, 9) == 0;
    const seconds grace{between(0, 4) == 0 ? 60 : 30};
    // Most end long before their grace period does.
    AppSpec app{.name = fmt::format("a{}", scenario_.apps.size()),
                .kind = stateful ? AppKind::StatefulSet : AppKind::Deployment,
                .cpu = usual_cpu * between(25, 175) / 100,
                .apart = between(0, 9) == 0,
                .budget = budgeted && replicas > 1 ? std::optional{1} : std::nullopt,
                .min_ready_seconds = between(0, 9) == 0 ? 10 : 0,
                .times = AppSpec::Times{.start = seconds{between(5, 90)},
                                        .end = between(0, 9) == 0 ? grace : seconds{between(1, 10)},
                                        .grace = grace}};
    app.service = between(0, 1) == 1 ? app.name : "";
    const bool zonal = stateful && between(0, 1) == 1;
    for (int i = 0; i < (stateful ? std::min(replicas, 5) : replicas); ++i) {
      const NodeSpec& node = placeOne(app);
      app.nodes.push_back(node.name);
      if (zonal) {
        app.zones.push_back(node.zone);
      }
    }
    scenario_.apps.push_back(std::move(app));
  }

  // On the emptier of two nodes.
  const NodeSpec& placeOne(const AppSpec& app) {
    while (true) {
      const size_t index =
          std::ranges::min({randomBelow(random_, used_.size()), randomBelow(random_, used_.size())},
                           {}, [&](size_t i) { return used_[i]; });
      if (used_[index] + app.cpu <= kNodeCpu &&
          (!std::ranges::contains(app.nodes, scenario_.nodes[index].name) ||
           (!app.apart && between(0, 4) == 0))) {
        used_[index] += app.cpu;
        return scenario_.nodes[index];
      }
    }
  }

  void chooseRequest() {
    executor::DrainRequest& request = scenario_.request;
    request.run = "upgrade";
    request.style = planner::DrainStyle::Rolling;
    request.reboots = true;
    request.plan.start_first = request.plan.start_first_is_default = true;
    request.plan.max_unavailable = std::max<size_t>(2, used_.size() * between(5, 25) / 100);
    // The user knows to the minute how long a node takes.
    Duration sum{0};
    for (const NodeSpec& node : scenario_.nodes) {
      sum += *node.upgrade_time;
    }
    request.pace.node_time = std::chrono::round<minutes>(sum / std::ssize(used_));
    request.plan.pace = request.pace;
    scenario_.upgrade = Upgrade::RebootsAndWaits;
    scenario_.ranks_nodes = true;
    scenario_.faults.step_time = Duration{used_.size() / 2};
  }

  Random random_;
  Scenario scenario_;
  std::vector<MilliCpu> used_;
};

// From the eviction of one of its pods until the next may go.
Duration turnOf(const AppSpec& app) {
  return app.times->start * 9 / 10 +
         (app.kind == AppKind::StatefulSet ? app.times->end : Duration{0});
}

}  // namespace

Scenario lifelikeUpgrade(uint64_t seed, size_t nodes, bool budgets_everywhere) {
  return Architect{seed}.draw(nodes, budgets_everywhere);
}

Duration lowerBoundOf(const Scenario& scenario) {
  std::map<std::string, Duration> emptying;
  Duration slowest_workload{0};
  for (const AppSpec& app : scenario.apps) {
    if (app.kind == AppKind::DaemonSet) {
      continue;
    }
    for (const std::string& node : app.nodes) {
      emptying[node] = std::max(
          emptying[node], (std::ranges::count(app.nodes, node) - 1) * turnOf(app) + app.times->end);
    }
    slowest_workload = std::max(slowest_workload, (std::ssize(app.nodes) - 1) * turnOf(app));
  }
  std::vector<Duration> times;
  times.reserve(scenario.nodes.size());
  for (const NodeSpec& node : scenario.nodes) {
    times.push_back(emptying[node.name] + *node.upgrade_time + scenario.request.pace.settle);
  }
  std::ranges::sort(times);
  const auto limit = static_cast<int64_t>(*scenario.request.plan.max_unavailable);
  const auto sum_of = [&](int64_t count) {
    return std::accumulate(times.begin(), times.begin() + count, Duration{0});
  };
  // The nodes shared out evenly; the fullest place's nodes, if they are the quickest; and a
  // workload whose last pod leaves the quickest node.
  return std::max({sum_of(std::ssize(times)) / limit,
                   sum_of((std::ssize(times) + limit - 1) / limit),
                   slowest_workload + times.front()});
}

}  // namespace ebbway::sim
