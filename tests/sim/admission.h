#pragma once

#include "tests/sim/controllers.h"

namespace ebbway::sim {

// The policy, the webhook and the quota that a new pod has to get past, and the quota's controller.
class Admission {
 public:
  Admission(const Scenario& scenario, Timeline& timeline, Cluster& cluster,
            Controllers& controllers);

  // Why the policy or the webhook would refuse it, or nothing.
  std::string refusalOf(const Pod& pod) const;

  // Just before a pod is created.
  std::function<void(const Pod&)> on_admitted;

 private:
  bool admits(const Pod& pod) const;
  int64_t counted() const;
  void addWebhook();
  void recount();

  const Scenario& scenario_;
  Timeline& timeline_;
  Cluster& cluster_;
  Controllers& controllers_;
  // Null if there is none.
  const AppSpec* provider_ = nullptr;
  int64_t hard_ = 0;
  bool recount_due_ = false;
};

// Whether the pods of `client` need those of `provider` in order to start.
bool needs(const AppSpec& client, const AppSpec& provider);

}  // namespace ebbway::sim
