#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "pkg/api/labels.h"
#include "pkg/base/result.h"

namespace ebbway {

enum class Operator : uint8_t { In, NotIn, Exists, DoesNotExist, Gt, Lt };

struct Requirement {
  Symbol key;
  Operator op = Operator::In;
  std::vector<Symbol> values;

  // `value` is null when the label is absent.
  bool accepts(const Symbol* value) const;
  bool matches(const Labels& labels) const { return accepts(labels.find(key)); }
  // Whether Kubernetes would take these operands for this operator.
  bool wellFormed() const;
  bool operator==(const Requirement&) const = default;
};

// With no requirements it matches everything; Kubernetes' null selector is `nothing()`.
struct LabelSelector {
  std::vector<Requirement> requirements;
  bool is_null = false;

  static LabelSelector nothing() { return {.is_null = true}; }
  static LabelSelector matching(const Labels& labels);
  // kubectl's -l syntax: "a=b, c!=d, e in (f,g), h notin (i), j, !k, l>1".
  static Result<LabelSelector> parse(std::string_view text);

  bool matches(const Labels& labels) const;
  bool matchesEverything() const { return !is_null && requirements.empty(); }
  bool operator==(const LabelSelector&) const = default;
};

struct NodeSelectorTerm {
  std::vector<Requirement> on_labels;
  std::vector<Requirement> on_name;

  // An empty term matches nothing. With a null `name`, the name is not checked.
  bool matches(const Labels& labels, const Symbol* name) const;
  bool operator==(const NodeSelectorTerm&) const = default;
};

// Matches when any term does.
struct NodeSelector {
  std::vector<NodeSelectorTerm> terms;

  bool matches(const Labels& labels, const Symbol* name) const;
  bool operator==(const NodeSelector&) const = default;
};

}  // namespace ebbway
