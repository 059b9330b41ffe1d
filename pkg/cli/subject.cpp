#include "pkg/cli/subject.h"

#include <absl/strings/ascii.h>

#include <algorithm>
#include <set>

#include "pkg/advisor/budget_count.h"
#include "pkg/cli/output.h"
#include "pkg/decode/decode.h"
#include "pkg/planner/advice.h"

namespace ebbway::cli {
namespace {

// Each with kubectl's short name.
constexpr auto kSubjectKinds =
    std::to_array<std::pair<std::string_view, std::string_view>>({{"Pod", "po"},
                                                                  {"Deployment", "deploy"},
                                                                  {"StatefulSet", "sts"},
                                                                  {"DaemonSet", "ds"},
                                                                  {"ReplicaSet", "rs"},
                                                                  {"ReplicationController", "rc"},
                                                                  {"Job", "job"},
                                                                  {"CronJob", "cj"},
                                                                  {"Rollout", "ro"}});

// Empty if the word names none.
std::string_view kindNamed(std::string_view word) {
  const std::string typed = absl::AsciiStrToLower(word.substr(0, word.find('.')));
  for (const auto& [kind, short_name] : kSubjectKinds) {
    if (const std::string lower = absl::AsciiStrToLower(kind);
        typed == lower || typed == lower + 's' || typed == short_name) {
      return kind;
    }
  }
  return {};
}

// What the API server does with a pod as it is created.
void admit(Pod& pod, const Cluster& cluster) {
  const PriorityClass* chosen = nullptr;
  const Symbol& wanted = pod.spec->priority_class;
  cluster.snapshot.forEach<PriorityClass>([&](const PriorityClass& candidate) {
    if (wanted.empty() ? candidate.global_default : candidate.key.name == wanted) {
      chosen = &candidate;
    }
  });
  if (chosen) {
    pod.priority = chosen->value;
  } else if (!wanted.empty() && pod.priority == 0) {
    warn(fmt::format("PriorityClass {} was not found, so the priority is taken as 0", wanted));
  }
}

Pod onlySubject(const Cluster& cluster) {
  std::vector<std::shared_ptr<Pod>> subjects =
      cluster.subjects.empty() ? cluster.workloads : cluster.subjects;
  if (std::ranges::any_of(subjects, [](const auto& pod) { return pod->uid.empty(); })) {
    std::erase_if(subjects, [](const auto& pod) { return !pod->uid.empty(); });
  }
  if (subjects.empty()) {
    throw InputError("name a pod, or give a manifest of a pod or workload with -f");
  }
  if (subjects.size() > 1) {
    throw InputError("the files hold {} pods and workloads; name one, such as {}", subjects.size(),
                     subjects.front()->key);
  }
  return *subjects.front();
}

class SubjectFinder {
 public:
  explicit SubjectFinder(const std::string& name)
      : name_(name), last_part_(name.substr(name.rfind('/') + 1)) {}

  // What the snapshot does not keep.
  void see(std::string_view kind, json::View object, const Cluster& so_far, bool from_file) {
    // An object that cannot be read in this depth still counts in the snapshot.
    std::ignore = catchInputError([&] {
      const std::string_view name = object["metadata"]["name"].string();
      if (kind == "Pod" && name.starts_with(last_part_) && (from_file || !name_.empty())) {
        troubles_[decodeKey(Kind::Pod, object, so_far.default_namespace)] = troubleOf(object);
      }
      if (name == last_part_ ? kind != "Pod" || from_file
                             : from_file && !object["metadata"]["uid"]) {
        addDeclaration(declarations_, kind, object, {}, so_far.default_namespace);
      }
    });
  }

  Subject find(Cluster cluster, bool all_namespaces) {
    declarations_ = advisor::resolved(std::move(declarations_));
    Pod pod = name_.empty() ? onlySubject(cluster) : named(cluster, all_namespaces);
    if (pod.uid.empty()) {
      admit(pod, cluster);
      for (const DeclaredWorkload& workload : std::views::values(declarations_.workloads)) {
        if (workload.pod->key == pod.key) {
          advisor::supposeApplied(workload, declarations_, cluster.snapshot);
        }
      }
    }
    std::string trouble = pod.uid.empty() ? "" : troubles_[pod.key];
    return {std::move(cluster), std::move(pod), std::move(trouble)};
  }

