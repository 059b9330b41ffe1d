#include <gmock/gmock.h>

#include <csignal>

#include "tests/e2e/plan/answers.h"
#include "tests/e2e/plan/stage.h"
#include "tests/fixtures/environment.h"
#include "tests/harness/ebbway.h"

namespace ebbway::harness {
namespace {

// Carries plans out one pod at a time, with kube-scheduler calling `ebbway serve`.
class ThroughEbbway {
 public:
  void run(uint64_t seed) {
    const SmallCluster small{seed, seed % 2 == 0, 15};
    stage_.build(blueprintOf(small));
    const std::array<Args, 3> questions{
        Args{small.to_drain.front().str()}, {"--rolling", "--max-unavailable=100%"}, {"--shrink"}};
    const json::Document plan =
        stage_.ask(concat({"plan", "--force", "--delete-emptydir-data"}, questions.at(seed % 3)));
    SCOPED_TRACE(json::Writer{}.value(plan.root()).str());
    renamed_.clear();
    for (const Args& wave : wavesOf(plan.root())) {
      drainWave(plan.root(), wave);
    }
  }

  size_t certain = 0;
  size_t others = 0;

 private:
  void drainWave(json::View plan, const Args& wave) {
    stage_.cordon(wave);
    for (const LivePod& pod : stage_.podsAtRest()) {
      if (std::ranges::contains(wave, pod.node) &&
          !cluster_.get(podPath(pod.name)).root()["metadata"]["ownerReferences"]) {
        cluster_.remove(podPath(pod.name));
      }
    }
    // Both start again, so that neither lags the cordons.
    ebbway_.restart();
    Scheduler* scheduler = &stage_.replaceScheduler(ebbway_.schedulerConfig());
    for (const auto& [step, move] : movesOf(plan, wave)) {
      const std::string planned = ObjectKey::parse(move["pod"].string()).name.str();
      const std::string_view to = move["to"].string();
      scheduler->process().signal(SIGSTOP);
      std::string& name = renamed_.try_emplace(planned, planned).first->second;
      name = replace(name);
      if (!move["certain"].boolean()) {
        bind(name, to);  // So that the later steps meet the cluster that the plan expects.
      }
      ++(move["certain"].boolean() ? certain : others);
      awaitMirror();
      // One that is woken may meet the new pod before the old one's end, and count both in a
      // spread.
      if (cluster_.get(podPath(name)).root()["spec"]["topologySpreadConstraints"]) {
        scheduler = &stage_.replaceScheduler(ebbway_.schedulerConfig());
      } else {
        scheduler->process().signal(SIGCONT);
      }
      const std::vector<LivePod> pods = stage_.podsAtRest();
      EXPECT_EQ(std::ranges::find(pods, name, &LivePod::name)->node, to)
          << planned << ", step " << step;
    }
    stage_.cordon(wave, false);
  }

  // Evicts the pod and, once it has gone, returns the name of its replacement.
  std::string replace(const std::string& pod) {
    EXPECT_EQ(stage_.evict(pod), 201) << pod;
    std::string replacement;
    waitFor("a replacement for " + pod, [&] {
      cluster_.list(podPath() + "?fieldSelector=spec.nodeName%3D", [&](json::View waiting) {
        replacement = waiting["metadata"]["name"].string();
      });
      return !replacement.empty() && !cluster_.exists(podPath(pod));
    });
    return replacement;
  }

  void bind(const std::string& pod, std::string_view node) const {
    orThrow(kube::successBody(cluster_.client().post(
        podPath(pod) + "/binding",
        ObjectBuilder{"v1", "Binding", pod}.uid("").set({"target", "name"}, json::quoted(node)))));
  }

  // Events about pods come in order, so a mirror that has the newest pod has all before it.
  void awaitMirror() {
    cluster_.create(PodBuilder{fmt::format("marker-{}", ++markers_)}
                        .inNamespace("kube-public")
                        .scheduler("nobody"));
    const auto pods = static_cast<double>(cluster_.count("/api/v1/pods"));
    waitFor("ebbway to see the eviction",
            [&] { return ebbway_.metric("ebbway_mirror_objects", {R"(kind="Pod")"}) == pods; });
  }

  Stage stage_;
  const ControlPlane& cluster_ = stage_.cluster();
  Ebbway ebbway_{cluster_};
  // What the plan's pods are called since they last moved.
  std::map<std::string, std::string> renamed_;
  int markers_ = 0;
};

TEST(SeededClusters, PodsLandWhereThePlanSaidThroughEbbway) {
  ThroughEbbway clusters;
  const uint64_t seeds = seedsToRun(6, 60);
  for (uint64_t seed = 0; seed < seeds; ++seed) {
    SCOPED_TRACE(fmt::format("seed {}", seed));
    clusters.run(seed);
  }
  fmt::println("{} clusters: {} moves with no tie, and {} others", seeds, clusters.certain,
               clusters.others);
  EXPECT_GT(clusters.certain, clusters.others);
}

}  // namespace
}  // namespace ebbway::harness
