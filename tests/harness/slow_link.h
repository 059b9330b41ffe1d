#pragma once

#include <string>
#include <thread>

#include "pkg/base/descriptor.h"
#include "tests/harness/control_plane.h"

namespace ebbway::harness {

// A TCP relay on loopback that makes the API server seem far away. Each round trip takes `latency`
// longer, those of a TLS handshake too, and a watch's events come half of that late.
class SlowLink {
 public:
  SlowLink(const ControlPlane& cluster, Duration latency);

  // An administrator's, by way of the link.
  const std::string& kubeconfig() const { return kubeconfig_; }

 private:
  TempDir folder_;
  std::string kubeconfig_;
  Descriptor listener_;
  std::jthread thread_;
};

}  // namespace ebbway::harness
