#pragma once

#include "pkg/json/view.h"
#include "tests/harness/process.h"

namespace ebbway::harness {

inline Args textsOf(json::View array) {
  Args texts;
  for (const json::View element : array.elements()) {
    texts.emplace_back(element.string());
  }
  return texts;
}

// The reasons of a node's "blockers" or "warnings".
inline Args reasonsIn(json::View findings) {
  Args reasons;
  for (const json::View finding : findings.elements()) {
    reasons.emplace_back(finding["reason"].string());
  }
  return reasons;
}

}  // namespace ebbway::harness
