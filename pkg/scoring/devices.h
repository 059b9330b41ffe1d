#pragma once

#include <absl/container/inlined_vector.h>

#include <cstdint>

#include "pkg/snapshot/snapshot.h"

namespace ebbway {

inline const Symbol kNvidiaGpu{"nvidia.com/gpu"};

// What one pod takes of a resource: `count` whole devices, or a share of one.
struct DeviceRequest {
  int64_t count = 0;
  int32_t share = kWholeDevice;

  static DeviceRequest of(const Pod& pod, const Symbol& resource) {
    return {pod.spec->requests.other(resource), pod.spec->device_share};
  }
  bool shared() const { return count > 0 && share < kWholeDevice; }
  double thousandths() const { return static_cast<double>(count) * share; }
};

// The unallocated devices of one resource on one node.
struct FreeDevices {
  int64_t whole = 0;
  // The thousandths left of each device that is partly used, smallest first.
  absl::InlinedVector<int32_t, 8> parts;

  double thousandths() const;
  bool holds(const DeviceRequest& request) const {
    return whole >= request.count ||
           (request.shared() && !parts.empty() && parts.back() >= request.share);
  }
  // The first of `parts` that holds the share. `parts.size()` stands for a whole device.
  size_t tightestPart(const DeviceRequest& request) const;
  // The request must fit. A share comes out of `part`, numbered as above.
  void take(const DeviceRequest& request, size_t part);
};

// What a node has left for pods that use devices.
struct Room {
  const Node& node;
  MilliCpu cpu;
  Bytes memory;
  const FreeDevices& devices;

  static Room on(const NodeInfo& info, const FreeDevices& devices) {
    const Resources& allocatable = info.node().allocatable;
    return {info.node(), allocatable.cpu - info.requested().cpu,
            allocatable.memory - info.requested().memory, devices};
  }
  // Of the amounts; not of the node.
  size_t hash() const;
};

// Free devices that the common shapes cannot use, as means weighted by how common each shape is.
struct Stranded {
  // Out of reach of the next pod. This is the fragment of Weng et al., USENIX ATC 2023.
  double now = 0;
  // Left over once the node is filled with pods of the shape.
  double when_full = 0;
};
Stranded strandedIn(const Room& room, const CommonShapes& shapes);

// With the pod added. Its share of a device, if it has one, comes out of `part`.
Stranded strandedAfter(const Room& room, const CommonShapes& shapes, const Pod& pod,
                       const DeviceRequest& request, size_t part);

}  // namespace ebbway
