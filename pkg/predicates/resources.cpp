// Predicates about what the node's pods have already taken.
#include <algorithm>

#include "pkg/predicates/checks.h"

namespace ebbway::predicates {
namespace {

bool isIgnored(const Symbol& resource, const PredicateSet& predicates) {
  const size_t slash = resource.view().find('/');
  return slash != std::string_view::npos &&
         std::ranges::any_of(predicates.ignored_resources, [&](const Symbol& ignored) {
           return ignored == resource || ignored.view() == resource.view().substr(0, slash);
         });
}

}  // namespace

NodeCheck nodePorts(FitContext& context) {
  if (context.pod.spec->host_ports.empty()) {
    return {};
  }
  return [&wanted = context.pod.spec->host_ports](const NodeInfo& info, Fit& fit) {
    for (const PodPtr& other : info.pods()) {
      const auto& taken = other->spec->host_ports;
      if (std::ranges::find_first_of(taken, wanted, &HostPort::conflictsWith) != taken.end()) {
        fit.add(ReasonCode::HostPorts);
        return;
      }
    }
  };
}

NodeCheck nodeResourcesFit(FitContext& context) {
  return [&requests = context.pod.spec->requests, &predicates = context.predicates](
             const NodeInfo& info, Fit& fit) {
    const auto require = [&](int64_t wanted, int64_t allocatable, int64_t used, ReasonCode code,
                             const Symbol& name) {
      if (wanted > 0 && wanted > allocatable - used) {
        fit.add(code, name);
        if (wanted > allocatable) {
          fit.status = FitStatus::Unresolvable;
        }
      }
    };
    const Resources& allocatable = info.node().allocatable;
    const Resources& used = info.requested();
    if (std::ssize(info.pods()) >= info.node().max_pods) {
      fit.add(ReasonCode::TooManyPods);
    }
    require(requests.cpu, allocatable.cpu, used.cpu, ReasonCode::InsufficientCpu, {});
    require(requests.memory, allocatable.memory, used.memory, ReasonCode::InsufficientMemory, {});
    for (const auto& [name, wanted] : requests.others) {
      if (predicates.ignored_resources.empty() || !isIgnored(name, predicates)) {
        require(wanted, allocatable.other(name), used.other(name), ReasonCode::InsufficientResource,
                name);
      }
    }
  };
}

}  // namespace ebbway::predicates
