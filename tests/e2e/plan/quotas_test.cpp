#include <gmock/gmock.h>

#include <set>

#include "pkg/base/random.h"
#include "tests/e2e/plan/answers.h"
#include "tests/fixtures/environment.h"
#include "tests/fixtures/manifest.h"
#include "tests/harness/builders.h"
#include "tests/harness/ebbway.h"
#include "tests/harness/wait.h"

namespace ebbway::harness {
namespace {

using absl::Substitute;

// A namespace with a pod to evict, and a twin in which that pod has gone. Texts are YAML.
class SeededNamespace {
 public:
  explicit SeededNamespace(uint64_t seed)
      : name(fmt::format("s{}", seed)), twin(name + "-twin"), random_(seed) {
    for (int i = 0, count = below(4); i < count; ++i) {
      others_.push_back(specOf(random_(), 1));
    }
    // Its template may have been resized since, and says the same things.
    const uint64_t shape = random_();
    old_ = specOf(shape, 2);
    template_ = specOf(shape, pick({2, 2, 2, 1, 3}));
    for (int i = 0, count = 1 + below(2); i < count; ++i) {
      quotas_.push_back(quota());
    }
    range_ = pick<std::string>({"", "", "", "default: {cpu: '1', memory: 1Gi}",
                                "defaultRequest: {cpu: 100m}, max: {cpu: 500m}",
                                "min: {memory: 150Mi}"});
  }

  Args workloads() const {
    Args objects{
        manifest(Kind::Pod, name + "/old", Substitute("spec: {nodeName: drained, $0}", old_),
                 "ownerReferences: [{apiVersion: apps/v1, kind: ReplicaSet, name: web, uid: u, "
                 "controller: true}]"),
        manifest(Kind::ReplicaSet, name + "/web",
                 Substitute("spec: {selector: {matchLabels: {a: b}}, template: {metadata: {labels: "
                            "{a: b}}, spec: {$0}}}",
                            template_))};
    for (size_t i = 0; i < others_.size(); ++i) {
      for (const std::string& space : {name, twin}) {
        objects.push_back(manifest(Kind::Pod, fmt::format("{}/other-{}", space, i),
                                   Substitute("spec: {nodeName: other, $0}", others_[i])));
      }
    }
    return objects;
  }

  Args policies() const {
    Args objects;
    for (const std::string& space : {name, twin}) {
      for (size_t i = 0; i < quotas_.size(); ++i) {
        objects.push_back(
            manifest(Kind::ResourceQuota, fmt::format("{}/q{}", space, i), quotas_[i]));
      }
      if (!range_.empty()) {
        objects.push_back(manifest(Kind::LimitRange, space + "/range",
                                   Substitute("spec: {limits: [{type: Container, $0}]}", range_)));
      }
    }
    return objects;
  }

  std::string replacement() const {
    return manifest(Kind::Pod, twin + "/new", Substitute("spec: {$0}", template_));
  }

  const std::string name;
  const std::string twin;

 private:
  int below(int bound) { return static_cast<int>(randomBelow(random_, bound)); }
  template <typename T>
  T pick(std::initializer_list<T> choices) {
    return choices.begin()[below(static_cast<int>(choices.size()))];
  }

  std::string container(std::string_view fields, int size, bool is_bare) {
    const std::string amounts = Substitute("cpu: $0m, memory: $1Mi", size * 100, size * 100);
    const std::string twice = Substitute("cpu: $0m, memory: $1Mi", size * 200, size * 200);
    return Substitute(
        "{$0, image: x, resources: {$1}}", fields,
        is_bare
            ? ""
            : pick({Substitute("requests: {$0}", amounts), Substitute("limits: {$0}", amounts),
                    Substitute("requests: {$0}, limits: {$1}", amounts, twice),
                    Substitute("requests: {$0}, limits: {$1, example.com/gpu: 1}", amounts, twice),
                    Substitute("limits: {$0, ephemeral-storage: $1Gi}", amounts, size)}));
  }

  std::string specOf(uint64_t shape, int size) {
    const Random before = std::exchange(random_, Random{shape});
    const bool is_bare = below(6) == 0;
    std::string containers = container("name: a", size, is_bare);
    if (below(3) == 0) {
      containers += ", " + container("name: b", 1, is_bare || below(5) == 0);
    }
    std::string spec = Substitute("containers: [$0], ", containers);
    if (below(3) == 0) {
      const std::string_view fields = pick({"name: i", "name: i, restartPolicy: Always"});
      spec += Substitute("initContainers: [$0], ", container(fields, size + 1, is_bare));
    }
    spec += pick({"", "", "priorityClassName: high, ", "priorityClassName: low, "});
    spec += pick({"", "", "",
                  "affinity: {podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: "
                  "[{weight: 1, podAffinityTerm: {topologyKey: k, namespaceSelector: {}}}]}}, "});
    // A ReplicaSet's template may have no deadline.
    spec +=
        size == 1 && others_.size() % 2 == 1 && old_.empty() ? "activeDeadlineSeconds: 9999" : "";
    random_ = before;
    return spec;
  }

