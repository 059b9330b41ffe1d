// Predicates that compare the pod with the node's own fields.
#include "pkg/api/well_known.h"
#include "pkg/predicates/checks.h"

namespace ebbway::predicates {

NodeCheck nodeUnschedulable(FitContext& context) {
  if (context.pod.spec->tolerates({keys::kUnschedulableTaint})) {
    return {};
  }
  return [](const NodeInfo& info, Fit& fit) {
    if (info.node().unschedulable) {
      fit.add(ReasonCode::NodeUnschedulable);
    }
  };
}

NodeCheck nodeName(FitContext& context) {
  if (context.pod.node_name.empty()) {
    return {};
  }
  return [&pod = context.pod](const NodeInfo& info, Fit& fit) {
    if (info.name() != pod.node_name) {
      fit.add(ReasonCode::NodeName);
    }
  };
}

NodeCheck taintToleration(FitContext& context) {
  return [&spec = *context.pod.spec](const NodeInfo& info, Fit& fit) {
    if (const Taint* taint = spec.firstUntolerated(info.node())) {
      fit.add(ReasonCode::UntoleratedTaint, taint->key, taint->value);
    }
  };
}

NodeCheck nodeAffinity(FitContext& context) {
  if (!context.pod.rules().restrictsNodes()) {
    return {};
  }
  return [&rules = context.pod.rules()](const NodeInfo& info, Fit& fit) {
    if (!rules.allowsNode(info.node())) {
      fit.add(ReasonCode::NodeAffinity);
    }
  };
}

NodeCheck keepDrainable(FitContext& context) {
  if (!context.pod.pinned) {
    return {};
  }
  return [](const NodeInfo& info, Fit& fit) {
    if (info.node().keep_drainable) {
      fit.add(ReasonCode::KeepDrainable);
    }
  };
}

NodeCheck drainAt(FitContext& context) {
  if (!context.pod.pinned) {
    return {};
  }
  return [until = context.pod.pinned_until](const NodeInfo& info, Fit& fit) {
    if (info.node().drain_at && until > *info.node().drain_at) {
      fit.add(ReasonCode::DrainAt);
    }
  };
}

}  // namespace ebbway::predicates
