#include <algorithm>

#include "pkg/config/sections.h"
#include "pkg/decode/decode.h"

namespace ebbway {
namespace {

// Either keys and values, or kubectl's selector syntax.
LabelSelector readSelector(const Setting& setting) {
  LabelSelector selector;
  if (setting.isText()) {
    auto parsed = LabelSelector::parse(setting.text());
    if (!parsed) {
      setting.reject(parsed.error().message);
    }
    return *std::move(parsed);
  }
  for (const auto& [key, value] : setting.entries()) {
    if (!isValidLabelKey(key)) {
      value.reject("not a valid label or annotation key");
    }
    if (value.text().size() > kMaxAnnotationBytes) {
      value.reject(fmt::format("longer than the limit of {} bytes", kMaxAnnotationBytes));
    }
    selector.requirements.push_back({key, Operator::In, {value.text()}});
  }
  return selector;
}

UserRule readRule(const Setting& entry) {
  UserRule rule;
  entry.readKeys({
      {"name", [&](const Setting& name) { rule.name = name.text(); }},
      {"action",
       [&](const Setting& action) {
         rule.action = static_cast<UserRule::Action>(action.oneOf({"block", "allow"}));
       }},
      {"namespaces", [&](const Setting& names) { rule.namespaces = readNamespaces(names); }},
      {"labels", [&](const Setting& selector) { rule.labels = readSelector(selector); }},
      {"annotations", [&](const Setting& selector) { rule.annotations = readSelector(selector); }},
  });
  if (const Setting name = entry.required("name"); rule.name.empty()) {
    name.reject("a rule needs a name, which reports quote");
  }
  entry.required("action");
  if (rule.namespaces.empty() && rule.labels.matchesEverything() &&
      rule.annotations.matchesEverything()) {
    entry.reject("a rule needs namespaces, labels or annotations, or it would match every pod");
  }
  return rule;
}

auto intoText(auto& target) {
  return [&target](const Setting& value) { target = value.text(); };
}

auto intoLabelKeys(std::vector<Symbol>& target) {
  return [&target](const Setting& list) {
    std::ranges::transform(list.list(), std::back_inserter(target), labelKey);
  };
}

OperatorRow readOperator(const Setting& entry) {
  OperatorRow row;
  entry.readKeys({
      {"name", intoText(row.name)},
      {"ownerKind", intoText(row.owner_kind)},
      {"ownerGroup", intoText(row.owner_group)},
      {"labels", [&](const Setting& selector) { row.labels = readSelector(selector); }},
      {"groupBy", intoLabelKeys(row.group_by)},
      {"clears",
       [&](const Setting& when) {
         row.clears = static_cast<OperatorRow::Clears>(when.oneOf(
             {"never", "whenHealthy", "onCordon", "bySwitchover", "byWebhook", "byMigration"}));
       }},
      {"webhook", intoText(row.webhook)},
      {"perNode", into(row.per_node)},
      {"endsItself", into(row.ends_itself)},
      {"storage", into(row.storage)},
      {"oneNodeAtATime", into(row.one_node_at_a_time)},
      {"wholeNode", into(row.whole_node)},
      {"advice", intoText(row.advice)},
  });
  if (row.owner_kind.empty() && row.owner_group.empty() && row.labels.matchesEverything()) {
    entry.reject("an operator needs ownerKind, ownerGroup or labels, or it would match every pod");
  }
  row.per_node = row.per_node || row.ends_itself;
  if (row.clears == OperatorRow::Clears::ByWebhook && row.webhook.empty()) {
    entry.reject("clears: byWebhook needs the webhook's name");
  }
  return row;
}

GangRow readGang(const Setting& entry) {
  GangRow row;
  entry.readKeys({{"name", intoText(row.name)},
                  {"labels", intoLabelKeys(row.labels)},
                  {"annotations", intoLabelKeys(row.annotations)},
                  {"onlyIfJobFails", into(row.only_if_job_fails)}});
  if (row.labels.empty() && row.annotations.empty()) {
    entry.reject("a gang needs the labels or annotations that its members share");
  }
  return row;
}

ProviderRow readProvider(const Setting& entry) {
  ProviderRow row;
  entry.readKeys({{"name", intoText(row.name)},
                  {"labels", [&](const Setting& selector) { row.labels = readSelector(selector); }},
                  {"image", intoText(row.image)},
                  {"clients", [&](const Setting& which) {
                     row.clients =
                         static_cast<ProviderRow::Clients>(which.oneOf({"all", "withClaims"}));
                   }}});
  if (row.labels.matchesEverything() && row.image.empty()) {
    entry.reject("a row needs labels or an image, or it would match every pod");
  }
  return row;
}

// The user's rows come first, and displace the built-in rows of the same name.
template <typename Row>
auto extending(std::vector<Row>& table, Row (*read)(const Setting&)) {
  return [&table, read](const Setting& list) {
    std::vector<Row> rows;
    for (const Setting& entry : list.list()) {
      rows.push_back(read(entry));
      if (const Setting name = entry.required("name"); rows.back().name.empty()) {
        name.reject("a row needs a name, which reports quote");
      }
      std::erase_if(table, [&](const Row& known) { return known.name == rows.back().name; });
    }
    table.insert_range(table.begin(), rows);
  };
}

auto noting(bool& written, const auto& read) {
  return [&written, read](const Setting& value) {
    written = true;
    read(value);
  };
}

}  // namespace

void readDrain(const Setting& section, DrainOptions& drain) {
  DrainOptions::Written& written = drain.written;
  section.readKeys({
      {"ruleSet",
       [&](const Setting& name) {
         name.oneOf({"auto", "autoscaler", "karpenter", "gke", "aks"});
         drain.rule_set = findRuleSet(name.text());
       }},
      {"skipNodesWithSystemPods",
       noting(written.system_pods, into(drain.skip_nodes_with_system_pods))},
      {"skipNodesWithLocalStorage",
       noting(written.local_storage, into(drain.skip_nodes_with_local_storage))},
      {"skipNodesWithCustomControllerPods",
       noting(written.custom_controller_pods, into(drain.skip_nodes_with_custom_controller_pods))},
      {"minReplicaCount", into(drain.min_replica_count, 0, 1'000'000)},
      {"expendablePriorityCutoff",
       noting(written.expendable_priority_cutoff,
              into(drain.expendable_priority_cutoff, kLowestPriority, kHighestPriority))},
      {"systemPodTimeout",
       [&](const Setting& timeout) {
         written.system_pod_timeout = true;
         drain.system_pod_timeout =
             timeout.text() == "never" ? std::nullopt : std::optional{timeout.duration()};
       }},
      {"rules",
       [&](const Setting& rules) {
         std::ranges::transform(rules.list(), std::back_inserter(drain.rules), readRule);
       }},
      {"operators", extending(drain.operators, readOperator)},
      {"gangs", extending(drain.gangs, readGang)},
      {"neededToStart", extending(drain.providers, readProvider)},
      {"knownSchedulers",
       [&](const Setting& names) { drain.known_schedulers.append_range(names.names()); }},
  });
}

}  // namespace ebbway
