#pragma once

#include "pkg/predicates/pod_fit.h"

// The predicates. allPredicates() gives their order.
namespace ebbway::predicates {

NodeCheck nodeUnschedulable(FitContext& context);
NodeCheck nodeName(FitContext& context);
NodeCheck taintToleration(FitContext& context);
NodeCheck nodeAffinity(FitContext& context);
NodeCheck nodePorts(FitContext& context);
NodeCheck nodeResourcesFit(FitContext& context);
NodeCheck volumeRestrictions(FitContext& context);
NodeCheck nodeVolumeLimits(FitContext& context);
NodeCheck volumeBinding(FitContext& context);
NodeCheck volumeZone(FitContext& context);
NodeCheck podTopologySpread(FitContext& context);
NodeCheck interPodAffinity(FitContext& context);
NodeCheck dynamicResources(FitContext& context);
NodeCheck nominatedPods(FitContext& context);
NodeCheck keepDrainable(FitContext& context);
NodeCheck drainAt(FitContext& context);

}  // namespace ebbway::predicates
