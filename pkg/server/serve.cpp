#include "pkg/server/serve.h"

#include <malloc.h>
#include <spdlog/spdlog.h>

#include <csignal>
#include <cstdlib>

#include "pkg/admission/webhook.h"
#include "pkg/server/logging.h"
#include "pkg/server/reloader.h"
#include "pkg/server/service.h"

namespace ebbway::cli {
namespace {

constexpr timespec kPollPeriod{0, 500'000'000};
constexpr Duration kExitDeadline{4500};

struct ServeFlags {
  std::string config_file;
  std::string kubeconfig;
  std::string context;
  std::string listen = "127.0.0.1:8443";
  std::string cert_file;
  std::string key_file;
  std::string client_ca_file;
  std::string metrics_listen = "127.0.0.1:8080";
  std::string log_format = "text";
  std::string log_level = "info";
  bool pod_scheduling = false;
  std::string webhook_listen;
  std::string webhook_cert_file;
  std::string webhook_key_file;
  admission::WebhookOptions webhook{.scheduler_name = "ebbway"};
};

// Before any thread starts, so that they all inherit the mask.
sigset_t blockStopSignals() {
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGTERM);
  sigaddset(&signals, SIGINT);
  pthread_sigmask(SIG_BLOCK, &signals, nullptr);
  return signals;
}

// HTTPS listeners, by the name that their metrics carry.
using Listeners = std::vector<std::pair<std::string, std::unique_ptr<http::Server>>>;

std::vector<http::Route> probeRoutes(Service& service, const Listeners& listeners,
                                     const std::atomic<bool>& stopping) {
  const auto metrics = [&](const http::Request& /*request*/) {
    ServerStatus status = service.status();
    for (const auto& [name, server] : listeners) {
      status.certificate_expiries.emplace_back(name, server->certificateExpiry().value());
    }
    return http::Response{200, service.metrics().render(status),
                          "text/plain; version=0.0.4; charset=utf-8"};
  };
  const auto ready = [&](const http::Request& /*request*/) {
    if (stopping || !service.ready()) {
      return http::Response::text(503, stopping ? "stopping" : "still reading the cluster");
    }
    return http::Response::text(200, "ok");
  };
  const auto alive = [](const http::Request& /*request*/) {
    return http::Response::text(200, "ok");
  };
  return {{"GET", "/metrics", metrics}, {"GET", "/readyz", ready}, {"GET", "/healthz", alive}};
}

http::ServerOptions webhookServerOptions(const ServeFlags& flags) {
  if (flags.webhook_cert_file.empty() != flags.webhook_key_file.empty()) {
    throw InputError("--webhook-cert-file and --webhook-key-file go together");
  }
  // The API server takes no object of over 3 MiB.
  return {flags.webhook_listen,
          flags.webhook_cert_file.empty()
              ? http::ServerTls{flags.cert_file, flags.key_file}
              : http::ServerTls{flags.webhook_cert_file, flags.webhook_key_file},
          8 * kMebibyte};
}

Answer serve(const ServeFlags& flags) {
  const sigset_t stop_signals = blockStopSignals();
  // Each arena would keep the megabytes of the last list page that passed through it.
  mallopt(M_ARENA_MAX, 2);
  startLogging(flags.log_format, flags.log_level);
  const std::string config_text =
      flags.config_file.empty() ? "" : orThrow(readFile(flags.config_file, kMebibyte));
  const Config config = orThrow(parseConfig(config_text, flags.config_file));
  const auto client =
      orThrow(kube::loadConfig({flags.kubeconfig, flags.context}).and_then(kube::Client::create));

  Service service{*client, config, {flags.pod_scheduling}};
  std::unique_ptr<admission::Webhook> webhook;
  Listeners listeners;
  if (!flags.webhook_listen.empty()) {
    if (flags.webhook.lease.empty()) {
      throw InputError("--webhook-listen needs --scheduler-lease");
    }
    webhook = orThrow(admission::Webhook::start(*client, flags.webhook));
    listeners.emplace_back(
        "webhook", orThrow(http::Server::start(webhookServerOptions(flags), webhook->routes())));
  }
  listeners.emplace_back(
      "extender",
      orThrow(http::Server::start(
          {flags.listen, http::ServerTls{flags.cert_file, flags.key_file, flags.client_ca_file}},
          extenderRoutes(service.extender(), service.metrics()))));
  std::atomic<bool> stopping = false;
  const auto probes =
      orThrow(http::Server::start({.listen = flags.metrics_listen, .max_body_bytes = 4096},
                                  probeRoutes(service, listeners, stopping)));
  spdlog::info("ebbway " EBBWAY_VERSION " serves on {}, with metrics and probes on {}{}",
               flags.listen, flags.metrics_listen,
               config.mode == Mode::Observe ? ", and only observes" : "");

  Reloader reloader{flags.config_file, config_text,
                    std::bind_front(&Extender::setConfig, &service.extender()), service.metrics()};
  std::vector<http::Server*> servers;
  for (const auto& [name, server] : listeners) {
    servers.push_back(server.get());
  }
  while (sigtimedwait(&stop_signals, nullptr, &kPollPeriod) < 0) {
    reloader.pollConfig();
    reloader.pollCertificates(servers);
  }

  spdlog::info("stopping");
  stopping = true;
  // Nothing is stored, so a thread that is stuck, say in a credential plugin, need not be awaited.
  std::thread{[] {
    std::this_thread::sleep_for(kExitDeadline);
    std::_Exit(0);
  }}.detach();
  for (http::Server* server : servers) {
    server->stop();
  }
  return Answer::Yes;
}

}  // namespace

