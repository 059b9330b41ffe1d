#include "tests/sim/admission.h"

#include <algorithm>
#include <ranges>

namespace ebbway::sim {
namespace {

constexpr Duration kRecountDelay{500};
const Symbol kQuotaName{"quota"};

}  // namespace

bool needs(const AppSpec& client, const AppSpec& provider) {
  return provider.isProvider() && client.kind <= AppKind::StatefulSet &&
         (client.name != provider.name || provider.role == Role::Gatekeeper);
}

Admission::Admission(const Scenario& scenario, Timeline& timeline, Cluster& cluster,
                     Controllers& controllers)
    : scenario_(scenario), timeline_(timeline), cluster_(cluster), controllers_(controllers) {
  controllers.admits = std::bind_front(&Admission::admits, this);
  if (const auto provider = std::ranges::find_if(scenario.apps, &AppSpec::isProvider);
      provider != scenario.apps.end() && provider->role != Role::Dns) {
    provider_ = &*provider;
    addWebhook();
  }
  if (!scenario.quota_slack) {
    return;
  }
  hard_ = counted() + *scenario.quota_slack;
  recount();
  cluster.listen([this](const ObjectPtr& before, const ObjectPtr& after) {
    if ((!before || !after) && !std::exchange(recount_due_, true)) {
      timeline_.after(timeline_.about(kRecountDelay), [this] { recount(); });
    }
  });
}

void Admission::addWebhook() {
  Requirement clients{kAppLabel};
  for (const AppSpec& app : scenario_.apps) {
    if (needs(app, *provider_)) {
      clients.values.emplace_back(app.name);
    }
  }
  const auto configuration =
      std::make_shared<WebhookConfiguration>(Object{Kind::MutatingWebhooks, {{}, provider_->name}});
  configuration->on_creation.push_back({.name = provider_->name,
                                        .objects = {{clients}},
                                        .service = {kNamespace, provider_->service},
                                        .fails_closed = provider_->role == Role::Gatekeeper});
  cluster_.put(configuration);
}

int64_t Admission::counted() const {
  return std::ranges::count_if(cluster_.pods() | std::views::values, [](const PodPtr& pod) {
    return pod->spec->priority_class == kCountedClass;
  });
}

void Admission::recount() {
  const auto* old = cluster_.find<ResourceQuota>(Kind::ResourceQuota, kQuotaName);
  cluster_.edit(old ? *old : ResourceQuota{}, [&](ResourceQuota& quota) {
    quota.key = {kNamespace, kQuotaName};
    quota.limits = {{.name = "pods", .hard = hard_, .used = counted()}};
    quota.scopes = {{"PriorityClass", Operator::In, {kCountedClass}}};
  });
  recount_due_ = false;
}

std::string Admission::refusalOf(const Pod& pod) const {
  const AppSpec& app = controllers_.appOf(pod).spec;
  if (scenario_.policy_refuses && app.kind != AppKind::DaemonSet) {
    return "it violates PodSecurity";
  }
  const bool unanswered =
      provider_ != nullptr && provider_->role == Role::Gatekeeper && needs(app, *provider_) &&
      std::ranges::none_of(cluster_.podsOf(provider_->name),
                           [](const PodPtr& each) { return each->ready && !each->terminating(); });
  return unanswered ? "failed calling webhook" : "";
}

bool Admission::admits(const Pod& pod) const {
  if (!refusalOf(pod).empty() ||
      (scenario_.quota_slack && pod.spec->priority_class == kCountedClass && counted() >= hard_)) {
    timeline_.note("{} is refused", pod.key.name);
    return false;
  }
  on_admitted(pod);
  return true;
}

}  // namespace ebbway::sim
