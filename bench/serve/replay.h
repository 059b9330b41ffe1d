#pragma once

#include <atomic>
#include <condition_variable>
#include <memory>
#include <mutex>
#include <string>

#include "pkg/api/object.h"
#include "pkg/http/server.h"
#include "tests/harness/pki.h"
#include "tests/harness/scratch.h"

namespace ebbway::bench {

// Stands in for an API server, over HTTPS, so that ebbway is what gets measured.
class Replay {
 public:
  explicit Replay(size_t nodes);
  Replay(const Replay&) = delete;
  Replay& operator=(const Replay&) = delete;
  ~Replay();

  const std::string& kubeconfig() const { return kubeconfig_; }

  // Waits while the pods' watch is far behind.
  void sendPodEvent(std::string_view type, const std::string& pod);
  // Ends the pods' watch with a 410. The next list has a new version of every tenth pod.
  void expireWatch();

 private:
  http::Response list(Kind kind, size_t first) const;
  http::Response recordedPage(const http::Request& request) const;
  void watch(Kind kind, Duration length, const http::Response::Write& write);

  const size_t nodes_;
  harness::TempDir folder_;
  std::string kubeconfig_;
  // Made beforehand, so that making them is not measured.
  std::vector<std::string> pod_pages_;
  std::atomic<size_t> lists_ = 1;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::string events_;
  bool stopping_ = false;
  std::unique_ptr<http::Server> server_;
};

}  // namespace ebbway::bench
