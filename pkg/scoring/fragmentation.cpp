#include <algorithm>
#include <cmath>
#include <mutex>

#include "pkg/scoring/memo.h"
#include "pkg/scoring/priorities.h"

namespace ebbway {
namespace {

// How much the far outlook counts beside the near one.
constexpr double kWhenFullWeight = 0.35;

double blend(const Stranded& stranded) {
  return std::lerp(stranded.now, stranded.when_full, kWhenFullWeight);
}

class Fragmentation {
 public:
  explicit Fragmentation(std::vector<Symbol> resources) : resources_(std::move(resources)) {}

  void score(const ScoringContext& context, std::span<double> scores) {
    const auto offered = [&](const Symbol& resource) {
      return context.snapshot.devices().offered(resource);
    };
    std::ranges::fill(scores, 1);
    if (std::ranges::none_of(resources_, offered)) {
      return;
    }
    std::vector<double> growth(scores.size());
    for (const Symbol& resource : resources_) {
      if (offered(resource)) {
        weigh(context, resource, growth, scores);
      }
    }
    for (size_t i = 0; i < scores.size(); ++i) {
      const double thrift = (1 - growth[i] / (1 + std::abs(growth[i]))) / 2;
      scores[i] = (scores[i] + thrift) / 2;
    }
  }

 private:
  // Adds the devices that the pod would strand on each node to `growth`, and clears `suits` where
  // the node has devices that the pod does not need.
  void weigh(const ScoringContext& context, const Symbol& resource, std::span<double> growth,
             std::span<double> suits) {
    const Pod& pod = context.pod;
    const DeviceRequest request = DeviceRequest::of(pod, resource);
    const CommonShapes& shapes = context.snapshot.devices().commonShapes(resource);
    const bool labels_matter = std::ranges::any_of(
        shapes.pods_by_shape, [](const auto& each) { return each.first.rules != nullptr; });
    const size_t pod_key =
        PodShape{pod.spec->requests.cpu, pod.spec->requests.memory, request.count, request.share}
            .hash();

    const std::scoped_lock lock{mutex_};
    FreeDevices counted;
    for (size_t i = 0; i < growth.size(); ++i) {
      const NodeInfo& info = *context.nodes[i];
      const int64_t installed = info.node().allocatable.other(resource);
      if (installed == 0) {
        continue;
      }
      if (request.count == 0) {
        suits[i] = 0;
      }
      if (context.free_gpus.empty()) {
        counted.whole = std::max<int64_t>(installed - info.requested().other(resource), 0);
      }
      const Room room = Room::on(info, context.free_gpus.empty() ? counted : *context.free_gpus[i]);
      const size_t room_key =
          combineHashes(room.hash(), shapes.hash + (labels_matter ? room.node.labels.hash() : 0));
      growth[i] += memo_.get(combineHashes(room_key, pod_key), [&] {
        const size_t part = room.devices.tightestPart(request);
        return blend(strandedAfter(room, shapes, pod, request, part)) -
               memo_.get(room_key, [&] { return blend(strandedIn(room, shapes)); });
      });
    }
  }

  std::vector<Symbol> resources_;
  std::mutex mutex_;
  // Few nodes change between calls, many are alike, and pods repeat a few shapes.
  Memo memo_;
};

}  // namespace

Priority fragmentationPriority(std::vector<Symbol> resources) {
  return std::bind_front(&Fragmentation::score,
                         std::make_shared<Fragmentation>(std::move(resources)));
}

}  // namespace ebbway
