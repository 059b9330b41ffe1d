#include "pkg/controllers/offer_writer.h"

#include "pkg/json/writer.h"
#include "pkg/mirror/resources.h"

namespace ebbway {
namespace {

Result<> unlessRaceLost(Result<kube::Reply> reply) {
  const Result<std::string> body = kube::successBody(std::move(reply));
  return body || failedAs(ErrorKind::Conflict, body) ? Result<>{} : std::unexpected(body.error());
}

}  // namespace

Result<> OfferWriter::patch(Kind kind, const ObjectKey& key, std::string body) {
  const Result<> written = unlessRaceLost(
      client_.patch(pathOf(kind, key), kube::kMergePatch, std::move(body), options_));
  return failedAs(ErrorKind::NotFound, written) ? Result<>{} : written;
}

Result<> OfferWriter::publish(const Pod& pod, const PodScheduling* existing, const Offer& offer,
                              Time now) {
  json::Writer out;
  out.object([&] {
    out.field("apiVersion", "ebbway.io/v1alpha1").field("kind", "PodScheduling");
    out.key("metadata").object([&] {
      out.field("name", pod.key.name);
      if (existing) {
        out.field("resourceVersion", existing->resource_version);
      }
      out.key("ownerReferences").beginArray().object([&] {
        out.field("apiVersion", "v1").field("kind", "Pod").field("controller", true);
        out.field("name", pod.key.name).field("uid", pod.uid);
      });
      out.endArray();
    });
    out.key("spec").object([&] {
      out.key("potentialNodes").values(offer.nodes).key("ruledOutNodes").values(offer.ruled_out);
      out.field("offerGeneration", existing ? existing->generation + 1 : 1);
      out.field("offeredAt", formatTime(now)).key("selectedNode").null();
    });
  });
  if (existing) {
    return patch(Kind::PodScheduling, pod.key, out.str());
  }
  return unlessRaceLost(
      client_.post(resourceOf(Kind::PodScheduling, pod.key.ns).paths.front(), out.str(), options_));
}

Result<> OfferWriter::select(const PodScheduling& scheduling, const Symbol& node) {
  return patch(
      Kind::PodScheduling, scheduling.key,
      fmt::format(R"({{"metadata":{{"resourceVersion":{}}},"spec":{{"selectedNode":{}}}}})",
                  json::quoted(scheduling.resource_version.view()), json::quoted(node.view())));
}

Result<> OfferWriter::annotate(const Pod& pod, std::string_view key, std::string_view value) {
  return patch(Kind::Pod, pod.key,
               fmt::format(R"({{"metadata":{{"uid":{},"annotations":{{"{}":{}}}}}}})",
                           json::quoted(pod.uid.view()), key, json::quoted(value)));
}

}  // namespace ebbway
