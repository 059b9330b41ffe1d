#pragma once

#include <cstddef>
#include <string>

// A made-up cluster, the same in every run. Each app is a ReplicaSet of 30 pods and each node holds
// 30 pods. A fifth of the apps have a budget that is spent, and one in fifty is pinned.
namespace ebbway::bench {

inline constexpr size_t kPodsPerNode = 30;

std::string nodeName(size_t node);
std::string podUid(size_t pod);
inline bool hasBudget(size_t app) { return app % 5 == 0; }

std::string nodeJson(size_t node);
std::string replicaSetJson(size_t app);
std::string budgetJson(size_t app);

struct PodShape {
  size_t index;
  size_t app;
  // Empty for a pod that is yet to be placed.
  std::string node;
  int priority = 0;
  size_t version = 1;
};

PodShape placedPod(size_t index, size_t nodes);

// As an API server returns a Deployment's pod, managedFields and status included.
std::string podJson(const PodShape& pod);
// With only what scheduling needs.
std::string leanPodJson(const PodShape& pod);

}  // namespace ebbway::bench
