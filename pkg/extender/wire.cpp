#include "pkg/extender/wire.h"

#include "pkg/decode/decode.h"
#include "pkg/json/writer.h"

namespace ebbway::wire {
namespace {

std::shared_ptr<Pod> podOf(json::View root) {
  if (!root.isObject()) {
    throw InputError("the request is not a JSON object");
  }
  const json::View pod = root.fieldIgnoringCase("Pod");
  if (!pod) {
    throw InputError("the request has no Pod");
  }
  return decodeAs<Pod>(pod);
}

json::View::Range withinLimit(json::View::Range nodes) {
  if (nodes.size() > kMaxNodes) {
    throw InputError("the request has more than the limit of {} nodes", kMaxNodes);
  }
  return nodes;
}

json::View::Range wholeNodesOf(json::View root) {
  return withinLimit(root.fieldIgnoringCase("Nodes")["items"].elements());
}

std::string_view required(json::View text, std::string_view what) {
  if (text.string().empty()) {
    throw InputError("{} is empty", what);
  }
  return text.string();
}

}  // namespace

Result<NodesRequest> parseNodesRequest(const std::string& body) {
  return catchInputError([&] {
    NodesRequest request{orThrow(json::Document::parse(body))};
    const json::View root = request.document.root();
    request.pod = podOf(root);
    if (const json::View names = root.fieldIgnoringCase("NodeNames")) {
      const json::View::Range elements = withinLimit(names.elements());
      request.names.reserve(elements.size());
      for (const json::View name : elements) {
        request.names.push_back(required(name, "a node's name"));
      }
    } else if (root.fieldIgnoringCase("Nodes")) {
      request.whole_nodes.emplace();
      for (const json::View node : wholeNodesOf(root)) {
        request.names.push_back(required(node["metadata"]["name"], "a node's metadata.name"));
        request.whole_nodes->push_back(decodeAs<Node>(node));
      }
    } else {
      throw InputError("the request has neither NodeNames nor Nodes");
    }
    return request;
  });
}

Result<PreemptRequest> parsePreemptRequest(const std::string& body) {
  return catchInputError([&] {
    const json::Document document = orThrow(json::Document::parse(body));
    PreemptRequest request{podOf(document.root())};
    const json::View meta = document.root().fieldIgnoringCase("NodeNameToMetaVictims");
    const json::View whole = document.root().fieldIgnoringCase("NodeNameToVictims");
    if (!meta && !whole) {
      throw InputError("the request has neither NodeNameToMetaVictims nor NodeNameToVictims");
    }
    const bool by_uid = !meta.fields().empty();
    for (const json::View node : withinLimit((by_uid ? meta : whole).fields())) {
      Proposal& proposal = request.proposals.emplace_back(node.key());
      for (const json::View victim : node.fieldIgnoringCase("Pods").elements()) {
        proposal.victim_uids.emplace_back(
            required(by_uid ? victim.fieldIgnoringCase("UID") : victim["metadata"]["uid"],
                     "a victim's UID"));
      }
      request.violations.push_back(node.fieldIgnoringCase("NumPDBViolations").integer());
    }
    return request;
  });
}

std::string filterReply(const NodesRequest& request, const FilterAnswer& answer) {
  json::Writer out;
  const auto write_failures = [&](std::string_view key, bool unresolvable) {
    out.key(key).object([&] {
      for (const FilterAnswer::Failure& failure : answer.failed) {
        if (failure.unresolvable == unresolvable) {
          out.field(request.names[failure.node], failure.reason);
        }
      }
    });
  };
  out.beginObject();
  if (request.whole_nodes) {
    const json::View::Range nodes = wholeNodesOf(request.document.root());
    out.key("Nodes").beginObject().key("items").array([&] {
      for (const size_t node : answer.passed) {
        out.value(nodes[node]);
      }
    });
    out.endObject();
  } else {
    out.key("NodeNames").array([&] {
      for (const size_t node : answer.passed) {
        out.value(request.names[node]);
      }
    });
  }
  write_failures("FailedNodes", false);
  write_failures("FailedAndUnresolvableNodes", true);
  return out.field("Error", "").endObject().str();
}

std::string prioritizeReply(const NodesRequest& request, std::span<const int> scores) {
  json::Writer out;
  out.array([&] {
    for (size_t i = 0; i < scores.size(); ++i) {
      out.object([&] { out.field("Host", request.names[i]).field("Score", scores[i]); });
    }
  });
  return out.str();
}

std::string preemptReply(std::span<const Proposal> proposals, std::span<const int64_t> violations) {
  json::Writer out;
  out.beginObject().key("NodeNameToMetaVictims").beginObject();
  for (size_t i = 0; i < proposals.size(); ++i) {
    out.key(proposals[i].node.view()).object([&] {
      out.key("Pods").objects(proposals[i].victim_uids,
                              [&](const Symbol& uid) { out.field("UID", uid); });
      out.field("NumPDBViolations", i < violations.size() ? violations[i] : 0);
    });
  }
  return out.endObject().endObject().str();
}

}  // namespace ebbway::wire
