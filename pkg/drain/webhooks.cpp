#include "pkg/drain/webhooks.h"

#include <algorithm>

#include "pkg/workloads/providers.h"

namespace ebbway {

std::vector<Symbol> evictionWebhooksIn(const Symbol& ns, const Snapshot& snapshot) {
  const Labels labels = labelsOfNamespace(ns, snapshot);
  std::vector<Symbol> names;
  for (const Kind kind : {Kind::ValidatingWebhooks, Kind::MutatingWebhooks}) {
    snapshot.objects(kind).forEach([&](const ObjectKey& /*key*/, const ObjectPtr& object) {
      for (const auto& webhook : static_cast<const WebhookConfiguration&>(*object).on_eviction) {
        if (webhook.namespaces.matches(labels)) {
          names.push_back(webhook.name);
        }
      }
    });
  }
  std::ranges::sort(names);
  return names;
}

}  // namespace ebbway
