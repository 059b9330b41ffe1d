#pragma once

#include "tests/e2e/drain/support.h"

namespace ebbway::harness {

// What a drain did, and in what order, from its `-o json`.
class Timeline {
 public:
  Timeline(int status, const Pool& pool, const Args& args) {
    for (const std::string_view line :
         absl::StrSplit(drainExpecting(status, pool, concat(args, {"-o", "json"})), '\n')) {
      if (line.starts_with('{')) {
        events_.push_back(orThrow(json::Document::parse(std::string{line})));
      }
    }
  }

  // Each node stays down for a second, so that those which may overlap do.
  static Timeline ofUpgrade(const Pool& pool, const Args& more = {}) {
    return {
        0, pool,
        concat({"-l", pool.selector(), "--rolling", "--run=true", "--settle=1s", "--timeout=40s"},
               more)};
  }

  // The nodes that were down as each command started, its own included.
  std::vector<std::set<std::string>> downTogether() const {
    std::vector<std::set<std::string>> moments;
    std::set<std::string> down;
    for (const json::Document& event : events_) {
      const std::string node{event.root()["node"].string()};
      if (event.root()["event"].string() == "CommandStarted") {
        down.insert(node);
        moments.push_back(down);
      } else if (event.root()["event"].string() == "Uncordoned") {
        down.erase(node);
      }
    }
    return moments;
  }

  // The events of these kinds, in order.
  Args only(const Args& kinds) const {
    Args found;
    for (const json::Document& event : events_) {
      if (const std::string kind{event.root()["event"].string()};
          std::ranges::contains(kinds, kind)) {
        found.push_back(kind);
      }
    }
    return found;
  }

  // The reasons of its plan's "blockers" or "warnings".
  Args planned(std::string_view list) const {
    Args reasons;
    for (const json::Document& event : events_) {
      for (const json::View node : event.root()["plan"]["nodes"].elements()) {
        for (const json::View each : node[list].elements()) {
          reasons.emplace_back(each["reason"].string());
        }
      }
    }
    return reasons;
  }

 private:
  std::vector<json::Document> events_;
};

}  // namespace ebbway::harness
