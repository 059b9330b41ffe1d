#pragma once

#include <fmt/format.h>

#include <initializer_list>
#include <map>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "pkg/json/writer.h"

// Kubernetes objects as JSON text that a real API server accepts. This header needs only
// ebbway::json. A builder converts to std::string:
//
//   cluster.create(PodBuilder{"web"}.cpu("500m").spec("hostNetwork", "true"));
//
// Parameters named `json` take raw JSON. An object's UID is "uid-NAME" until a server replaces it.
namespace ebbway::harness {

// A JSON value under construction: raw text, an array or an object.
struct JsonTree {
  std::string raw;
  std::vector<JsonTree> elements;
  std::map<std::string, JsonTree> fields;

  JsonTree& operator[](std::string_view key) { return fields[std::string{key}]; }
  JsonTree& append() { return elements.emplace_back(); }
  void setRaw(std::string_view json) { *this = {.raw = std::string{json}}; }
  void set(std::string_view text) { setRaw(json::quoted(text)); }
  void set(int64_t number) { setRaw(std::to_string(number)); }

  std::string str() const {
    std::string text;
    for (const JsonTree& element : elements) {
      text += (text.empty() ? "" : ",") + element.str();
    }
    for (const auto& [key, field] : fields) {
      text += fmt::format("{}{}:{}", text.empty() ? "" : ",", json::quoted(key), field.str());
    }
    if (!raw.empty() && !text.empty()) {
      throw std::logic_error("a builder cannot add to a part that was given as raw JSON");
    }
    if (!raw.empty()) {
      return raw;
    }
    return elements.empty() ? "{" + text + "}" : "[" + text + "]";
  }
};

template <typename Self>
class Builder {
 public:
  using Text = std::string_view;

  std::string str() const { return tree_.str(); }
  operator std::string() const { return str(); }
  const JsonTree& tree() const { return tree_; }

  Self& inNamespace(Text name) { return text({"metadata", "namespace"}, name); }
  Self& uid(Text uid) { return text({"metadata", "uid"}, uid); }
  Self& label(Text key, Text value) { return text({"metadata", "labels", key}, value); }
  Self& annotation(Text key, Text value) { return text({"metadata", "annotations", key}, value); }

  // Makes that object the controller.
  Self& ownedBy(Text kind, Text name, Text uid = {}, Text api_version = {}) {
    JsonTree& owner = at({"metadata", "ownerReferences"}).append();
    const Text usual_version = kind == "Job" ? "batch/v1" : "apps/v1";
    owner["apiVersion"].set(api_version.empty() ? usual_version : api_version);
    owner["kind"].set(kind);
    owner["name"].set(name);
    owner["uid"].set(uid.empty() ? fmt::format("uid-{}", name) : std::string{uid});
    owner["controller"].setRaw("true");
    return self();
  }

  // The escape hatches.
  Self& spec(Text key, Text json) { return set({"spec", key}, json); }
  Self& status(Text key, Text json) { return set({"status", key}, json); }
  Self& set(std::initializer_list<Text> path, Text json) {
    at(path).setRaw(json);
    return self();
  }
  Self& add(std::initializer_list<Text> array_path, Text json) {
    at(array_path).append().setRaw(json);
    return self();
  }

 private:
  friend Self;

  Builder(Text api_version, Text kind, Text name) {
    tree_["apiVersion"].set(api_version);
    tree_["kind"].set(kind);
    tree_["metadata"]["name"].set(name);
    tree_["metadata"]["uid"].set(fmt::format("uid-{}", name));
  }

  Self& self() { return static_cast<Self&>(*this); }

  JsonTree& at(std::initializer_list<Text> path) {
    JsonTree* part = &tree_;
    for (const Text key : path) {
      part = &(*part)[key];
    }
    return *part;
  }

  Self& text(std::initializer_list<Text> path, Text value) {
    return set(path, json::quoted(value));
  }

  JsonTree tree_;
};

// Any other kind. Call inNamespace() if it has one.
class ObjectBuilder : public Builder<ObjectBuilder> {
 public:
  ObjectBuilder(Text api_version, Text kind, Text name) : Builder(api_version, kind, name) {}
};

// Ready, with its hostname label, 16 CPUs, 64Gi of memory and room for 110 pods.
class NodeBuilder : public Builder<NodeBuilder> {
 public:
  explicit NodeBuilder(Text name) : Builder("v1", "Node", name) {
    label("kubernetes.io/hostname", name).cpu("16").memory("64Gi").resource("pods", "110");
    status("conditions", R"([{"type":"Ready","status":"True"}])");
  }

  NodeBuilder& resource(Text name, Text quantity) {
    text({"status", "capacity", name}, quantity);
    return text({"status", "allocatable", name}, quantity);
  }
  NodeBuilder& cpu(Text quantity) { return resource("cpu", quantity); }
  NodeBuilder& memory(Text quantity) { return resource("memory", quantity); }
  NodeBuilder& zone(Text name) { return label("topology.kubernetes.io/zone", name); }
  NodeBuilder& cordoned() { return spec("unschedulable", "true"); }

