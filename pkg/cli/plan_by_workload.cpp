#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>

#include "pkg/base/text.h"
#include "pkg/cli/plan_details.h"
#include "pkg/planner/advice.h"

namespace ebbway::cli {
namespace {

constexpr size_t kWorkloadsShown = 15;
constexpr size_t kNodesNamed = 3;

// What a plan says of one workload, or of the nodes themselves.
template <typename Finding>
struct Digest {
  std::string workload;
  std::set<std::string> nodes;
  std::set<ObjectKey> pods;
  // The first for each reason.
  std::vector<const Finding*> findings;
  // It lasts, or does harm.
  bool grave = false;

  std::string someNodes() const { return someOf(std::ranges::to<std::vector>(nodes), kNodesNamed); }
};

bool isGrave(const planner::Blocker& blocker) { return !blocker.clears_by_waiting; }
bool isGrave(const planner::Warning& warning) { return isHarm(warning.reason); }
std::string_view reasonOf(const planner::Blocker& blocker) { return blocker.reason; }
std::string_view reasonOf(const planner::Warning& warning) { return nameOf(warning.reason); }

std::string workloadNamed(const ObjectKey& key, const Snapshot& snapshot) {
  const Pod* pod = snapshot.find<Pod>(key);
  return pod ? workloadOf(*pod, snapshot) : key.str();
}

// The gravest first, and then those on most nodes.
template <typename Finding>
std::vector<Digest<Finding>> digestsOf(const PlanReport& report,
                                       std::vector<Finding> planner::NodePlan::* findings) {
  std::map<std::string, Digest<Finding>> by_name;
  for (const planner::NodePlan& node : report.plan.nodes) {
    for (const Finding& finding : node.*findings) {
      const std::string workload = workloadNamed(finding.pod, report.snapshot);
      Digest<Finding>& digest = by_name[workload.empty() ? finding.message : workload];
      digest.workload = workload;
      digest.nodes.insert(node.name.str());
      digest.pods.insert(finding.pod);
      digest.grave = digest.grave || isGrave(finding);
      if (std::ranges::none_of(digest.findings, [&](const Finding* other) {
            return reasonOf(*other) == reasonOf(finding);
          })) {
        digest.findings.push_back(&finding);
      }
    }
  }
  auto digests = std::ranges::to<std::vector>(by_name | std::views::values | std::views::as_rvalue);
  std::ranges::stable_sort(digests, std::greater{}, [](const Digest<Finding>& digest) {
    return std::pair{digest.grave, digest.nodes.size()};
  });
  return digests;
}

void printHowManyMore(size_t all) {
  if (all > kWorkloadsShown) {
    printLine(fmt::format("  and {} more; -o wide lists all", all - kWorkloadsShown));
  }
}

void printBlockers(const PlanReport& report) {
  auto digests = digestsOf(report, &planner::NodePlan::blockers);
  std::erase_if(digests, [&](const auto& digest) {
    return isMerelyNeeded(*digest.findings.front(), report.style);
  });
  if (!digests.empty()) {
    printLine();
  }
  for (const auto& digest : digests | std::views::take(kWorkloadsShown)) {
    printLine(digest.workload.empty()
                  ? digest.someNodes()
                  : fmt::format("{} blocks {}", digest.workload, digest.someNodes()),
              Tone::Heading);
    for (const planner::Blocker* blocker : digest.findings) {
      printBlocker(*blocker, fmt::format("{}{}",
                                         digest.pods.size() > 1
                                             ? fmt::format("{} pods, such as ", digest.pods.size())
                                             : "",
                                         blocker->pod));
    }
  }
  printHowManyMore(digests.size());
}

void printWarningsOnce(const PlanReport& report) {
  const auto digests = digestsOf(report, &planner::NodePlan::warnings);
  if (!digests.empty()) {
    printHeading("Warnings");
  }
  for (const auto& digest : digests | std::views::take(kWorkloadsShown)) {
    const auto words = digest.findings | std::views::transform([](const planner::Warning* warning) {
                         return fmt::format("{} ({})", warning->message, reasonOf(*warning));
                       });
    const std::string text = fmt::to_string(fmt::join(words, "; "));
    printLine(fmt::format("  {}{}: {}",
                          text.contains(digest.workload) ? "On " : digest.workload + ", on ",
                          digest.someNodes(), text),
              Tone::Doubtful);
  }
  printHowManyMore(digests.size());
}

void printMovesOnce(const PlanReport& report) {
  std::map<std::string, Digest<planner::Move>> by_workload;
  for (const planner::NodePlan& node : report.plan.nodes) {
    for (const planner::Move& move : node.moves) {
      auto& digest = by_workload[workloadNamed(move.pod, report.snapshot)];
      digest.pods.insert(move.pod);
      digest.nodes.insert(move.to.str());
    }
  }
  if (by_workload.empty()) {
    printHeading("No pod needs another node");
    return;
  }
  Table table{{"WORKLOAD", "PODS", "TO"}};
  for (const auto& [workload, digest] : by_workload | std::views::take(kWorkloadsShown)) {
    table.add({{workload}, {std::to_string(digest.pods.size())}, {digest.someNodes()}});
  }
  printHeading("Moves");
  table.print("  ");
  printHowManyMore(by_workload.size());
}

}  // namespace

void printByWorkload(const PlanReport& report) {
  const std::vector<std::vector<Symbol>>& waves = report.plan.waves;
  if (!waves.empty() && report.style == DrainStyle::Rolling) {
    printLine();
    for (size_t i = 0; i < waves.size(); ++i) {
      printLine(fmt::format("Wave {}: {}", i + 1, fmt::join(waves[i], " ")));
    }
  } else if (!waves.empty()) {
    printMovesOnce(report);
  }
  printBlockers(report);
  printWarningsOnce(report);
}

}  // namespace ebbway::cli
