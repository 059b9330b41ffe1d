#include "pkg/api/selector.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_split.h>
#include <absl/strings/strip.h>

#include <algorithm>
#include <array>

namespace ebbway {
namespace {

Result<Requirement> parseRequirement(std::string_view text) {
  Requirement requirement;
  std::string_view rest = absl::StripAsciiWhitespace(text);
  const bool negated = absl::ConsumePrefix(&rest, "!");
  rest = absl::StripLeadingAsciiWhitespace(rest);
  const std::string_view key = rest.substr(0, rest.find_first_of(" \t=!<>("));
  rest = absl::StripLeadingAsciiWhitespace(rest.substr(key.size()));
  if (!isValidLabelKey(key)) {
    return fail("\"{}\" is not a valid label key", key);
  }
  requirement.key = key;
  if (rest.empty()) {
    requirement.op = negated ? Operator::DoesNotExist : Operator::Exists;
    return requirement;
  }

  static constexpr std::array<std::pair<std::string_view, Operator>, 7> kOperators{
      {{"==", Operator::In},
       {"=", Operator::In},
       {"!=", Operator::NotIn},
       {">", Operator::Gt},
       {"<", Operator::Lt},
       {"in", Operator::In},
       {"notin", Operator::NotIn}}};
  const auto* const found = std::ranges::find_if(
      kOperators, [&](const auto& candidate) { return rest.starts_with(candidate.first); });
  if (negated || found == kOperators.end()) {
    return fail("expected one of =, !=, in, notin, < or > in \"{}\"", text);
  }
  requirement.op = found->second;
  rest = absl::StripLeadingAsciiWhitespace(rest.substr(found->first.size()));
  const bool takes_set = absl::ascii_isalpha(found->first.front());
  if (takes_set && (!absl::ConsumePrefix(&rest, "(") || !absl::ConsumeSuffix(&rest, ")"))) {
    return fail("expected values in parentheses in \"{}\"", text);
  }
  for (const std::string_view value : absl::StrSplit(rest, ',')) {
    requirement.values.emplace_back(absl::StripAsciiWhitespace(value));
  }
  if (!requirement.wellFormed()) {
    return fail("\"{}\" has a value that its operator cannot take", text);
  }
  return requirement;
}

}  // namespace

bool Requirement::accepts(const Symbol* value) const {
  switch (op) {
    case Operator::In:
      return value != nullptr && std::ranges::contains(values, *value);
    case Operator::NotIn:
      return value == nullptr || !std::ranges::contains(values, *value);
    case Operator::Exists:
      return value != nullptr;
    case Operator::DoesNotExist:
      return value == nullptr;
    case Operator::Gt:
    case Operator::Lt:
      break;
  }
  int64_t actual = 0;
  int64_t bound = 0;
  return value != nullptr && values.size() == 1 && absl::SimpleAtoi(value->view(), &actual) &&
         absl::SimpleAtoi(values.front().view(), &bound) &&
         (op == Operator::Gt ? actual > bound : actual < bound);
}

bool Requirement::wellFormed() const {
  if (!std::ranges::all_of(values, isValidLabelValue, &Symbol::view)) {
    return false;
  }
  if (op == Operator::Gt || op == Operator::Lt) {
    int64_t bound = 0;
    return values.size() == 1 && absl::SimpleAtoi(values.front().view(), &bound);
  }
  return values.empty() == (op == Operator::Exists || op == Operator::DoesNotExist);
}

LabelSelector LabelSelector::matching(const Labels& labels) {
  LabelSelector selector;
  for (const Label& label : labels.all()) {
    selector.requirements.push_back({label.key, Operator::In, {label.value}});
  }
  return selector;
}

Result<LabelSelector> LabelSelector::parse(std::string_view text) {
  LabelSelector selector;
  if (absl::StripAsciiWhitespace(text).empty()) {
    return selector;
  }
  bool in_set = false;
  size_t start = 0;
  for (size_t i = 0; i <= text.size(); ++i) {
    if (i == text.size() || (text[i] == ',' && !in_set)) {
      auto requirement = parseRequirement(text.substr(start, i - start));
      if (!requirement) {
        return fail("invalid selector: {}", requirement.error().message);
      }
      selector.requirements.push_back(*std::move(requirement));
      start = i + 1;
    } else if (text[i] == '(' || text[i] == ')') {
      in_set = text[i] == '(';
    }
  }
  return selector;
}

bool LabelSelector::matches(const Labels& labels) const {
  return !is_null && std::ranges::all_of(requirements, [&](const Requirement& requirement) {
    return requirement.matches(labels);
  });
}

bool NodeSelectorTerm::matches(const Labels& labels, const Symbol* name) const {
  return (!on_labels.empty() || !on_name.empty()) &&
         std::ranges::all_of(on_labels, [&](const Requirement& r) { return r.matches(labels); }) &&
         (name == nullptr ||
          std::ranges::all_of(on_name, [&](const Requirement& r) { return r.accepts(name); }));
}

bool NodeSelector::matches(const Labels& labels, const Symbol* name) const {
  return std::ranges::any_of(
      terms, [&](const NodeSelectorTerm& term) { return term.matches(labels, name); });
}

}  // namespace ebbway
