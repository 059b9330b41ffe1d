#include "pkg/api/pod.h"

#include <algorithm>

#include "pkg/api/well_known.h"

namespace ebbway {

bool Toleration::tolerates(const Taint& taint) const {
  if ((effect != TaintEffect::Any && effect != taint.effect) ||
      (!key.empty() && key != taint.key)) {
    return false;
  }
  if (op == Operator::Gt || op == Operator::Lt) {
    return Requirement{key, op, {value}}.accepts(&taint.value);
  }
  return op == Operator::Exists || value == taint.value;
}

const std::shared_ptr<const PlacementRules>& PlacementRules::none() {
  static const auto rules = std::make_shared<const PlacementRules>();
  return rules;
}

bool PlacementRules::allowsNode(const Node& node) const {
  for (const Label& wanted : node_selector.all()) {
    const Symbol* value = node.labels.find(wanted.key);
    if (!value || *value != wanted.value) {
      return false;
    }
  }
  return !node_affinity || node_affinity->matches(node.labels, &node.name());
}

const std::shared_ptr<const PodSpec>& PodSpec::empty() {
  static const auto spec = std::make_shared<const PodSpec>();
  return spec;
}

bool PodSpec::tolerates(const Taint& taint) const {
  return std::ranges::any_of(
      tolerations, [&](const Toleration& toleration) { return toleration.tolerates(taint); });
}

const Taint* PodSpec::firstUntolerated(const Node& node) const {
  for (const Taint& taint : node.taints) {
    if (taint.effect != TaintEffect::PreferNoSchedule && !tolerates(taint)) {
      return &taint;
    }
  }
  return nullptr;
}

bool Pod::isMirror() const { return annotations.has(keys::kMirrorPod); }

ObjectKey Pod::claimKey(const Volume& volume) const {
  if (volume.type == Volume::Type::Ephemeral) {
    return {key.ns, key.name.str() + '-' + volume.name.str()};
  }
  return {key.ns, volume.id};
}

PodPtr boundTo(Pod pod, const Symbol& node_name) {
  pod.node_name = node_name;
  pod.nominated_node = {};
  return std::make_shared<const Pod>(std::move(pod));
}

Pod replacementFor(const Pod& pod) {
  Pod replacement = pod;
  replacement.uid = replacement.node_name = replacement.nominated_node = {};
  replacement.phase = PodPhase::Pending;
  replacement.ready = replacement.assumed = replacement.pinned = false;
  replacement.pin_exceptions = 0;
  replacement.created_at = replacement.scheduled_at = replacement.started_at =
      replacement.ready_since = replacement.deleted_at = {};
  return replacement;
}

}  // namespace ebbway