  NodeBuilder& taint(Text key, Text value = {}, Text effect = "NoSchedule") {
    JsonTree& added = at({"spec", "taints"}).append();
    added["key"].set(key);
    added["value"].set(value);
    added["effect"].set(effect);
    return *this;
  }
};

// In the default namespace, with one container that requests nothing.
class PodBuilder : public Builder<PodBuilder> {
 public:
  explicit PodBuilder(Text name = "template") : Builder("v1", "Pod", name) {
    inNamespace("default");
    at({"spec", "containers"}).append()["name"].set("main");
    container("image", R"("pause")");
  }

  PodBuilder& container(Text key, Text json) {
    first()[key].setRaw(json);
    return *this;
  }

  // An extended resource also gets the limit that the API server insists on.
  PodBuilder& request(Text name, Text quantity) {
    first()["resources"]["requests"][name].set(quantity);
    if (name.contains('/') || name.starts_with("hugepages-")) {
      first()["resources"]["limits"][name].set(quantity);
    }
    return *this;
  }
  PodBuilder& cpu(Text quantity) { return request("cpu", quantity); }
  PodBuilder& memory(Text quantity) { return request("memory", quantity); }

  PodBuilder& onNode(Text name) { return text({"spec", "nodeName"}, name); }
  PodBuilder& scheduler(Text name) { return text({"spec", "schedulerName"}, name); }
  PodBuilder& priorityClass(Text name) { return text({"spec", "priorityClassName"}, name); }
  // For unit tests: an API server takes the number from the class.
  PodBuilder& priority(int64_t value) { return spec("priority", std::to_string(value)); }
  PodBuilder& nodeSelector(Text key, Text value) {
    return text({"spec", "nodeSelector", key}, value);
  }
  PodBuilder& tolerate(Text key) {
    return add({"spec", "tolerations"},
               fmt::format(R"({{"key":{},"operator":"Exists"}})", json::quoted(key)));
  }
  PodBuilder& volume(Text json) { return add({"spec", "volumes"}, json); }
  PodBuilder& safeToEvict(bool safe) {
    return annotation("cluster-autoscaler.kubernetes.io/safe-to-evict", safe ? "true" : "false");
  }

  // For unit tests: an API server ignores a new pod's status.
  PodBuilder& phase(Text name) { return text({"status", "phase"}, name); }
  PodBuilder& running(bool ready = true) {
    return phase("Running").status(
        "conditions",
        fmt::format(R"([{{"type":"Ready","status":"{}"}}])", ready ? "True" : "False"));
  }

 private:
  JsonTree& first() { return at({"spec", "containers"}).elements.at(0); }
};

// A Deployment, ReplicaSet, StatefulSet, DaemonSet or Job, whose pods are labelled app=NAME.
// A Job runs all its pods at once, and a StatefulSet starts them all at once.
class WorkloadBuilder : public Builder<WorkloadBuilder> {
 public:
  WorkloadBuilder(Text kind, Text name, int64_t replicas, PodBuilder pod = PodBuilder{})
      : Builder(kind == "Job" ? "batch/v1" : "apps/v1", kind, name) {
    inNamespace("default");
    JsonTree& pod_template = at({"spec", "template"});
    pod_template.fields = {{"metadata", pod.label("app", name).tree().fields.at("metadata")},
                           {"spec", pod.tree().fields.at("spec")}};
    for (const char* key : {"name", "namespace", "uid"}) {
      pod_template["metadata"].fields.erase(key);
    }
    const std::string count = std::to_string(replicas);
    if (kind == "Job") {
      pod_template["spec"]["restartPolicy"].set("Never");
      spec("parallelism", count).spec("completions", count);
      return;
    }
    text({"spec", "selector", "matchLabels", "app"}, name);
    if (kind != "DaemonSet") {
      spec("replicas", count);
    }
    if (kind == "StatefulSet") {
      text({"spec", "serviceName"}, name).spec("podManagementPolicy", R"("Parallel")");
    }
  }
};

// A PodDisruptionBudget in the default namespace. It selects nothing until told to.
class BudgetBuilder : public Builder<BudgetBuilder> {
 public:
  explicit BudgetBuilder(Text name) : Builder("policy/v1", "PodDisruptionBudget", name) {
    inNamespace("default");
  }

  BudgetBuilder& selects(Text key, Text value) {
    return text({"spec", "selector", "matchLabels", key}, value);
  }
  BudgetBuilder& minAvailable(int pods) { return spec("minAvailable", std::to_string(pods)); }
  BudgetBuilder& minAvailable(Text percent) { return text({"spec", "minAvailable"}, percent); }
  BudgetBuilder& maxUnavailable(int pods) { return spec("maxUnavailable", std::to_string(pods)); }
  BudgetBuilder& maxUnavailable(Text percent) { return text({"spec", "maxUnavailable"}, percent); }
  // For unit tests: in a cluster, the disruption controller writes the status.
  BudgetBuilder& allows(int disruptions) {
    return status("disruptionsAllowed", std::to_string(disruptions));
  }
};

class PriorityClassBuilder : public Builder<PriorityClassBuilder> {
 public:
  PriorityClassBuilder(Text name, int64_t value)
      : Builder("scheduling.k8s.io/v1", "PriorityClass", name) {
    at({"value"}).set(value);
  }

  PriorityClassBuilder& neverPreempts() { return text({"preemptionPolicy"}, "Never"); }
};

}  // namespace ebbway::harness
