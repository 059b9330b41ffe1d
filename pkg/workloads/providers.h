#pragma once

#include <absl/container/flat_hash_map.h>

#include <string>

#include "pkg/snapshot/snapshot.h"

namespace ebbway {

// Pods that others need in order to start, other than webhooks. A pod must meet all the conditions
// that are set.
struct ProviderRow {
  enum class Clients : uint8_t { All, WithClaims };

  Symbol name;
  LabelSelector labels;
  // Part of the image of one of its containers.
  std::string image;
  Clients clients = Clients::All;
};

std::vector<ProviderRow> knownProviders();

// Those of a webhook's namespaceSelector.
Labels labelsOfNamespace(const Symbol& ns, const Snapshot& snapshot);

// Who needs whom in order to be made or to start. The arguments must outlive this object.
class Providers {
 public:
  // One that sees new pods, and is served from within the cluster.
  struct Webhook {
    const WebhookConfiguration::Webhook* rules;
    // Null if it does not exist.
    const KubeService* service;
    // Those behind the Service that serve.
    std::vector<const Pod*> serving;

    bool isServedBy(const Pod& pod) const {
      return service != nullptr && pod.key.ns == service->key.ns &&
             service->selector.matches(pod.labels);
    }
  };

  Providers(const Snapshot& snapshot, std::span<const ProviderRow> rows)
      : snapshot_(snapshot), rows_(rows) {}

  // Whether any pod could need it.
  bool provides(const Pod& pod) const;
  // What `provider` is to `client`, such as "webhook a.example.com". Empty if it is not needed.
  std::string roleOf(const Pod& provider, const Pod& client) const;
  // Those that are sure to see a new pod like this, and refuse it if they do not answer.
  std::vector<const Webhook*> gatekeepersOf(const Pod& pod) const;

 private:
  const std::vector<Webhook>& webhooks() const;
  const std::vector<const Webhook*>& webhooksIn(const Symbol& ns) const;

  const Snapshot& snapshot_;
  std::span<const ProviderRow> rows_;
  mutable std::optional<std::vector<Webhook>> webhooks_;
  mutable absl::flat_hash_map<Symbol, std::vector<const Webhook*>> by_namespace_;
};

}  // namespace ebbway
