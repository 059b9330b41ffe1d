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

inline std::vector<Args> wavesOf(json::View plan) {
  std::vector<Args> waves;
  for (const json::View wave : plan["waves"].elements()) {
    waves.push_back(textsOf(wave));
  }
  for (const json::View node : plan["nodes"].elements()) {
    if (!plan["waves"] && node["drainable"].boolean()) {
      waves.resize(1);
      waves[0].emplace_back(node["name"].string());
    }
  }
  return waves;
}

// The app of "default/APP-1".
inline std::string appOfPod(std::string_view pod) {
  pod.remove_prefix(pod.find('/') + 1);
  return std::string{pod.substr(0, pod.find('-'))};
}

// The nodes of the pods that stay Pending until those nodes are back, by app.
inline std::map<std::string, Args> waitingOn(json::View plan, const Args& nodes) {
  std::map<std::string, Args> waiting;
  for (const json::View node : plan["nodes"].elements()) {
    for (const json::View warning : node["warnings"].elements()) {
      if (warning["reason"].string() == "WaitsForOwnNode" &&
          std::ranges::contains(nodes, node["name"].string())) {
        waiting[appOfPod(warning["pod"].string())].emplace_back(node["name"].string());
      }
    }
  }
  return waiting;
}

// The moves off those nodes, by step.
inline std::map<int64_t, json::View> movesOf(json::View plan, const Args& wave) {
  std::map<int64_t, json::View> moves;
  for (const json::View node : plan["nodes"].elements()) {
    for (const json::View move : node["moves"].elements()) {
      if (std::ranges::contains(wave, node["name"].string())) {
        moves[move["step"].integer()] = move;
      }
    }
  }
  return moves;
}

}  // namespace ebbway::harness
