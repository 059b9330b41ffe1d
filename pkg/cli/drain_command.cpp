#include <absl/strings/ascii.h>
#include <spdlog/spdlog.h>
#include <unistd.h>

#include <algorithm>
#include <iostream>

#include "pkg/actuator/dry_run_calls.h"
#include "pkg/actuator/eviction.h"
#include "pkg/actuator/kube_actuator.h"
#include "pkg/actuator/mark_json.h"
#include "pkg/actuator/release_calls.h"
#include "pkg/actuator/rights.h"
#include "pkg/base/text.h"
#include "pkg/cli/drain_flags.h"
#include "pkg/cli/drain_log.h"
#include "pkg/cli/stop_signals.h"
#include "pkg/controllers/live_view.h"
#include "pkg/controllers/run_lock.h"
#include "pkg/controllers/runner.h"
#include "pkg/drain/start_first.h"
#include "pkg/executor/undo.h"
#include "pkg/planner/planner.h"

namespace ebbway::cli {
namespace {

using executor::EventKind;
using executor::Marks;

bool wasInterrupted() { return stopSignals() > 0; }

bool userAgrees() {
  std::cerr << "Drain these nodes? [y/N] ";
  std::string answer;
  std::getline(std::cin, answer);
  answer = absl::AsciiStrToLower(absl::StripAsciiWhitespace(answer));
  return answer == "y" || answer == "yes";
}

Errand errandOf(const DrainFlags& flags) {
  using enum Errand;
  if (flags.abort || flags.dry_run) {
    return flags.abort ? Abort : DryRun;
  }
  return flags.rolling ? Upgrade : Drain;
}

struct Agreed {
  executor::DrainRequest request;
  executor::Start start;
};

class DrainSession {
 public:
  DrainSession(const DrainFlags& flags, kube::Client& client, const Config& config)
      : flags_(flags),
        client_(client),
        config_(config),
        view_(client, config),
        log_(flags.output.isData()) {}

  Answer undo() {
    const RunLock lock{client_, flags_.lease};
    if (!acquire(lock)) {
      return Answer::No;
    }
    executor::Undo undo{look(), kUndoLimit, systemNow()};
    return run(undo, lock, [](const executor::Step& /*step*/) {});
  }

  Answer drain() {
    std::optional<Agreed> agreed = prepare(look());
    if (!agreed || flags_.dry_run) {
      return agreed && !agreed->start.partial ? end(EventKind::Done, "the dry run changed nothing")
                                              : Answer::No;
    }
    if (!flags_.yes && !userAgrees()) {
      return end(EventKind::Refused, "nothing was changed");
    }
    countStopSignals();
    const RunLock lock{client_, flags_.lease};
    if (!acquire(lock)) {
      return Answer::No;
    }
    const Snapshot snapshot = look();
    const Marks marks = marksIn(snapshot);
    if (!isFreeOfOtherRuns(marks)) {
      return Answer::No;
    }
    executor::Executor executor{std::move(agreed->request), agreed->start, snapshot, marks,
                                systemNow()};
    return run(executor, lock,
               [&](const executor::Step& step) { log_.showStatus(executor.progress(), step); });
  }

 private:
  static constexpr Duration kUndoLimit = std::chrono::minutes{1};

  Answer end(EventKind kind, std::string message) {
    log_.tell({kind, {}, {}, std::move(message)});
    return kind == EventKind::Done ? Answer::Yes : Answer::No;
  }

  executor::Situation observe(const RunLock& lock) const {
    executor::Situation situation{.stale = view_.whyStale(),
                                  .muted = lock.isHeld() ? "" : "the Lease cannot be renewed",
                                  .rival = lock.rival(),
                                  .interrupts = stopSignals()};
    situation.snapshot = view_.snapshot();
    for (const Kind kind : kKindsForDrains) {
      if (!situation.snapshot.knows(kind)) {
        situation.stale = fmt::format("cannot follow the cluster: {} may no longer be listed",
                                      infoOf(kind).plural);
      }
    }
    return situation;
  }

  Answer run(executor::Reconciler& reconciler, const RunLock& lock,
             const std::function<void(const executor::Step&)>& show) {
    KubeActuator actuator{client_, flags_.command};
    bool done = false;
    runToEnd(reconciler, actuator,
             {.observe = [&] { return observe(lock); },
              .on_step =
                  [&](const executor::Step& step) {
                    std::ranges::for_each(step.events, tell_);
                    show(step);
                    done = step.last && step.events.back().kind == EventKind::Done;
                  }});
    return done ? Answer::Yes : Answer::No;
  }

