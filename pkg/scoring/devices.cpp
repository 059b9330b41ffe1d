#include "pkg/scoring/devices.h"

#include <algorithm>
#include <cmath>

namespace ebbway {
namespace {

double copiesIn(int64_t free, int64_t wanted) {
  return wanted > 0 ? static_cast<double>(free) / static_cast<double>(wanted) : HUGE_VAL;
}

}  // namespace

double FreeDevices::thousandths() const {
  return std::ranges::fold_left(parts, static_cast<double>(whole) * kWholeDevice, std::plus{});
}

size_t FreeDevices::tightestPart(const DeviceRequest& request) const {
  return std::ranges::lower_bound(parts, request.share) - parts.begin();
}

void FreeDevices::take(const DeviceRequest& request, size_t part) {
  if (!request.shared()) {
    whole -= request.count;
    return;
  }
  if (part == parts.size()) {
    --whole;
    parts.push_back(kWholeDevice);
  }
  const int32_t left = parts[part] - request.share;
  parts.erase(parts.begin() + part);
  if (left > 0) {
    parts.insert(std::ranges::lower_bound(parts, left), left);
  }
}

size_t Room::hash() const {
  size_t parts = 0;
  for (const int32_t part : devices.parts) {
    parts = parts * 1'000'003 + part;
  }
  return combineHashes(combineHashes(cpu, memory), combineHashes(devices.whole, parts));
}

Stranded strandedIn(const Room& room, const CommonShapes& shapes) {
  const FreeDevices& devices = room.devices;
  const double free = devices.thousandths();
  if (free <= 0 || shapes.pods_by_shape.empty()) {
    return {};
  }
  double pods = 0;
  double usable_now = 0;
  double usable_when_full = 0;
  for (const auto& [shape, count] : shapes.pods_by_shape) {
    const auto weight = static_cast<double>(count);
    pods += weight;
    const DeviceRequest request{shape.devices, shape.device_share};
    if (request.count == 0 || shape.cpu > room.cpu || shape.memory > room.memory ||
        !devices.holds(request) || (shape.rules && !shape.rules->allowsNode(room.node))) {
      continue;
    }
    double reachable = static_cast<double>(devices.whole) * kWholeDevice;
    const int64_t per_device = kWholeDevice / request.share;
    int64_t slots = devices.whole / request.count * per_device;
    for (const int32_t part : devices.parts) {
      if (part >= request.share) {
        reachable += part;
        slots += part / request.share;
      }
    }
    // Not rounded down, because real pods come in mixed sizes.
    const double copies = std::min({static_cast<double>(slots), copiesIn(room.cpu, shape.cpu),
                                    copiesIn(room.memory, shape.memory)});
    usable_now += weight * reachable;
    usable_when_full += weight * copies * request.thousandths();
  }
  return {(free - usable_now / pods) / kWholeDevice,
          (free - usable_when_full / pods) / kWholeDevice};
}

Stranded strandedAfter(const Room& room, const CommonShapes& shapes, const Pod& pod,
                       const DeviceRequest& request, size_t part) {
  FreeDevices devices = room.devices;
  devices.take(request, part);
  const Resources& requests = pod.spec->requests;
  // A mirror that lags can show less room than the pod needs.
  const auto left = [](int64_t free, int64_t wanted) { return free > wanted ? free - wanted : 0; };
  return strandedIn(
      {room.node, left(room.cpu, requests.cpu), left(room.memory, requests.memory), devices},
      shapes);
}

}  // namespace ebbway
