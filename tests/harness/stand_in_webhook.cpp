#include "tests/harness/stand_in_webhook.h"

#include <absl/strings/escaping.h>
#include <absl/strings/substitute.h>

namespace ebbway::harness {

StandInWebhook::StandInWebhook(const Pool& pool, Spec spec, Review review)
    : pool_(pool), spec_(std::move(spec)), review_(std::move(review)) {
  const KeyPair keys =
      spec_.app.empty() ? authority_.server()
                        : authority_.server(fmt::format("DNS:{}.{}.svc", spec_.app, pool.name()));
  server_ = orThrow(http::Server::start(
      {"127.0.0.1:0",
       http::ServerTls{folder_.write("crt", keys.cert_pem), folder_.write("key", keys.key_pem)}},
      {{"POST", "/", std::bind_front(&StandInWebhook::answer, this)}}));
  std::string address = fmt::format(R"("url":"https://{}/")", loopback(server_->port()));
  if (!spec_.app.empty()) {
    // With no proxy on the nodes, a name is the only way to a Service.
    pool.plane().create(ObjectBuilder{"v1", "Service", spec_.app}
                            .inNamespace(pool.name())
                            .spec("type", R"("ExternalName")")
                            .spec("externalName", R"("localhost")")
                            .set({"spec", "selector", "app"}, json::quoted(spec_.app)));
    address = absl::Substitute(R"("service":{"namespace":"$0","name":"$1","port":$2,"path":"/"})",
                               pool.name(), spec_.app, server_->port());
  }
  pool.plane().create(
      ObjectBuilder{
          "admissionregistration.k8s.io/v1",
          spec_.mutates ? "MutatingWebhookConfiguration" : "ValidatingWebhookConfiguration",
          pool.name()}
          .add(
              {"webhooks"},
              absl::Substitute(
                  R"({"name":"$0","clientConfig":{$1,"caBundle":"$2"},"failurePolicy":"$5",)"
                  R"("sideEffects":"NoneOnDryRun","admissionReviewVersions":["v1"],)"
                  R"("namespaceSelector":{"matchLabels":{"kubernetes.io/metadata.name":"$3"}},)"
                  R"("objectSelector":{"matchExpressions":[{"key":"app","operator":"NotIn","values":["$6"]}]},)"
                  R"("rules":[{"apiGroups":[""],"apiVersions":["v1"],"operations":["CREATE"],"resources":["$4"]}]})",
                  spec_.name, address, absl::Base64Escape(authority_.pem()), pool.name(),
                  spec_.resource, spec_.fails_open ? "Ignore" : "Fail",
                  spec_.sees_its_own_pods ? "nothing" : spec_.app)));
}

std::string StandInWebhook::deny(int status, std::string_view message) {
  return absl::Substitute(R"("allowed":false,"status":{"code":$0,"message":$1})", status,
                          json::quoted(message));
}

http::Response StandInWebhook::answer(const http::Request& request) const {
  bool is_up = spec_.app.empty();
  if (!is_up) {
    pool_.plane().list(
        podPath({}, pool_.name()) + "?labelSelector=app%3D" + spec_.app, [&](json::View pod) {
          is_up = is_up ||
                  (conditionOf(pod, "Ready") == "True" && !pod["metadata"]["deletionTimestamp"]);
        });
  }
  if (!is_up) {
    return http::Response::text(503, "no endpoints");
  }
  const json::Document document = orThrow(json::Document::parse(request.body));
  const json::View call = document.root()["request"];
  return http::Response::json(absl::Substitute(
      R"({"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":{"uid":"$0",$1}})",
      call["uid"].string(), review_(call)));
}

}  // namespace ebbway::harness