  Snapshot look() const {
    constexpr Duration kSyncLimit = std::chrono::minutes{5};
    Progress progress;
    for (const Time deadline = systemNow() + kSyncLimit;
         systemNow() < deadline && !wasInterrupted(); std::this_thread::sleep_for(Duration{20})) {
      if (view_.whyStale().empty()) {
        return view_.snapshot();
      }
      progress.update("Reading the cluster");
    }
    throw InputError("could not read the cluster; `ebbway snapshot` may say why");
  }

  bool acquire(const RunLock& lock) {
    const Result<> acquired = lock.acquire(wasInterrupted, tell_);
    if (failedAs(ErrorKind::Conflict, acquired)) {
      end(EventKind::Refused, acquired.error().message);
      return false;
    }
    orThrow(acquired);
    return true;
  }

  bool isFreeOfOtherRuns(const Marks& marks) {
    const std::optional<std::string> other = executor::otherRunIn(marks, flags_.runName());
    if (other) {
      end(EventKind::Refused,
          fmt::format(
              "`ebbway {}` has not finished. Run it again, or undo it with `ebbway drain --abort`",
              *other));
    }
    return !other;
  }

  // Why the first pod that is to start first may not be released, if it may not. A policy can
  // refuse that as well as a role.
  std::optional<std::string> whyReleasesAreRefused(const PlanReport& report) const {
    for (const planner::NodePlan& node : report.plan.nodes) {
      const auto first = std::ranges::find(node.warnings, planner::WarningReason::StartsFirst,
                                           &planner::Warning::reason);
      if (first == node.warnings.end()) {
        continue;
      }
      const Snapshot& snapshot = report.snapshot;
      const Pod& pod = *snapshot.find<Pod>(first->pod);
      const Result<> tried = releasePod(
          client_, pod, Release::planFor(pod, snapshot, systemNow(), false),
          *snapshot.find<Deployment>({pod.key.ns, replicaSetOf(pod, snapshot)->owner_name}), {},
          true);
      const bool refused =
          failedAs(ErrorKind::Forbidden, tried) || failedAs(ErrorKind::Invalid, tried);
      return refused ? std::optional{tried.error().message} : std::nullopt;
    }
    return std::nullopt;
  }

  // Turns start-first off, if it is only the default and cannot be done.
  PlanReport planOf(DrainStyle style, std::span<const Symbol> nodes, const Snapshot& snapshot,
                    const Marks& marks, executor::DrainRequest& request) {
    request.plan.dry_runs =
        dryRunsFor(client_, nodes, {snapshot, request.plan, style}, !request.evict_anyway);
    PlanReport report{snapshot, style, RuleSet::Eviction,
                      planDrain(style, snapshot, marks, nodes, request, request.plan)};
    if (const std::optional<std::string> why =
            request.plan.start_first_is_default ? whyReleasesAreRefused(report) : std::nullopt) {
      log_.tell({EventKind::Warning,
                 {},
                 {},
                 "no replacement starts first, for that takes the right to patch pods: " + *why});
      request.plan.start_first = false;
      report.plan = planDrain(style, snapshot, marks, nodes, request, request.plan);
    }
    std::vector<Kind> missing;
    for (const KindInfo& info : allKinds()) {
      if (!snapshot.knows(info.kind)) {
        missing.push_back(info.kind);
      }
    }
    report.unchecked = uncheckedFor(nodes, std::move(missing), snapshot);
    return report;
  }

  // Shows the plan. Empty if the drain is refused.
  std::optional<Agreed> prepare(const Snapshot& snapshot) {
    const Marks marks = marksIn(snapshot);
    if (!isFreeOfOtherRuns(marks)) {
      return std::nullopt;
    }
    const std::optional<executor::Unfinished> unfinished = executor::unfinishedIn(marks);
    if (!unfinished) {
      return prepareAfresh(executor::withoutOurHolds(snapshot, marks), marks);
    }
    // The nodes were fixed at the start, and whatever blocks one now is waited for.
    const std::vector<Symbol>& left = unfinished->left_to_drain;
    Agreed agreed{flags_.request(unfinished->nodes, config_)};
    log_.tell(
        {EventKind::Resumed,
         {},
         {},
         fmt::format("{} of {} left to drain", left.size(), countOf(unfinished->nodes, "node"))});
    if (!left.empty()) {
      log_.showPlan(planOf(waveStyleOf(agreed.request), left, snapshot, marks, agreed.request));
    }
    return agreed;
  }

