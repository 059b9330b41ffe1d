#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "pkg/json/parse.h"
#include "pkg/preemption/choice.h"

// kube-scheduler's requests and our replies, with nodes and victims either named or given whole.
namespace ebbway::wire {

// Twenty times the largest cluster that Kubernetes supports.
inline constexpr size_t kMaxNodes = 100'000;

// For filter and prioritize.
struct NodesRequest {
  json::Document document;
  std::shared_ptr<Pod> pod;
  // These point into `document`.
  std::vector<std::string_view> names;
  // Set if the nodes came whole, in the order of `names`.
  std::optional<std::vector<NodePtr>> whole_nodes;
};

struct PreemptRequest {
  std::shared_ptr<Pod> pod;
  std::vector<Proposal> proposals;
  // The scheduler's count for each proposal, good only for handing back.
  std::vector<int64_t> violations;
};

// Nodes are indexes into the request's. One that is in neither list is left out with no reason.
struct FilterAnswer {
  struct Failure {
    size_t node;
    std::string reason;
    bool unresolvable = true;
  };

  std::vector<size_t> passed;
  std::vector<Failure> failed;
};

Result<NodesRequest> parseNodesRequest(const std::string& body);
Result<PreemptRequest> parsePreemptRequest(const std::string& body);

std::string filterReply(const NodesRequest& request, const FilterAnswer& answer);
std::string prioritizeReply(const NodesRequest& request, std::span<const int> scores);
// Empty proposals are a veto. Violations that are not given are 0.
std::string preemptReply(std::span<const Proposal> proposals,
                         std::span<const int64_t> violations = {});

}  // namespace ebbway::wire
