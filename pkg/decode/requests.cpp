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

  Amounts& operator+=(const Amounts& other) {
    for (const auto& [name, amount] : other.all_) {
      Quantity& own = at(name);
      own = own + amount;
    }
    return *this;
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

  StatedAmounts stated() const {
    StatedAmounts stated;
    for (const auto& [name, amount] : all_) {
      if (name == "cpu") {
        stated.all.push_back({kCpuName, amount.millis()});
      } else {
        stated.all.push_back({name == "memory" ? kMemoryName : Symbol{name}, amount.units()});
      }
    }
    return stated;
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

View statusOf(View container, View statuses) {
  for (const View status : statuses.elements()) {
    if (status["resources"] && status["name"].string() == container["name"].string()) {
      return status;
    }
  }
  return {};
}

bool reportsResources(View status) {
  for (const std::string_view list : {"containerStatuses", "initContainerStatuses"}) {
    for (const View container : status[list].elements()) {
      if (container["resources"]) {
        return true;
      }
    }
  }
  return false;
}

Amounts askedBy(View container) {
  Amounts requests{container["resources"]["requests"]};
  requests.defaultFrom(container["resources"]["limits"]);
  return requests;
}

// The status is a container's or a pod's.
Amounts withStatus(Amounts asked, View status, bool resize_infeasible) {
  if (status["resources"]) {
    if (resize_infeasible) {
      asked = {};
    }
    asked.raiseTo(Amounts{status["resources"]["requests"]});
    asked.raiseTo(Amounts{status["allocatedResources"]});
  }
  return asked;
}

void forEachContainer(View spec, const std::invocable<View, Container::Role> auto& visit) {
  using enum Container::Role;
  for (const View container : spec["initContainers"].elements()) {
    visit(container, isSidecar(container) ? Sidecar : Init);
  }
  for (const View container : spec["containers"].elements()) {
    visit(container, Main);
  }
}

Amounts containersPeak(View spec, View status, bool infeasible) {
  PeakOfContainers<Amounts> peak;
  forEachContainer(spec, [&](View container, Container::Role role) {
    const View statuses =
        status[role == Container::Role::Main ? "containerStatuses" : "initContainerStatuses"];
    peak.add(role,
             withStatus(askedBy(container),
                        role == Container::Role::Init ? View{} : statusOf(container, statuses),
                        infeasible));
  });
  return std::move(peak).total();
}

// `pod_level` holds what counts for the resources that the pod asks for as a whole.
Resources podTotal(Amounts total, View spec, Amounts pod_level) {
  total.defaultFrom(spec["resources"]["limits"]);
  for (const View request : spec["resources"]["requests"].fields()) {
    const std::string_view name = request.key();
    if (name == "cpu" || name == "memory" || name.starts_with("hugepages-")) {
      total.at(name) = pod_level.at(name);
    }
  }
  total += Amounts{spec["overhead"]};
  return total.rounded();
}

}  // namespace

bool isSidecar(View init_container) { return init_container["restartPolicy"].string() == "Always"; }

Resources resourceList(View list) { return Amounts{list}.rounded(); }

StatedAmounts statedAmounts(View list) { return Amounts{list}.stated(); }

void fillContainers(PodSpec& decoded, View spec) {
  PeakOfContainers<Amounts> peak;
  decoded.containers.reserve(spec["initContainers"].elements().size() +
                             spec["containers"].elements().size());
  forEachContainer(spec, [&](View container, Container::Role role) {
    Amounts asked = askedBy(container);
    decoded.containers.push_back({container["name"].string(), container["image"].string(), role,
                                  asked.stated(), statedAmounts(container["resources"]["limits"])});
    peak.add(role, std::move(asked));
  });
  const View whole = spec["resources"];
  if (!whole["requests"].fields().empty() || !whole["limits"].fields().empty()) {
    decoded.containers.push_back({.role = Container::Role::WholePod,
                                  .requests = statedAmounts(whole["requests"]),
                                  .limits = statedAmounts(whole["limits"])});
  }
  if (const View overhead = spec["overhead"]) {
    decoded.containers.push_back(
        {.role = Container::Role::Overhead, .requests = statedAmounts(overhead)});
  }
  decoded.requests = podTotal(std::move(peak).total(), spec, Amounts{whole["requests"]});
}

void fillResize(PodSpec& decoded, View spec, View status) {
  if (!status["resources"] && !reportsResources(status)) {
    return;
  }
  const bool infeasible = condition(status, "PodResizePending")["reason"].string() == "Infeasible";
  const Amounts pod_level = withStatus(Amounts{spec["resources"]["requests"]}, status, infeasible);
  Resources held = podTotal(containersPeak(spec, status, infeasible), spec, pod_level);
  // 1.36 takes the largest figure of each container, and 1.37 the largest of the pod's totals.
  // Both fill the pod's own status, so it cannot tell them apart.
  if (status["resources"]) {
    const Resources by_totals =
        podTotal(withStatus(containersPeak(spec, {}, false), status, infeasible), spec, pod_level);
    decoded.disputed_cpu = std::abs(held.cpu - by_totals.cpu);
    decoded.disputed_memory = std::abs(held.memory - by_totals.memory);
    held.cpu = std::max(held.cpu, by_totals.cpu);
    held.memory = std::max(held.memory, by_totals.memory);
  }
  if (held != decoded.requests || decoded.disputed_cpu > 0 || decoded.disputed_memory > 0) {
    decoded.resizing = std::make_shared<const Resources>(std::move(held));
  }
}

}  // namespace ebbway::decode
