#pragma once

#include <functional>
#include <memory>

#include "pkg/http/server.h"
#include "tests/harness/pools.h"

namespace ebbway::harness {

// An admission webhook on loopback for the creations in a pool's namespace.
class StandInWebhook {
 public:
  struct Spec {
    std::string name;
    // "pods" or "pods/eviction".
    std::string resource;
    // If set, it is called through a Service of this name, and answers only while a pod of that
    // app is Ready.
    std::string app;
    bool mutates = false;
    bool fails_open = false;
    bool sees_its_own_pods = true;
  };
  // Gives the fields of the response to a request, such as `"allowed":true`.
  using Review = std::function<std::string(json::View request)>;

  // The API server may take a moment to call it.
  StandInWebhook(const Pool& pool, Spec spec, Review review);

  static std::string allow() { return R"("allowed":true)"; }
  static std::string deny(int status, std::string_view message);

 private:
  http::Response answer(const http::Request& request) const;

  const Pool& pool_;
  Spec spec_;
  Review review_;
  TempDir folder_;
  Authority authority_;
  std::unique_ptr<http::Server> server_;
};

}  // namespace ebbway::harness