  std::string quota() {
    const auto scope = pick<std::string>(
        {"", "", "", "scopes: [NotTerminating]", "scopes: [Terminating]", "scopes: [NotBestEffort]",
         "scopes: [BestEffort]", "scopes: [CrossNamespacePodAffinity]", "Exists", "DoesNotExist",
         "In, values: [high]", "NotIn, values: [high]"});
    std::map<std::string, std::string> hard;
    for (int i = 0, count = 1 + below(2); i < count; ++i) {
      const std::string key =
          scope.contains("[BestEffort")
              ? "pods"
              : pick({"pods", "count/pods", "cpu", "requests.cpu", "limits.cpu", "memory",
                      "requests.memory", "limits.memory", "requests.example.com/gpu",
                      scope.empty() ? "limits.ephemeral-storage" : "pods"});
      const int steps = below(12);
      if (key.ends_with("cpu") || key.ends_with("memory")) {
        hard[key] = fmt::format("{}{}", steps * 100, key.ends_with("cpu") ? "m" : "Mi");
      } else {
        hard[key] = fmt::format("{}{}", steps / 3, key.ends_with("age") ? "Gi" : "");
      }
    }
    std::string text = "spec: {hard: {";
    for (const auto& [key, amount] : hard) {
      text += Substitute("$0: '$1', ", key, amount);
    }
    return text + "}, " +
           (scope.empty() || scope.starts_with("scopes")
                ? scope
                : Substitute("scopeSelector: {matchExpressions: [{scopeName: PriorityClass, "
                             "operator: $0}]}",
                             scope)) +
           "}";
  }

  Random random_;
  Args others_;
  std::string old_;
  std::string template_;
  Args quotas_;
  std::string range_;
};

// Watches keep their order, so whoever has seen a last object has seen all before it.
void awaitQuotas(const ControlPlane& plane, const Args& policies) {
  plane.create(manifest(Kind::Pod, "last", "spec: {containers: [{name: a, image: x}]}"));
  plane.create(manifest(Kind::ResourceQuota, "last", "spec: {hard: {pods: '9'}}"));
  waitFor("the quota controller to see every pod", [&] {
    return plane.get("/api/v1/namespaces/default/resourcequotas/last")
               .root()["status"]["used"]["pods"]
               .string() == "1";
  });
  plane.createAll(policies);
  waitFor("every quota to be counted", [&] {
    bool all = true;
    plane.list("/api/v1/resourcequotas", [&](json::View quota) {
      all = all && quota["status"]["used"].fields().size() == quota["spec"]["hard"].fields().size();
    });
    return all;
  });
  plane.patch("/api/v1/namespaces/default/resourcequotas/last",
              R"({"spec":{"hard":{"pods":"1"}}})");
  waitFor("the API server to see every quota", [&] {
    return orThrow(plane.client().post(podPath() + "?dryRun=All", PodBuilder{"probe"})).status ==
           403;
  });
}

TEST(SeededQuotas, RefuseAReplacementExactlyWhenThePlanSaysSo) {
  const ControlPlane plane{{.controller_manager = true, .only_controllers = "resourcequota"}};
  const auto huge = [](std::string_view name) {
    return NodeBuilder{name}.cpu("9999").memory("9999Gi").resource("pods", "9999");
  };
  std::vector<SeededNamespace> spaces;
  Args first{huge("drained"), huge("other"), PriorityClassBuilder{"high", 2},
             PriorityClassBuilder{"low", 1}};
  Args workloads;
  Args policies;
  for (uint64_t seed = 0; seed < seedsToRun(100, 300); ++seed) {
    const SeededNamespace& space = spaces.emplace_back(seed);
    first.append_range(
        Args{manifest(Kind::Namespace, space.name), manifest(Kind::Namespace, space.twin)});
    workloads.append_range(space.workloads());
    policies.append_range(space.policies());
  }
  plane.createAll(first);
  for (const char* name : {"high", "low"}) {
    waitFor("the classes to count", [&] {
      return orThrow(plane.client().post(podPath() + "?dryRun=All",
                                         PodBuilder{"probe"}.priorityClass(name)))
          .ok();
    });
  }
  plane.createAll(workloads);
  awaitQuotas(plane, policies);

  const json::Document plan = orThrow(json::Document::parse(
      run({{ebbwayBinary(), "plan", "drained", "-o", "json", "--kubeconfig", plane.kubeconfig()}})
          .out));
  std::map<std::string, std::string> refused;
  for (const json::View blocker : plan.root()["nodes"].elements()[0]["blockers"].elements()) {
    if (blocker["reason"].string() == "ReplacementRefused") {
      refused.emplace(blocker["pod"].string(), blocker["message"].string());
    }
  }
  for (const SeededNamespace& space : spaces) {
    const kube::Reply reply =
        orThrow(plane.client().post(podPath({}, space.twin) + "?dryRun=All", space.replacement()));
    const auto planned = refused.find(space.name + "/old");
    EXPECT_EQ(planned == refused.end(), reply.ok())
        << space.name << ": " << (planned == refused.end() ? reply.body : planned->second);
  }
  fmt::print("{} of {} replacements are refused\n", refused.size(), spaces.size());
  EXPECT_GT(refused.size(), spaces.size() / 5);
  EXPECT_LT(refused.size(), spaces.size() * 4 / 5);
}

}  // namespace
}  // namespace ebbway::harness
