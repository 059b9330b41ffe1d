#pragma once

#include <atomic>
#include <functional>
#include <map>
#include <mutex>
#include <string>
#include <thread>

#include "pkg/base/random.h"
#include "pkg/kube/reflector.h"
#include "tests/harness/control_plane.h"

namespace ebbway::harness {

// Stands in for every kubelet and for the node lifecycle controller: taints cordoned nodes and
// untaints the others, makes bound pods Running and Ready, and finishes their deletion.
// The control plane must outlive it.
class FakeKubelet {
 public:
  using PodTest = std::function<bool(json::View pod)>;

  // With a seed, each pod takes 1 to 3 s to start and as long to end, as a real one would.
  explicit FakeKubelet(const ControlPlane& cluster, std::optional<uint64_t> slow_seed = {});

  // Pods that are not yet Ready and pass this test run, but stay unready. It is asked again and
  // again, on the kubelet's thread. Pass {} to release them all.
  void holdUnready(PodTest test);
  // From now on, pods take just so long.
  void setTimes(Duration to_start, Duration to_end);
  // While paused, deleted pods stay Terminating.
  void pauseDeletions(bool paused) { deletions_paused_ = paused; }

 private:
  // The objects of one kind that need something done.
  class Backlog final : public kube::Sink {
   public:
    explicit Backlog(bool (*needs_work)(json::View)) : needs_work_(needs_work) {}

    void beginList(const std::string& path) override;
    void listItem(json::View object) override { upsert(object); }
    void commitList() override {}
    void upsert(json::View object) override;
    void remove(json::View object) override;
    void unavailable(kube::Unavailable /*why*/) override {}

    // Forgets those for which `work` returns true, unless they have changed meanwhile.
    void process(const std::function<bool(json::View)>& work, const std::stop_token& stop);

   private:
    bool (*needs_work_)(json::View);
    std::mutex mutex_;
    std::map<std::string, json::Document> by_uid_;
  };

  bool tendNode(json::View node, const std::stop_token& stop);
  bool tendPod(json::View pod, const std::stop_token& stop);

  bool isStillBusyWith(json::View pod);

  kube::Client& client_;
  std::optional<Random> slow_;
  // By step and UID.
  std::map<std::string, Time> done_at_;
  std::mutex mutex_;
  PodTest hold_;
  std::optional<std::pair<Duration, Duration>> times_;
  std::atomic<bool> deletions_paused_ = false;
  Backlog nodes_;
  Backlog pods_;
  kube::Reflector node_reflector_;
  kube::Reflector pod_reflector_;
  std::jthread thread_;
};

}  // namespace ebbway::harness
