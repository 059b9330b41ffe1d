#pragma once

#include <thread>

#include "tests/harness/stand_in_webhook.h"

namespace ebbway::harness {

// Keeps pods db-0, db-1 and so on of a custom resource in a pool, and makes again those that go.
class StandInOperator {
 public:
  struct Spec {
    std::string owner_kind;
    std::string owner_api_version;
    PodBuilder pod;
    // Where its pods start.
    Args nodes;
  };

  // `tend` is called again and again, on the operator's thread.
  StandInOperator(const Pool& pool, Spec spec, std::function<void()> tend = {});

 private:
  void makePod(size_t number, std::string_view node) const;

  const Pool& pool_;
  Spec spec_;

  std::jthread thread_;
};

// As CloudNativePG: a budget holds the primary, db-0, whose role moves once its node is cordoned
// and the other instances are Ready elsewhere.
StandInOperator startDatabase(const Pool& pool, const Args& nodes);

// As Strimzi's Drain Cleaner: denies the evictions of pods named db-N with a 500, and deletes them
// itself.
class DenyingWebhook : public StandInWebhook {
 public:
  DenyingWebhook(const Pool& pool, const std::string& name);
};

// As KubeVirt: of the VMs db-0 and db-1, the first migrates, and the second has the default
// strategy, under which an eviction stops it.
class VirtualMachines {
 public:
  VirtualMachines(const Pool& pool, const Args& nodes);

 private:
  StandInOperator operator_;
  StandInWebhook webhook_;
};

// Brokers under a budget that allows nothing.
StandInOperator startBrokers(const Pool& pool, const Args& nodes);

}  // namespace ebbway::harness
