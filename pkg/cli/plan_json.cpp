#include "pkg/cli/plan_report.h"

namespace ebbway::cli {
namespace {

void writeBlocker(json::Writer& out, const planner::Blocker& blocker) {
  out.field("pod", blocker.pod.str()).field("reason", blocker.reason);
  out.field("message", blocker.message).field("fix", blocker.fix);
  out.field("clearsByWaiting", blocker.clears_by_waiting);
  out.field("workload", blocker.workload).field("constraint", blocker.constraint);
  out.key("budgets").values(blocker.budgets | std::views::transform(&ObjectKey::str));
}

void writeVerdict(json::Writer& out, const planner::NodePlan& node) {
  out.field("drainable", node.drainable());
  out.key("blockers").objects(node.blockers, std::bind_front(writeBlocker, std::ref(out)));
  out.key("warnings").objects(node.warnings, [&](const planner::Warning& warning) {
    out.field("pod", warning.pod.str()).field("reason", nameOf(warning.reason));
    out.field("message", warning.message);
  });
  out.key("moves").objects(node.moves, [&](const planner::Move& move) {
    out.field("pod", move.pod.str()).field("to", move.to).field("step", move.step);
    out.field("certain", move.certain);
  });
}

void writeNodes(json::Writer& out, const PlanReport& report) {
  std::span<const planner::NodePlan> deleted;
  if (report.once_deleted) {
    deleted = report.once_deleted->nodes;
  }
  out.objects(report.plan.nodes, [&](const planner::NodePlan& node) {
    const NodeUse use = NodeUse::of(*report.snapshot.node(node.name));
    out.field("name", node.name).field("cpuPercent", use.cpu_percent);
    out.field("memoryPercent", use.memory_percent).field("pods", use.pods);
    out.field("status", statusOf(report.snapshot.node(node.name)->node()))
        .field("rules", nameOf(node.rules));
    writeVerdict(out, node);
    if (!deleted.empty() && deleted.front().name == node.name) {
      out.key("onceDeleted").object([&] { writeVerdict(out, deleted.front()); });
      deleted = deleted.subspan(1);
    }
  });
}

void writeSpares(json::Writer& out, std::span<const planner::Spare> spares) {
  out.objects(spares, [&](const planner::Spare& spare) {
    out.field("name", spare.name).field("copyOf", spare.copy_of);
  });
}

void writePlanFields(json::Writer& out, const PlanReport& report) {
  const planner::Plan& plan = report.plan;
  out.field("tight", plan.tight);
  if (report.style == DrainStyle::Rolling) {
    out.key("waves").array([&] {
      for (const std::vector<Symbol>& wave : plan.waves) {
        out.values(wave);
      }
    });
  }
  if (const std::optional<planner::Estimate>& estimate = plan.estimate) {
    out.field("estimatedSeconds", std::chrono::ceil<std::chrono::seconds>(estimate->total).count());
    out.field("slowestWorkload", estimate->slowest);
    out.field("boundBy", estimate->is_bound_by_slowest ? estimate->slowest : "");
  }
  if (report.style == DrainStyle::Shrink) {
    const Resources freed = report.freed();
    out.key("freed").object([&] {
      out.key("nodes").values(plan.waves | std::views::join);
      out.field("cpuMillis", freed.cpu).field("memoryBytes", freed.memory);
    });
  }
  if (!plan.spares.empty()) {
    writeSpares(out.key("surge"), plan.spares);
  }
  if (plan.shortfall) {
    out.key("moreNodes").object([&] {
      out.field("count", plan.shortfall->spares.size());
      out.field("stillStranded", plan.shortfall->still_stranded);
      writeSpares(out.key("nodes"), plan.shortfall->spares);
    });
  }
}

}  // namespace

void writeUnchecked(json::Writer& out, std::span<const Kind> kinds) {
  out.key("unchecked").values(kinds | std::views::transform([](Kind kind) {
                                return infoOf(kind).name;
                              }));
}

void writePlan(json::Writer& out, const PlanReport& report) {
  out.object([&] {
    out.field("rules", nameOf(report.rules));
    writeNodes(out.key("nodes"), report);
    if (report.style != DrainStyle::EachNode) {
      writePlanFields(out, report);
    }
    writeUnchecked(out, report.unchecked);
    out.key("pinningWorkloads").objects(rankPinningWorkloads(report.plan), [&](const auto& each) {
      out.field("workload", each.workload).field("nodes", each.nodes);
      out.field("onlyBlockerOn", each.only_blocker_on).key("reasons").values(each.reasons);
    });
  });
}

}  // namespace ebbway::cli
