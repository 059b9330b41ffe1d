#include "pkg/actuator/node_lease.h"

#include "pkg/decode/fields.h"
#include "pkg/json/writer.h"

namespace ebbway {
namespace {

constexpr std::string_view kHolder = "ebbway";
// A renewal that lies in the future by medik8s's clock voids the Lease.
constexpr Duration kClockAllowance = std::chrono::seconds{30};

bool isInForce(json::View spec, Time now) {
  const std::optional<Time> renewed = decode::timestamp(spec["renewTime"]);
  return renewed && *renewed <= now + kClockAllowance &&
         now < *renewed + fromSeconds(spec["leaseDurationSeconds"].integer());
}

std::string leaseOf(const executor::HoldNodeLease& hold, json::View old, Time now) {
  const Node& node = *hold.node;
  const std::string renewed = formatMicroTime(now - kClockAllowance);
  const bool was_ours = old["spec"]["holderIdentity"].string() == kHolder;
  json::Writer out;
  out.object([&] {
    out.field("apiVersion", "coordination.k8s.io/v1").field("kind", "Lease");
    out.key("metadata").object([&] {
      out.field("name", fmt::format("node-{}", node.name()));
      out.field("resourceVersion", old["metadata"]["resourceVersion"].string());
      out.key("ownerReferences").array([&] {
        out.object([&] {
          out.field("apiVersion", "v1").field("kind", "Node");
          out.field("name", node.name()).field("uid", node.uid);
        });
      });
    });
    out.key("spec").object([&] {
      out.field("holderIdentity", kHolder).field("renewTime", renewed);
      out.field("acquireTime", was_ours ? old["spec"]["acquireTime"].string(renewed) : renewed);
      out.field("leaseDurationSeconds", std::min<int64_t>(INT32_MAX, (hold.term + kClockAllowance) /
                                                                         std::chrono::seconds{1}));
      out.field("leaseTransitions",
                old["spec"]["leaseTransitions"].integer() + (old && !was_ours ? 1 : 0));
    });
  });
  return out.str();
}

}  // namespace

executor::HoldNodeLease::Answer holdNodeLease(kube::Client& client,
                                              const executor::HoldNodeLease& hold,
                                              const kube::CallOptions& call) {
  const std::string collection = fmt::format("/apis/coordination.k8s.io/v1/namespaces/{}/leases",
                                             executor::kNodeLeaseNamespace);
  const std::string path =
      fmt::format("{}/node-{}", collection, kube::escape(hold.node->name().view()));
  const Result<json::Document> found = kube::fetch(client, path, call);
  if (failedAs(ErrorKind::Forbidden, found)) {
    return {.refusal = found.error().message};
  }
  if (!found && !failedAs(ErrorKind::NotFound, found)) {
    orThrow(found);
  }
  const json::View old = found ? found->root() : json::View{};
  const std::string_view holder = old["spec"]["holderIdentity"].string();
  const Time now = systemNow();
  const bool gives_up = hold.term == Duration::zero();
  if (holder != kHolder && (gives_up || (!holder.empty() && isInForce(old["spec"], now)))) {
    return {.rival = std::string{holder}};
  }
  Result<std::string> written;
  if (gives_up) {
    written = kube::successBody(
        client.remove(path,
                      fmt::format(R"({{"preconditions":{{"resourceVersion":{}}}}})",
                                  json::quoted(old["metadata"]["resourceVersion"].string())),
                      call));
  } else {
    written = kube::successBody(old ? client.put(path, leaseOf(hold, old, now), call)
                                    : client.post(collection, leaseOf(hold, old, now), call));
  }
  if (failedAs(ErrorKind::Forbidden, written)) {
    return {.refusal = written.error().message};
  }
  orThrow(written);
  return {};
}

}  // namespace ebbway