  std::optional<Agreed> prepareAfresh(const Snapshot& snapshot, const Marks& marks) {
    const std::vector<Symbol> nodes = chooseNodes(flags_, snapshot);
    executor::DrainRequest request = flags_.request(nodes.size(), config_);
    PlanReport report = planOf(request.style, nodes, snapshot, marks, request);
    executor::Start start = executor::Start::of(report.plan, snapshot, request);
    if (flags_.deleted && !start.nodes.empty()) {
      const std::vector<Symbol> going{std::from_range,
                                      start.nodes | std::views::transform(&Node::name)};
      planner::PlanOptions once_gone = request.plan;
      once_gone.deleted = true;
      report.once_deleted = planner::planTogether(snapshot, going, once_gone);
    }
    log_.showPlan(report);
    const bool refused_by_api = flags_.dry_run && !apiGrantsAll(report, request);
    if (start.nodes.empty() || (start.partial && !flags_.skip_blocked) ||
        (report.once_deleted && !report.once_deleted->allDrainable())) {
      end(EventKind::Refused, fmt::format("the plan is blocked, so nothing was changed{}",
                                          start.nodes.empty() || !start.partial
                                              ? ""
                                              : "; --skip-blocked drains the other nodes"));
      return std::nullopt;
    }
    return refused_by_api ? std::nullopt
                          : std::optional{Agreed{std::move(request), std::move(start)}};
  }

  // An operator's refusal is part of the plan, and so is one that a replacement will lift.
  bool apiGrantsAll(const PlanReport& report, const executor::DrainRequest& request) {
    const planner::PodRules rules{report.snapshot, request.plan, DrainStyle::EachNode};
    bool all = true;
    for (const planner::NodePlan& node : report.plan.nodes) {
      for (const PodPtr& pod : node.drainable() || !flags_.shrink
                                   ? report.snapshot.node(node.name)->pods()
                                   : std::span<const PodPtr>{}) {
        if (fateUnderKubectl(*pod, report.snapshot) == Fate::Stays) {
          continue;
        }
        const executor::Evict::Answer reply = askToEvict(client_, {pod}, true, {});
        if (reply.verdict != executor::Evict::Answer::Verdict::Granted) {
          const planner::Exit& exit = rules.exitOf(*pod);
          const bool expected = exit.cleared_by_operator || exit.starts_first || Release::of(*pod);
          log_.tell({expected ? EventKind::Warning : EventKind::Refused, node.name, pod->key,
                     reply.message});
          all = all && expected;
        }
      }
    }
    return all;
  }

  const DrainFlags& flags_;
  kube::Client& client_;
  const Config& config_;
  const LiveView view_;
  DrainLog log_;
  const std::function<void(const executor::DrainEvent&)> tell_ =
      std::bind_front(&DrainLog::tell, &log_);
};

Answer runDrain(const DrainFlags& flags) {
  flags.check();
  if (!flags.yes && !flags.dry_run && !flags.abort && isatty(STDIN_FILENO) != 1) {
    throw InputError("there is no terminal to ask at, so pass --yes");
  }
  if (!flags.command.empty() && !flags.dry_run && !flags.abort) {
    orThrow(checkShell());
  }
  // The mirror logs for a server. Here the drain says what it waits for.
  spdlog::set_level(spdlog::level::off);
  const Config config = orThrow(flags.source.config());
  const auto client = orThrow(flags.source.connect());
  orThrow(checkRights(*client, errandOf(flags), ObjectKey::parse(flags.lease),
                      flags.start_first == true));
  DrainSession session{flags, *client, config};
  return flags.abort ? session.undo() : session.drain();
}

}  // namespace

Command drainCommand() {
  const auto flags = std::make_shared<DrainFlags>();
  flags->rules = "eviction";
  return {.name = "drain",
          .summary = "Drain nodes so that no pod is stranded and no service goes down",
          .examples =
              "  ebbway drain node-1 node-2\n"
              "  ebbway drain -l pool=web --rolling --max-unavailable 20% --reboots \\\n"
              "    --run 'ssh \"$NODE\" sudo upgrade-and-reboot'\n"
              "  ebbway drain --shrink --dry-run\n\n"
              "Exit status: 0 done, 1 refused or stopped, 2 could not run.",
          .options = flags->drainOptions(),
          .run = [flags] { return runDrain(*flags); }};
}

}  // namespace ebbway::cli
