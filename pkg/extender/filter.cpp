#include <spdlog/spdlog.h>

#include <algorithm>
#include <map>

#include "pkg/base/text.h"
#include "pkg/extender/extender.h"

namespace ebbway {
namespace {

// One text for every state of the exchange, because text that changes makes the scheduler spin.
constexpr std::string_view kHeldForClaims =
    "node(s) not yet allowed by the drivers of ebbway.io/claims";

// With fewer nodes than this, the scheduler has sent all that fit.
constexpr size_t kSmallestSample = 100;

// Keeps our best nodes. A few that the mirror has yet to see stay too: they may be new and empty.
std::vector<size_t> shortened(const std::vector<size_t>& passed,
                              const std::vector<const NodeInfo*>& nodes, const Snapshot& snapshot,
                              const Pod& pod, const Config& config, Random& random) {
  std::vector<const NodeInfo*> known;
  std::vector<size_t> known_at;
  std::vector<size_t> kept;
  known.reserve(passed.size());
  known_at.reserve(passed.size());
  for (const size_t index : passed) {
    if (nodes[index]) {
      known.push_back(nodes[index]);
      known_at.push_back(index);
    } else if (kept.size() < config.shortlist.size) {
      kept.push_back(index);
    }
  }
  const std::vector<Rank> ranks = rankNodes({snapshot, pod, known, random}, config.scoring);
  for (const size_t best : shortlist(known, ranks, config.shortlist.size, random)) {
    kept.push_back(known_at[best]);
  }
  return kept;
}

}  // namespace

Result<std::string> Extender::filter(const std::string& body) {
  return wire::parseNodesRequest(body).transform([&](const wire::NodesRequest& request) {
    const wire::FilterAnswer answer = filterNodes(request);
    // With one node left the scheduler does not call prioritize.
    if (answer.passed.size() == 1 && config()->mode == Mode::Enforce) {
      store_.assume(*request.pod, request.names[answer.passed.front()]);
    }
    return wire::filterReply(request, answer);
  });
}

wire::FilterAnswer Extender::filterNodes(const wire::NodesRequest& request) {
  const Call call = begin(request);
  const Config& config = call.config;
  const bool observing = config.mode == Mode::Observe;
  const std::optional<Exchange> exchange = exchangeFor(call);
  const bool shorten = config.shortlist.enabled && !observing && !exchange &&
                       call.freshness == Freshness::Current &&
                       call.snapshot.nodeCount() >= config.shortlist.min_cluster_nodes &&
                       !history_.wasAsked(call.pod);

  PredicateSet predicates = config.filter_predicates;
  if (call.freshness != Freshness::Current) {
    // The scheduler has run its own predicates on better data than ours.
    predicates.enabled &= PredicateSet::own().enabled;
  }
  const PodFit pod_fit{call.snapshot, call.pod, predicates};
  const bool checks = pod_fit.checksAnything();
  const std::vector<const NodeInfo*> nodes =
      checks || shorten ? call.snapshot.nodesNamed(request.names)
                        : std::vector<const NodeInfo*>(request.names.size());

  wire::FilterAnswer answer;
  answer.passed.reserve(nodes.size());
  std::map<std::string_view, size_t> rejections;
  for (size_t i = 0; i < nodes.size(); ++i) {
    if (checks && nodes[i]) {
      if (const Fit fit = pod_fit.check(*nodes[i]); fit.rejected()) {
        ++rejections[fit.reasons.front().name()];
        if (!observing) {
          answer.failed.push_back({i, fit.text(), fit.status == FitStatus::Unresolvable});
          continue;
        }
      }
    }
    answer.passed.push_back(i);
  }
  for (const auto& [reason, count] : rejections) {
    hooks_.on_rejected(reason, count, config.mode);
    spdlog::log(observing ? spdlog::level::info : spdlog::level::debug, "{} {} for pod {}: {}",
                observing ? "would reject" : "rejected", countOf(count, "node"), call.pod.key,
                reason);
  }

  const size_t fitting = answer.passed.size();
  if (exchange) {
    holdForClaims(call, *exchange, request, answer);
  } else if (shorten && fitting > config.shortlist.size) {
    const std::scoped_lock lock{random_mutex_};
    answer.passed = shortened(answer.passed, nodes, call.snapshot, call.pod, config, random_);
  }
  history_.record(call.pod, answer.passed.size() < fitting ||
                                (fitting == 0 && nodes.size() >= kSmallestSample));
  return answer;
}

void Extender::holdForClaims(const Call& call, const Exchange& exchange,
                             const wire::NodesRequest& request, wire::FilterAnswer& answer) const {
  const size_t held = std::erase_if(answer.passed, [&](size_t node) {
    const bool allowed = exchange.allowed.contains(Symbol{request.names[node]});
    if (!allowed) {
      answer.failed.push_back({node, std::string{kHeldForClaims}});
    }
    return !allowed;
  });
  if (held > 0) {
    hooks_.on_rejected("HeldForClaims", held, call.config.mode);
  }
  hooks_.on_claims(
      call.pod, {.sample_missed = answer.passed.empty() && anyHasRoom(exchange.allowed, call.pod,
                                                                      call.snapshot, call.config)});
}

}  // namespace ebbway