Command serveCommand() {
  const auto flags = std::make_shared<ServeFlags>();
  return {
      "serve",
      "Answer kube-scheduler's filter, prioritize and preempt calls",
      "  ebbway serve --listen 127.0.0.1:8443 --tls-cert-file tls.crt --tls-key-file tls.key \\\n"
      "    --metrics-listen :8080",
      {{"--config", "ebbway's configuration, reloaded when it changes", &flags->config_file,
        "FILE"},
       {"--kubeconfig", "The kubeconfig file to use; in a pod, none is needed", &flags->kubeconfig,
        "FILE"},
       {"--context", "The kubeconfig context to use", &flags->context, "NAME"},
       {"--listen", "Where to serve the extender, over HTTPS", &flags->listen, "HOST:PORT"},
       {"--tls-cert-file",
        "The certificate, reloaded when it changes",
        &flags->cert_file,
        "FILE",
        {},
        true},
       {"--tls-key-file", "Its key", &flags->key_file, "FILE", {}, true},
       {"--client-ca-file", "Accept only callers with a certificate from this authority",
        &flags->client_ca_file, "FILE"},
       {"--metrics-listen", "Where to serve /metrics, /healthz and /readyz, over HTTP",
        &flags->metrics_listen, "HOST:PORT"},
       {"--pod-scheduling", "Let drivers rule nodes out through PodScheduling objects",
        &flags->pod_scheduling},
       {"--webhook-listen", "Where to serve the admission webhook, over HTTPS",
        &flags->webhook_listen, "HOST:PORT"},
       {"--webhook-cert-file", "Its certificate, if not --tls-cert-file", &flags->webhook_cert_file,
        "FILE"},
       {"--webhook-key-file", "Its key, if not --tls-key-file", &flags->webhook_key_file, "FILE"},
       {"--scheduler-name", "The scheduler that the webhook gives new pods",
        &flags->webhook.scheduler_name, "NAME"},
       {"--scheduler-lease", "That scheduler's Lease; the webhook acts only while it is renewed",
        &flags->webhook.lease, "NAMESPACE/NAME"},
       {"--log-format", "", &flags->log_format, "FORMAT", {"text", "json"}},
       {"--log-level", "", &flags->log_level, "LEVEL", {"debug", "info", "warn", "error"}}},
      [flags] { return catchInputError([&] { return serve(*flags); }); }};
}

}  // namespace ebbway::cli
