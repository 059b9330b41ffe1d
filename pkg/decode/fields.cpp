#include "pkg/decode/fields.h"

#include <algorithm>
#include <utility>

#include "pkg/api/well_known.h"
#include "pkg/decode/decode.h"
#include "pkg/json/writer.h"

namespace ebbway::decode {

Requirement requirement(View expression, std::string_view key_field) {
  static constexpr std::array<std::string_view, 6> kNames{"In",           "NotIn", "Exists",
                                                          "DoesNotExist", "Gt",    "Lt"};
  const std::string_view name = expression["operator"].string();
  const auto* const found = std::ranges::find(kNames, name);
  if (found == kNames.end()) {
    throw InputError("\"{}\": unknown operator \"{}\"", expression.key(), name);
  }
  return {expression[key_field].string(), static_cast<Operator>(found - kNames.begin()),
          symbols(expression["values"])};
}

std::vector<Symbol> symbols(View array) {
  return each(array, [](View element) { return Symbol{element.string()}; });
}

Labels labels(View map) {
  std::vector<Label> all;
  all.reserve(map.fields().size());
  for (const View field : map.fields()) {
    all.push_back({field.key(), field.string()});
  }
  return Labels{std::move(all)};
}

Labels annotations(View map) {
  std::vector<Label> all;
  all.reserve(map.fields().size());
  for (const View field : map.fields()) {
    const std::string_view value = field.string();
    const bool keep = value.size() <= kMaxAnnotationBytes || keys::isUsedAnnotation(field.key());
    all.push_back({field.key(), keep ? value : "..."});
  }
  return Labels{std::move(all)};
}

std::optional<Time> timestamp(View text) {
  if (!text) {
    return std::nullopt;
  }
  const auto time = parseTime(text.string());
  if (!time) {
    throw InputError("\"{}\": \"{}\" is not an RFC 3339 time", text.key(), text.string());
  }
  return time;
}

int32_t int32(View number, int32_t fallback) {
  const int64_t value = number.integer(fallback);
  if (!std::in_range<int32_t>(value)) {
    throw InputError("\"{}\": {} is out of range", number.key(), value);
  }
  return static_cast<int32_t>(value);
}

Quantity quantity(View amount) {
  // Written out again, because a double would lose the last digits of a large whole number.
  const std::string text =
      amount.isNumber() ? json::Writer{}.value(amount).str() : std::string{amount.string("0")};
  const auto parsed = Quantity::parse(text);
  if (!parsed || *parsed < Quantity{}) {
    throw InputError("\"{}\": \"{}\" is not a quantity such as 250m, 2 or 1Gi", amount.key(), text);
  }
  return *parsed;
}

LabelSelector labelSelector(View selector) {
  if (!selector) {
    return LabelSelector::nothing();
  }
  LabelSelector decoded = LabelSelector::matching(labels(selector["matchLabels"]));
  for (const View expression : selector["matchExpressions"].elements()) {
    decoded.requirements.push_back(requirement(expression));
  }
  return decoded;
}

NodeSelectorTerm nodeSelectorTerm(View term) {
  const auto read = [](View expression) { return requirement(expression); };
  NodeSelectorTerm decoded{each(term["matchExpressions"], read), each(term["matchFields"], read)};
  const auto names_one_node = [](const Requirement& field) {
    return field.key == "metadata.name" && field.values.size() == 1 &&
           (field.op == Operator::In || field.op == Operator::NotIn);
  };
  // kube-scheduler treats a malformed term as an empty one, which matches nothing.
  const bool well_formed = std::ranges::all_of(decoded.on_labels, &Requirement::wellFormed) &&
                           std::ranges::all_of(decoded.on_name, names_one_node);
  return well_formed ? decoded : NodeSelectorTerm{};
}

std::optional<NodeSelector> nodeSelector(View selector) {
  if (!selector) {
    return std::nullopt;
  }
  return NodeSelector{each(selector["nodeSelectorTerms"], nodeSelectorTerm)};
}

TaintEffect taintEffect(View effect) {
  static constexpr std::array<std::string_view, 4> kNames{"", "NoSchedule", "PreferNoSchedule",
                                                          "NoExecute"};
  const auto* const found = std::ranges::find(kNames, effect.string());
  if (found == kNames.end()) {
    throw InputError("unknown taint effect \"{}\"", effect.string());
  }
  return static_cast<TaintEffect>(found - kNames.begin());
}

View controllerOf(View metadata) {
  for (const View owner : metadata["ownerReferences"].elements()) {
    if (owner["controller"].boolean()) {
      return owner;
    }
  }
  return {};
}

View condition(View status, std::string_view type) {
  for (const View candidate : status["conditions"].elements()) {
    if (candidate["type"].string() == type) {
      return candidate;
    }
  }
  return {};
}

}  // namespace ebbway::decode
