#pragma once

#include "pkg/mirror/mirror.h"
#include "pkg/settings/config.h"

namespace ebbway {

// A live copy of a cluster, with all that plans read. The client must outlive it.
class LiveView {
 public:
  LiveView(kube::Client& client, const Config& config);

  // Why it may be behind the cluster. Empty if it is not.
  std::string whyStale() const;
  Snapshot snapshot() const { return store_.current(); }

 private:
  Store store_;
  Mirror mirror_;
};

}  // namespace ebbway
