#include "tests/e2e/predicates/random_devices.h"

#include "tests/fixtures/devices.h"

namespace ebbway::agreement {
namespace {

class DevicePool {
 public:
  DevicePool(Scenario& scenario, const std::string& ns, int number, bool extended)
      : s_(scenario), ns_(ns), name_(Substitute("$0-$1", ns, number)), extended_(extended) {}

  void add() {
    for (int i = 0; i < 3; ++i) {
      addNode(Substitute("$0-$1", name_, i));
    }
    if (s_.chance(20)) {
      addSlice(name_, name_, "nic",
               Substitute("nodeSelector: {nodeSelectorTerms: [{matchExpressions: [{key: rack, "
                          "operator: In, values: [$0]}]}]}",
                          name_),
               {0, 1 + s_.below(3)}, "generation: 1, resourceSliceCount: 1");
    }
    for (int i = 0; i < kPodsInDevicePool; ++i) {
      addPod(Substitute("$0-pod$1", name_, i));
    }
  }

 private:
  std::string device(std::string_view driver, int index, const std::string& model) {
    Fields attributes;
    if (s_.chance(85)) {
      attributes.add(Substitute("example.com/root: {string: r$0}", s_.below(2)));
    }
    if (driver == "nic") {
      return Substitute("{name: d$0, attributes: $1}", index, attributes.map());
    }
    attributes.add(
        Substitute("model: {string: $0}, gpu.example.com/index: {int: $1}", model, index));
    attributes.add("ecc: {bool: " + s_.pick({"true", "true", "false"}) + "}");
    attributes.add("firmware: {version: " + s_.pick({"2.9.0", "2.10.0", "2.10.0-rc.11"}) + "}");
    if (s_.chance(75)) {
      attributes.add("tier: " +
                     s_.pick({"{int: 1}", "{int: 2}", "{string: gold}", "{string: '1'}"}));
    }
    return Substitute("{name: d$0, attributes: $1, capacity: {memory: {value: $2}}}", index,
                      attributes.map(), s_.pick({"24Gi", "40Gi", "80Gi"}));
  }

  void addSlice(const std::string& name, const std::string& pool, std::string_view driver,
                const std::string& reach, std::pair<int, int> indexes, std::string_view state) {
    Fields devices;
    std::string model;
    for (int index = indexes.first; index < indexes.second; ++index) {
      model = model.empty() || s_.chance(25) ? s_.pick({"H100", "L4", "A100-40"}) : model;
      devices.add(device(driver, index, model));
      if (s_.chance(25)) {
        hold(driver, pool, index);
      }
    }
    s_.create(Kind::ResourceSlice, name,
              Substitute("spec: {driver: $0.example.com, $1, pool: {name: $2, $3}, devices: $4}",
                         driver, reach, pool, state, devices.list()));
  }

  void hold(std::string_view driver, const std::string& pool, int index) {
    const std::string key = Substitute("$0/held$1", ns_, s_.serial());
    const std::string_view access = s_.chance(15) ? "adminAccess: true" : "";
    s_.create(Kind::ResourceClaim, key, "spec: {devices: {" + dra::oneRequest(access) + "}}");
    s_.setStatus(Kind::ResourceClaim, key,
                 Substitute("allocation: {devices: {results: [{request: gpu, driver: "
                            "$0.example.com, pool: $1, device: d$2, $3}]}}",
                            driver, pool, index, access));
  }

  void addNode(const std::string& name) {
    harness::NodeBuilder node{name};
    node.label("pool", name_).label("rack", s_.chance(70) ? name_ : "other");
    if (extended_ && s_.chance(30)) {
      node.resource("example.com/gpu", s_.pick({"0", "1", "4"}));
    }
    s_.create(s_.chance(6) ? node.cordoned() : node);
    const std::string reach = "nodeName: " + name;
    const int count = s_.below(7);
    const int shape = s_.below(100);
    if (shape < 12) {
      // Two slices of one pool, one of them missing, outdated, or repeating a device.
      const std::string_view state = "generation: 2, resourceSliceCount: 2";
      addSlice(name, name, "gpu", reach, {0, count}, state);
      if (shape > 1) {
        addSlice(name + "-b", name, "gpu", reach,
                 {count - (shape == 2 && count > 0 ? 1 : 0), count + 2},
                 shape > 9 ? "generation: 1, resourceSliceCount: 1" : state);
      }
    } else if (shape < 92) {
      addSlice(name, name, "gpu", reach, {0, count}, "generation: 1, resourceSliceCount: 1");
    }
    if (s_.chance(50)) {
      addSlice(name + "-nic", name, "nic", reach, {0, 1 + s_.below(2)},
               "generation: 1, resourceSliceCount: 1");
    }
  }