 private:
  static const Pod* among(const std::vector<std::shared_ptr<Pod>>& pods, const ObjectKey& key) {
    const auto found = std::ranges::find(pods, key, &Pod::key);
    return found == pods.end() ? nullptr : found->get();
  }

  static const Pod* templateIn(const Cluster& cluster, const ObjectKey& key) {
    const Pod* pod = among(cluster.subjects, key);
    return pod ? pod : among(cluster.workloads, key);
  }

  // The one that most needs explaining.
  static const Pod* podOf(const Declared& workload, const Snapshot& snapshot) {
    const auto rank = [](const Pod& pod) {
      return std::tuple{pod.terminating() || pod.finished(), !pod.node_name.empty(), pod.ready,
                        pod.key};
    };
    const Pod* best = nullptr;
    snapshot.forEach<Pod>([&](const Pod& pod) {
      if (pod.key.ns == workload.key.ns && pod.controller && (!best || rank(pod) < rank(*best)) &&
          ((pod.controller->kind_name == workload.kind &&
            pod.controller->name == workload.key.name) ||
           workloadOf(pod, snapshot) == workload.name())) {
        best = &pod;
      }
    });
    return best;
  }

  const Pod* inNamespace(const Cluster& cluster, const Symbol& ns) {
    const ObjectKey key = ObjectKey::parse(name_, ns.view());
    const Pod* pod = cluster.snapshot.find<Pod>(key);
    pod = pod ? pod : templateIn(cluster, key);
    const Declared workload{kindNamed(key.ns.view()), {ns, key.name}};
    if (pod || workload.kind.empty() || !name_.contains('/')) {
      return pod;
    }
    if (workload.kind == "Pod") {
      return cluster.snapshot.find<Pod>(workload.key);
    }
    pod = templateIn(cluster, workload.key);
    pod = pod ? pod : podOf(workload, cluster.snapshot);
    const auto declared = declarations_.workloads.find(workload.name());
    return pod || declared == declarations_.workloads.end() ? pod : declared->second.pod.get();
  }

  Pod named(const Cluster& cluster, bool all_namespaces) {
    if (const Pod* pod =
            all_namespaces ? nullptr : inNamespace(cluster, cluster.default_namespace)) {
      return *pod;
    }
    std::set<Symbol> namespaces{cluster.default_namespace};
    cluster.snapshot.forEach<Pod>([&](const Pod& pod) {
      if (pod.key.name.view().starts_with(last_part_)) {
        namespaces.insert(pod.key.ns);
      }
    });
    std::ranges::for_each(declarations_.workloads,
                          [&](const auto& entry) { namespaces.insert(entry.second.key.ns); });
    std::map<ObjectKey, const Pod*> found;
    std::string hint;
    for (const Symbol& ns : namespaces) {
      if (const Pod* pod = inNamespace(cluster, ns)) {
        found[pod->key] = pod;
      }
      if (const ObjectKey key{ns, last_part_}; cluster.snapshot.find<Pod>(key)) {
        hint = fmt::format("; did you mean {}?", key);
      }
    }
    if (all_namespaces && found.size() == 1) {
      return *found.begin()->second;
    }
    if (all_namespaces && !found.empty()) {
      throw InputError("{} is in {} namespaces; choose one, as with -n {}", name_, found.size(),
                       found.begin()->first.ns);
    }
    const ObjectKey key = ObjectKey::parse(name_, cluster.default_namespace);
    const std::string_view kind = name_.contains('/') ? kindNamed(key.ns.view()) : "";
    if (kind.empty() || kind == "Pod") {
      throw InputError("pod {} not found{}", key, hint);
    }
    throw InputError(
        "{} {}/{} not found{}", kind, cluster.default_namespace, key.name,
        found.empty() ? "" : fmt::format("; did you mean -n {}?", found.begin()->first.ns));
  }

  const std::string& name_;
  std::string last_part_;
  Declarations declarations_;
  std::map<ObjectKey, std::string> troubles_;
};

}  // namespace

Subject loadSubject(const ClusterSource& source, const std::string& name) {
  SubjectFinder finder{name};
  return finder.find(orThrow(source.load({true, std::bind_front(&SubjectFinder::see, &finder)})),
                     source.allNamespaces());
}

}  // namespace ebbway::cli
