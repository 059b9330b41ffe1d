#include <algorithm>

#include "pkg/decode/fields.h"

namespace ebbway::decode {
namespace {

bool namesAny(View list, std::initializer_list<std::string_view> wanted) {
  return std::ranges::any_of(symbols(list), [&](const Symbol& each) {
    return std::ranges::contains(wanted, each.view());
  });
}

bool seesCreationOf(View webhook, std::initializer_list<std::string_view> resources) {
  const auto covers = [&](View rule) {
    return namesAny(rule["operations"], {"CREATE", "*"}) &&
           namesAny(rule["apiGroups"], {"", "*"}) && namesAny(rule["resources"], resources) &&
           rule["scope"].string() != "Cluster";
  };
  return std::ranges::contains(each(webhook["rules"], covers), true);
}

LabelSelector selectorOrAll(View selector) {
  return selector ? labelSelector(selector) : LabelSelector{};
}

}  // namespace

void fill(WebhookConfiguration& configuration, View object) {
  for (const View webhook : object["webhooks"].elements()) {
    const View service = webhook["clientConfig"]["service"];
    const WebhookConfiguration::Webhook decoded{
        .name = webhook["name"].string(),
        .namespaces = selectorOrAll(webhook["namespaceSelector"]),
        .objects = selectorOrAll(webhook["objectSelector"]),
        .service = {service["namespace"].string(), service["name"].string()},
        .fails_closed = webhook["failurePolicy"].string() != "Ignore",
        .conditional = !webhook["matchConditions"].elements().empty()};
    // A resource of "*" leaves out subresources. An objectSelector sees the Eviction, which has
    // none of the pod's labels.
    if (seesCreationOf(webhook, {"pods/eviction", "pods/*", "*/eviction", "*/*"}) &&
        decoded.objects.matches({})) {
      configuration.on_eviction.push_back(decoded);
    }
    if (seesCreationOf(webhook, {"pods", "pods/*", "*", "*/*"})) {
      configuration.on_creation.push_back(decoded);
    }
  }
}

}  // namespace ebbway::decode