  std::string option(bool may_fail) {
    Fields fields;
    const bool is_gpu = s_.chance(85);
    fields.add(Substitute("deviceClassName: $0",
                          is_gpu ? s_.pick({"gpu", "gpu", "gpu", "large"}) : "nic"));
    if (is_gpu && s_.chance(70)) {
      fields.add(dra::selecting(randomSelector(s_, may_fail)));
    }
    if (s_.chance(12)) {
      fields.add("allocationMode: All");
    } else {
      fields.add("count: " + (s_.chance(1) ? "33" : s_.pick({"1", "1", "1", "1", "2", "2", "3"})));
    }
    return fields.str();
  }

  std::string claim(bool may_fail) {
    Fields requests;
    Fields named;
    for (int i = 0, count = s_.chance(70) ? 1 : 2; i < count; ++i) {
      const bool has_options = s_.chance(20);
      const std::string first = s_.chance(1) ? "deviceClassName: absent" : option(may_fail);
      if (has_options) {
        requests.add(Substitute("{name: r$0, firstAvailable: [{name: a, $1}, {name: b, $2}]}", i,
                                first, option(may_fail)));
      } else {
        requests.add(Substitute("{name: r$0, exactly: {$1, $2}}", i, first,
                                s_.chance(12) ? "adminAccess: true" : ""));
      }
      if (s_.chance(50)) {
        named.add(Substitute("r$0$1", i, has_options ? s_.pick({"", "/a", "/b"}) : ""));
      }
    }
    Fields constraints;
    if (s_.chance(25)) {
      constraints.add(
          Substitute("{requests: $0, matchAttribute: $1}", named.list(),
                     s_.pick({"example.com/root", "example.com/root", "gpu.example.com/model",
                              "gpu.example.com/tier", "gpu.example.com/firmware"})));
    }
    return Substitute("devices: {requests: $0, constraints: $1}", requests.list(),
                      constraints.list());
  }

  std::string container(std::string_view name) {
    if (!extended_ || s_.chance(60)) {
      return Substitute("{name: $0, image: none}", name);
    }
    return Substitute("{name: $0, image: none, resources: {limits: {example.com/gpu: $1}}}", name,
                      1 + s_.below(2));
  }

  // Claims from templates are made here. Where a pod has two, the controller of 1.34 may flap
  // between them for good (kubernetes/kubernetes#138407).
  void addPod(const std::string& name) {
    const std::string key = Substitute("$0/$1", ns_, name);
    const bool may_fail = s_.chance(25);
    Fields claims;
    Fields made;
    for (int i = extended_ && s_.chance(40) ? 2 : 0, count = s_.chance(80) ? 1 : 2; i < count;
         ++i) {
      const std::string source = Substitute("$0-$1", key, i);
      const bool is_template = s_.chance(50);
      const std::string spec = "spec: {" + claim(may_fail) + "}";
      if (is_template) {
        s_.create(Kind::ResourceClaimTemplate, source, "spec: {" + spec + "}");
        s_.createOwned(Kind::ResourceClaim, source + "-made", spec, key);
        made.add(Substitute("{name: c$1, resourceClaimName: $0-$1-made}", name, i));
      } else {
        s_.create(Kind::ResourceClaim, source, spec);
      }
      claims.add(Substitute("{name: c$1, resourceClaim$2Name: $0-$1}", name, i,
                            is_template ? "Template" : ""));
    }
    if (!made.empty()) {
      s_.setStatus(Kind::Pod, key, "resourceClaimStatuses: " + made.list());
    }
    const std::string first = s_.chance(25) ? container("first") : "";
    s_.create(Kind::Pod, key,
              Substitute("spec: {nodeSelector: {pool: $0}, resourceClaims: $1, initContainers: "
                         "[$2], containers: [$3]}",
                         name_, claims.list(), first, container("main")));
  }

  Scenario& s_;
  const std::string& ns_;
  std::string name_;
  bool extended_;
};

}  // namespace

void addDevicePools(Scenario& scenario, const std::string& ns, bool extended) {
  for (int number = 0; number < kDevicePools; ++number) {
    DevicePool{scenario, ns, number, extended}.add();
  }
}

}  // namespace ebbway::agreement
