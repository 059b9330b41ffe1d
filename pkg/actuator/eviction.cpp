#include "pkg/actuator/eviction.h"

#include "pkg/api/well_known.h"
#include "pkg/json/parse.h"
#include "pkg/json/writer.h"
#include "pkg/mirror/resources.h"

namespace ebbway {

executor::InspectPod::Answer inspectPod(kube::Client& client, const Pod& pod,
                                        const kube::CallOptions& call) {
  const Result<json::Document> now = kube::fetch(client, pathOf(Kind::Pod, pod.key), call);
  if (failedAs(ErrorKind::NotFound, now)) {
    return {};
  }
  const json::Document object = orThrow(now);
  const json::View metadata = object.root()["metadata"];
  return {.lives = metadata["uid"].string() == pod.uid.view() && !metadata["deletionTimestamp"],
          .released = static_cast<bool>(metadata["annotations"][keys::kReleased.view()]),
          .version = std::string{metadata["resourceVersion"].string()}};
}

executor::Evict::Answer askToEvict(kube::Client& client, const executor::Evict& evict, bool dry_run,
                                   const kube::CallOptions& call) {
  using enum executor::Evict::Answer::Verdict;
  const Pod& pod = *evict.pod;
  json::Writer out;
  out.object([&] {
    out.field("apiVersion", "policy/v1").field("kind", "Eviction");
    out.key("metadata").object([&] {
      out.field("name", pod.key.name).field("namespace", pod.key.ns);
    });
    out.key("deleteOptions").object([&] {
      out.key("preconditions").object([&] {
        out.field("uid", pod.uid);
        if (!evict.version.empty()) {
          out.field("resourceVersion", evict.version);
        }
      });
      // Webhooks look in one place or the other.
      if (dry_run) {
        out.key("dryRun").values(std::array{"All"});
      }
    });
  });
  const Result<kube::Reply> reply =
      client.post(pathOf(Kind::Pod, pod.key) + (dry_run ? "/eviction?dryRun=All" : "/eviction"),
                  out.str(), call);
  if (!reply) {
    return {Unknown, reply.error().message};
  }
  if (reply->ok() || reply->status == 404) {
    return {Granted};
  }
  // A server's error does not say what it had done by then, and a conflict says that the pod has
  // changed.
  const Error error = kube::errorIn(*reply);
  return {reply->status >= 500 || reply->status == 409 ? Unknown : Refused,
          "the eviction is refused: " + error.message, error.retry_after};
}

}  // namespace ebbway
