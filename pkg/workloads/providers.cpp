#include "pkg/workloads/providers.h"

#include <algorithm>

#include "pkg/api/well_known.h"
#include "pkg/workloads/serving.h"

namespace ebbway {
namespace {

bool isOfRow(const Pod& pod, const ProviderRow& row) {
  return row.labels.matches(pod.labels) &&
         (row.image.empty() ||
          std::ranges::any_of(pod.spec->containers, [&](const Container& each) {
            return each.image.view().contains(row.image);
          }));
}

}  // namespace

std::vector<ProviderRow> knownProviders() {
  using enum ProviderRow::Clients;
  return {{.name = "cluster DNS", .labels = {{{"k8s-app", Operator::In, {"kube-dns", "coredns"}}}}},
          {.name = "CSI controller", .image = "csi-attacher", .clients = WithClaims},
          {.name = "CSI controller", .image = "csi-provisioner", .clients = WithClaims}};
}

Labels labelsOfNamespace(const Symbol& ns, const Snapshot& snapshot) {
  const auto* space = snapshot.find<Namespace>({{}, ns});
  return space ? space->labels : Labels{}.with(keys::kNamespaceName, ns);
}

const std::vector<Providers::Webhook>& Providers::webhooks() const {
  if (webhooks_) {
    return *webhooks_;
  }
  std::vector<Webhook>& all = webhooks_.emplace();
  const auto add = [&](const WebhookConfiguration::Webhook& rules) {
    const auto* service = snapshot_.find<KubeService>(rules.service);
    // Every cluster has a Service, so where none is known they were not read.
    if (service ? service->selector.is_null
                : rules.service.name.empty() || snapshot_.objects(Kind::Service).empty()) {
      return;
    }
    all.push_back({&rules, service});
    if (service) {
      all.back().serving = podsSelectedBy(service->key.ns, service->selector, snapshot_);
      std::erase_if(all.back().serving, [&](const Pod* pod) { return !serves(*pod, snapshot_); });
    }
  };
  for (const Kind kind : {Kind::MutatingWebhooks, Kind::ValidatingWebhooks}) {
    snapshot_.objects(kind).forEach([&](const ObjectKey& /*key*/, const ObjectPtr& object) {
      std::ranges::for_each(static_cast<const WebhookConfiguration&>(*object).on_creation, add);
    });
  }
  return all;
}

const std::vector<const Providers::Webhook*>& Providers::webhooksIn(const Symbol& ns) const {
  const auto [entry, is_new] = by_namespace_.try_emplace(ns);
  if (is_new) {
    const Labels labels = labelsOfNamespace(ns, snapshot_);
    for (const Webhook& webhook : webhooks()) {
      if (webhook.rules->namespaces.matches(labels)) {
        entry->second.push_back(&webhook);
      }
    }
  }
  return entry->second;
}

bool Providers::provides(const Pod& pod) const {
  return std::ranges::any_of(rows_, [&](const ProviderRow& row) { return isOfRow(pod, row); }) ||
         std::ranges::any_of(webhooks(), [&](const Webhook& each) { return each.isServedBy(pod); });
}

std::string Providers::roleOf(const Pod& provider, const Pod& client) const {
  for (const Webhook* webhook : webhooksIn(client.key.ns)) {
    if (webhook->isServedBy(provider) && webhook->rules->objects.matches(client.labels)) {
      return fmt::format("webhook {}", webhook->rules->name);
    }
  }
  for (const ProviderRow& row : rows_) {
    if (isOfRow(provider, row) && (row.clients == ProviderRow::Clients::All ||
                                   std::ranges::any_of(client.spec->volumes, &Volume::usesClaim))) {
      return row.name.str();
    }
  }
  return {};
}

std::vector<const Providers::Webhook*> Providers::gatekeepersOf(const Pod& pod) const {
  if (webhooks().empty()) {
    return {};
  }
  // A namespace that was not read may have the label that exempts it.
  const bool knows_labels = snapshot_.find<Namespace>({{}, pod.key.ns}) != nullptr;
  std::vector<const Webhook*> found = webhooksIn(pod.key.ns);
  std::erase_if(found, [&](const Webhook* webhook) {
    const WebhookConfiguration::Webhook& rules = *webhook->rules;
    return !rules.fails_closed || rules.conditional || !rules.objects.matches(pod.labels) ||
           (!knows_labels &&
            std::ranges::any_of(rules.namespaces.requirements, [](const Requirement& each) {
              return each.key != keys::kNamespaceName;
            }));
  });
  return found;
}

}  // namespace ebbway
