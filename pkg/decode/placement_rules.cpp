#include "pkg/decode/fields.h"

namespace ebbway::decode {
namespace {

constexpr std::string_view kRequired = "requiredDuringSchedulingIgnoredDuringExecution";
constexpr std::string_view kPreferred = "preferredDuringSchedulingIgnoredDuringExecution";

void requireOwnValues(LabelSelector& selector, View label_keys, Operator op, const Pod& pod) {
  for (const Symbol& key : symbols(label_keys)) {
    if (const Symbol* value = pod.labels.find(key)) {
      selector.requirements.push_back({key, op, {*value}});
    }
  }
}

PodAffinityTerm podAffinityTerm(View source, const Pod& pod) {
  PodAffinityTerm term{labelSelector(source["labelSelector"]), symbols(source["namespaces"]),
                       labelSelector(source["namespaceSelector"]), source["topologyKey"].string()};
  if (term.namespaces.empty() && term.namespace_selector.is_null) {
    term.namespaces.push_back(pod.key.ns);
  }
  // The API server merges these when it creates the pod.
  if (pod.uid.empty()) {
    requireOwnValues(term.selector, source["matchLabelKeys"], Operator::In, pod);
    requireOwnValues(term.selector, source["mismatchLabelKeys"], Operator::NotIn, pod);
  }
  return term;
}

SpreadConstraint spreadConstraint(View source, const Pod& pod) {
  SpreadConstraint constraint{
      .selector = labelSelector(source["labelSelector"]),
      .topology_key = source["topologyKey"].string(),
      .max_skew = int32(source["maxSkew"], 1),
      .min_domains = int32(source["minDomains"], 1),
      .honor_node_affinity = source["nodeAffinityPolicy"].string("Honor") == "Honor",
      .honor_taints = source["nodeTaintsPolicy"].string() == "Honor"};
  requireOwnValues(constraint.selector, source["matchLabelKeys"], Operator::In, pod);
  return constraint;
}

}  // namespace

std::shared_ptr<const PlacementRules> placementRules(View spec, const Pod& pod) {
  const View affinity = spec["affinity"];
  const View spread = spec["topologySpreadConstraints"];
  if (affinity.fields().empty() && spread.elements().empty() &&
      spec["nodeSelector"].fields().empty()) {
    return PlacementRules::none();
  }

  auto rules = std::make_shared<PlacementRules>();
  rules->node_selector = labels(spec["nodeSelector"]);
  rules->node_affinity = nodeSelector(affinity["nodeAffinity"][kRequired]);
  rules->preferred_nodes = each(affinity["nodeAffinity"][kPreferred], [](View source) {
    return PreferredNodeTerm{nodeSelectorTerm(source["preference"]), int32(source["weight"])};
  });

  const auto term = [&](View source) {
    rules->crosses_namespaces = rules->crosses_namespaces || source["namespaceSelector"] ||
                                !source["namespaces"].elements().empty();
    return podAffinityTerm(source, pod);
  };
  rules->affinity = each(affinity["podAffinity"][kRequired], term);
  rules->anti_affinity = each(affinity["podAntiAffinity"][kRequired], term);
  for (const auto& [name, sign] : {std::pair{"podAffinity", 1}, {"podAntiAffinity", -1}}) {
    for (const View source : affinity[name][kPreferred].elements()) {
      rules->preferred_pods.push_back(term(source["podAffinityTerm"]));
      rules->preferred_pods.back().weight = sign * std::clamp(int32(source["weight"]), 0, 100);
    }
  }

  for (const View source : spread.elements()) {
    const bool soft = source["whenUnsatisfiable"].string() == "ScheduleAnyway";
    (soft ? rules->soft_spread : rules->hard_spread).push_back(spreadConstraint(source, pod));
  }
  return rules;
}

}  // namespace ebbway::decode
