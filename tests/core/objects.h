#pragma once

#include <gmock/gmock.h>

#include "pkg/predicates/pod_fit.h"
#include "tests/fixtures/cluster.h"
#include "tests/fixtures/manifest.h"

// Shorthand for the tables in this folder. Text parameters are YAML fields in flow style.
namespace ebbway {

using absl::Substitute;
using Objects = std::vector<std::string>;

inline std::string podWith(std::string_view spec, std::string_view metadata = {},
                           std::string_view key = "new", std::string_view status = {}) {
  return manifest(Kind::Pod, key, Substitute("spec: {$0}, status: {$1}", spec, status), metadata);
}

inline std::string podOn(std::string_view node, std::string_view key, std::string_view spec = {},
                         std::string_view metadata = {}, std::string_view status = {}) {
  return podWith(Substitute("nodeName: $0, $1", node, spec), metadata, key, status);
}

inline constexpr std::string_view kDeleting = "deletionTimestamp: '2026-01-01T00:00:00Z'";

// Whether the pod fits the node n1, which is a plain one unless `cluster` has its own.
struct FitCase {
  std::string_view name;
  Objects cluster;
  std::string pod;
  // Empty if it fits.
  std::string_view reasons;
  FitStatus status = reasons.empty() ? FitStatus::Fits : FitStatus::Unresolvable;
  std::optional<Kind> unread;
  // Whether the pod stands for one that is yet to be created.
  bool replacement = false;
};

inline void expectFits(std::initializer_list<FitCase> cases) {
  const PredicateSet predicates = PredicateSet::all();
  for (const FitCase& test : cases) {
    Objects objects{NodeBuilder{"n1"}};
    objects.append_range(test.cluster);
    Snapshot snapshot = snapshotOf(objects);
    if (test.unread) {
      snapshot.setKnown(*test.unread, false);
    }
    const Pod given = incoming(test.pod, snapshot);
    const Pod pod = test.replacement ? replacementFor(given) : given;
    const Fit fit = PodFit{snapshot, pod, predicates}.check(*snapshot.node("n1"));
    EXPECT_EQ(fit.text(), test.reasons) << test.name;
    EXPECT_EQ(fit.status, test.status) << test.name;
  }
}

}  // namespace ebbway
