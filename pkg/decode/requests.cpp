#include <absl/container/inlined_vector.h>

#include <algorithm>

#include "pkg/decode/fields.h"

namespace ebbway::decode {
namespace {

// Names are searched one by one, here and on every node.
constexpr size_t kMaxResourceNames = 4096;

// Exact amounts by resource name. The names point into the JSON.
class Amounts {
 public:
  Amounts() = default;
  explicit Amounts(View list) {
    for (const View field : list.fields()) {
      at(field.key()) = quantity(field);
    }
  }

  bool has(std::string_view name) const { return std::ranges::contains(all_, name, &Entry::first); }

  Quantity& at(std::string_view name) {
    auto* const found = std::ranges::find(all_, name, &Entry::first);
    if (found != all_.end()) {
      return found->second;
    }
    if (all_.size() == kMaxResourceNames) {
      throw InputError("more than the limit of {} resource names", kMaxResourceNames);
    }
    return all_.emplace_back(name, Quantity{}).second;
  }

  void add(const Amounts& other) {
    for (const auto& [name, amount] : other.all_) {
      Quantity& own = at(name);
      own = own + amount;
    }
  }

  void raiseTo(const Amounts& other) {
    for (const auto& [name, amount] : other.all_) {
      Quantity& own = at(name);
      own = std::max(own, amount);
    }
  }

  // A limit with no request is the request too.
  void defaultFrom(View limits) {
    for (const View limit : limits.fields()) {
      if (!has(limit.key())) {
        at(limit.key()) = quantity(limit);
      }
    }
  }

  Resources rounded() const {
    Resources resources;
    for (const auto& [name, amount] : all_) {
      if (name == "cpu") {
        resources.cpu = amount.millis();
      } else if (name == "memory") {
        resources.memory = amount.units();
      } else if (name != "pods" && amount != Quantity{}) {
        resources.others.push_back({name, amount.units()});
      }
    }
    std::ranges::sort(resources.others, {}, &Resources::Named::name);
    return resources;
  }

 private:
  using Entry = std::pair<std::string_view, Quantity>;
  absl::InlinedVector<Entry, 4> all_;
};

Amounts containerRequests(View container, View statuses, bool resize_infeasible) {
  Amounts requests{container["resources"]["requests"]};
  requests.defaultFrom(container["resources"]["limits"]);
  for (const View status : statuses.elements()) {
    if (status["resources"] && status["name"].string() == container["name"].string()) {
      if (resize_infeasible) {
        requests = {};
      }
      requests.raiseTo(Amounts{status["resources"]["requests"]});
      requests.raiseTo(Amounts{status["allocatedResources"]});
    }
  }
  return requests;
}

}  // namespace

bool isSidecar(View init_container) { return init_container["restartPolicy"].string() == "Always"; }

Resources resourceList(View list) { return Amounts{list}.rounded(); }

Resources podRequests(View spec, View status) {
  const bool infeasible = condition(status, "PodResizePending")["reason"].string() == "Infeasible";
  Amounts total;
  Amounts start_up_peak;
  for (const View container : spec["initContainers"].elements()) {
    if (isSidecar(container)) {
      total.add(containerRequests(container, status["initContainerStatuses"], infeasible));
    } else {
      Amounts with_sidecars = containerRequests(container, {}, false);
      with_sidecars.add(total);
      start_up_peak.raiseTo(with_sidecars);
    }
  }
  for (const View container : spec["containers"].elements()) {
    total.add(containerRequests(container, status["containerStatuses"], infeasible));
  }
  total.raiseTo(start_up_peak);

  total.defaultFrom(spec["resources"]["limits"]);
  for (const View request : spec["resources"]["requests"].fields()) {
    const std::string_view name = request.key();
    if (name == "cpu" || name == "memory" || name.starts_with("hugepages-")) {
      total.at(name) = quantity(request);
    }
  }
  total.add(Amounts{spec["overhead"]});
  return total.rounded();
}

}  // namespace ebbway::decode
