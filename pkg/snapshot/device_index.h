#pragma once

#include <memory>
#include <vector>

#include "pkg/api/pod.h"
#include "pkg/base/cow_map.h"

namespace ebbway {

// What a pod that uses devices asks of a node.
struct PodShape {
  MilliCpu cpu = 0;
  Bytes memory = 0;
  int64_t devices = 0;
  int32_t device_share = kWholeDevice;
  // Null unless a node selector or a required node affinity limits the pod, say to one GPU model.
  std::shared_ptr<const PlacementRules> rules;

  size_t hash() const;
  bool operator==(const PodShape& other) const;
};

// The commonest shapes among the users of one resource, commonest first. Shapes of nearly the same
// size count as one, of their mean size.
struct CommonShapes {
  std::vector<std::pair<PodShape, int64_t>> pods_by_shape;
  // Of all the above.
  size_t hash = 0;
};

// Who offers and who wants each extended resource. Other nodes and pods cost it nothing.
class DeviceIndex {
 public:
  // `change` is 1 or -1. Pods count while they wait for a node too.
  void adjust(const Node& node, int change);
  void adjust(const Pod& pod, int change);

  bool offered(const Symbol& resource) const { return nodes_.contains(resource); }
  // Worked out again whenever an eighth of the pods have changed.
  const CommonShapes& commonShapes(const Symbol& resource) const;

 private:
  struct Sums {
    int64_t pods = 0;
    double cpu = 0;
    double memory = 0;
  };
  struct Demand {
    CowMap<PodShape, Sums> by_rough_shape;
    int64_t pods = 0;
    int64_t changes = 0;
    std::shared_ptr<const CommonShapes> common;

    void summarize();
  };

  CowMap<Symbol, int> nodes_;
  CowMap<Symbol, Demand> demand_;
};

}  // namespace ebbway
