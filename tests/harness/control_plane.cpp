#include "tests/harness/control_plane.h"

#include <absl/strings/ascii.h>
#include <absl/strings/escaping.h>

#include <atomic>
#include <future>
#include <random>

#include "pkg/base/files.h"
#include "pkg/json/writer.h"
#include "pkg/kube/list.h"

namespace ebbway::harness {
namespace {

// A container's /dev/shm is often too small for etcd's log.
std::filesystem::path fastStorage() {
  std::error_code missing;
  const auto space = std::filesystem::space("/dev/shm", missing);
  const bool usable =
      !missing && space.available > 2048 * kMebibyte && access("/dev/shm", W_OK) == 0;
  return usable ? "/dev/shm" : std::filesystem::temp_directory_path();
}

std::string collectionOf(const std::string& object) {
  const json::Document document = orThrow(json::Document::parse(object));
  const std::string_view version = document.root()["apiVersion"].string();
  const std::string_view name_space = document.root()["metadata"]["namespace"].string();
  std::string plural = absl::AsciiStrToLower(document.root()["kind"].string());
  if (plural.ends_with('y')) {
    plural.replace(plural.size() - 1, 1, "ies");
  } else if (plural != "endpoints") {
    plural += plural.ends_with('s') ? "es" : "s";
  }
  return fmt::format("/{}/{}{}{}/{}", version.contains('/') ? "apis" : "api", version,
                     name_space.empty() ? "" : "/namespaces/", name_space, plural);
}

std::string bodyOrThrow(std::string_view verb, std::string_view path, Result<kube::Reply> reply) {
  Result<std::string> body = kube::successBody(std::move(reply));
  if (!body) {
    throw InputError("cannot {} {}: {}", verb, path, body.error().message);
  }
  return *std::move(body);
}

json::Document parsed(const std::string& text) { return orThrow(json::Document::parse(text)); }

}  // namespace

ControlPlane::ControlPlane(ControlPlaneOptions options)
    : options_(std::move(options)), etcd_data_(fastStorage()) {
  startEtcd();
  std::random_device entropy;
  const std::string token = fmt::format("{:x}{:x}{:x}", entropy(), entropy(), entropy());
  const KeyPair serving = authority_.server();
  folder_.write("ca.crt", authority_.pem());
  folder_.write("apiserver.crt", serving.cert_pem);
  folder_.write("apiserver.key", serving.key_pem);
  folder_.write("tokens.csv", token + ",admin,admin,system:masters\n");
  kubeconfig_ = writeKubeconfig("admin", fmt::format(R"({{"token":"{}"}})", token));
  client_ = orThrow(kube::loadConfig({kubeconfig_}).and_then(kube::Client::create));
  startApiServer();
  if (options_.controller_manager) {
    startControllerManager();
  }
}

void ControlPlane::startEtcd() {
  const std::string peer_url = "http://" + loopback(freePort());
  etcd_.emplace(
      Command{{"etcd", "--data-dir=" + etcd_data_.file("data"), "--unsafe-no-fsync",
               "--listen-client-urls=" + etcd_url_, "--advertise-client-urls=" + etcd_url_,
               "--listen-peer-urls=" + peer_url, "--initial-advertise-peer-urls=" + peer_url,
               "--initial-cluster=default=" + peer_url, "--heartbeat-interval=50",
               "--election-timeout=250", "--quota-backend-bytes=8000000000"}},
      folder_.file("etcd.log"));
  const auto probe = orThrow(http::Client::create({.url = etcd_url_}));
  etcd_->waitUntil("etcd to be healthy", [&] {
    return kube::successBody(probe->send({.target = "/health"})).has_value();
  });
}

void ControlPlane::startApiServer() {
  const std::string key = folder_.file("apiserver.key");
  const Args flags{"kube-apiserver",
                   "--etcd-servers=" + etcd_url_,
                   "--bind-address=127.0.0.1",
                   "--advertise-address=127.0.0.1",
                   fmt::format("--secure-port={}", port_),
                   "--tls-cert-file=" + folder_.file("apiserver.crt"),
                   "--tls-private-key-file=" + key,
                   "--client-ca-file=" + folder_.file("ca.crt"),
                   "--token-auth-file=" + folder_.file("tokens.csv"),
                   "--authorization-mode=RBAC",
                   "--service-account-issuer=" + url_,
                   "--service-account-key-file=" + key,
                   "--service-account-signing-key-file=" + key,
                   "--service-cluster-ip-range=10.96.0.0/16",
                   "--endpoint-reconciler-type=none",
                   "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
                   "--enable-priority-and-fairness=false",
                   "--allow-privileged=true",
                   "--profiling=false"};
  // Collecting garbage less often saves much of the CPU time that starting takes.
  api_server_.emplace(Command{concat(flags, options_.api_server_flags), {{"GOGC", "300"}}},
                      folder_.file("kube-apiserver.log"));
  for (const char* path : {"/readyz", "/api/v1/namespaces/default",
                           "/api/v1/namespaces/kube-public", "/api/v1/namespaces/kube-system"}) {
    api_server_->waitUntil(fmt::format("the API server to serve {}", path),
                           [&] { return kube::successBody(client_->get(path)).has_value(); });
  }
}

void ControlPlane::killApiServer() { api_server_.reset(); }

void ControlPlane::restartApiServer() {
  killApiServer();
  startApiServer();
}

void ControlPlane::startControllerManager() {
  const std::string controllers =
      "deployment,replicaset,replicationcontroller,statefulset,daemonset,job,disruption,"
      "garbagecollector,namespace,resourcequota,resourceclaim-controller";
  const Args flags{
      "kube-controller-manager",
      "--kubeconfig=" + kubeconfig_,
      "--secure-port=0",
      "--leader-elect=false",
      "--kube-api-qps=2000",
      "--kube-api-burst=2000",
      "--controllers=" +
          (options_.only_controllers.empty() ? controllers : options_.only_controllers)};
  controller_manager_.emplace(Command{concat(flags, options_.controller_manager_flags)},
                              folder_.file("kube-controller-manager.log"));
  controller_manager_->waitUntil("the controllers to start", [&] {
    return absl::AsciiStrToLower(controller_manager_->log()).contains("caches are synced");
  });
}

void ControlPlane::compactEtcd() const {
  const Args etcdctl{"etcdctl", "--endpoints=" + etcd_url_, "--command-timeout=60s"};
  const json::Document status = parsed(outputOf({concat(etcdctl, {"get", "/", "-w", "json"})}));
  outputOf({concat(etcdctl, {"compact", "--physical",
                             std::to_string(status.root()["header"]["revision"].integer())})});
}

std::string ControlPlane::writeKubeconfig(const std::string& name,
                                          const std::string& user_json) const {
  return folder_.write(name + ".kubeconfig",
                       fmt::format(R"(apiVersion: v1
kind: Config
current-context: test
contexts: [{{name: test, context: {{cluster: test, user: test}}}}]
clusters: [{{name: test, cluster: {{server: "{}", certificate-authority-data: "{}"}}}}]
users: [{{name: test, user: {}}}]
)",
                                   url_, absl::Base64Escape(authority_.pem()), user_json));
}

std::string ControlPlane::kubeconfigFor(const std::string& user, const Args& groups) const {
  const KeyPair identity = authority_.client(user, groups);
  return writeKubeconfig(
      "user-" + absl::BytesToHexString(user),
      fmt::format(R"({{"client-certificate-data":"{}","client-key-data":"{}"}})",
                  absl::Base64Escape(identity.cert_pem), absl::Base64Escape(identity.key_pem)));
}

std::string ControlPlane::kubeconfigForAccount(const std::string& name_space,
                                               const std::string& name) const {
  const std::string path =
      fmt::format("/api/v1/namespaces/{}/serviceaccounts/{}/token", name_space, name);
  const json::Document issued = parsed(bodyOrThrow("post to", path, client_->post(path, "{}")));
  return writeKubeconfig(
      fmt::format("account-{}-{}", name_space, name),
      fmt::format(R"({{"token":"{}"}})", issued.root()["status"]["token"].string()));
}

int ControlPlane::minorVersion() const {
  return std::stoi(std::string{get("/version").root()["minor"].string()});
}

json::Document ControlPlane::create(const std::string& object) const {
  const std::string path = collectionOf(object);
  // A misspelt field must fail the test, not vanish.
  return parsed(bodyOrThrow("create in", path,
                            client_->post(path + "?fieldValidation=Strict", object, {kPatience})));
}

void ControlPlane::createAll(const std::vector<std::string>& objects) const {
  std::atomic<size_t> next = 0;
  std::vector<std::future<void>> workers(std::min<size_t>(objects.size(), 8));
  for (std::future<void>& worker : workers) {
    worker = std::async(std::launch::async, [&] {
      for (size_t index = next++; index < objects.size(); index = next++) {
        create(objects[index]);
      }
    });
  }
  for (std::future<void>& worker : workers) {
    worker.get();
  }
}

json::Document ControlPlane::get(const std::string& path) const {
  return parsed(bodyOrThrow("get", path, client_->get(path, {kPatience})));
}

bool ControlPlane::exists(const std::string& path) const {
  Result<kube::Reply> reply = client_->get(path, {kPatience});
  if (reply && reply->status == 404) {
    return false;
  }
  bodyOrThrow("get", path, std::move(reply));
  return true;
}

void ControlPlane::list(const std::string& path,
                        const std::function<void(json::View)>& visit) const {
  if (const auto listed = kube::list(*client_, {{path}}, {.on_item = visit, .compress = false});
      !listed) {
    throw InputError("{}", listed.error().message);
  }
}

size_t ControlPlane::count(const std::string& path) const {
  size_t items = 0;
  list(path, [&](json::View /*item*/) { ++items; });
  return items;
}

json::Document ControlPlane::patch(const std::string& path, const std::string& body,
                                   std::string_view content_type) const {
  return parsed(bodyOrThrow("patch", path, client_->patch(path, content_type, body, {kPatience})));
}

void ControlPlane::remove(const std::string& path) const {
  bodyOrThrow("delete", path,
              client_->remove(path, R"({"gracePeriodSeconds":0,"propagationPolicy":"Background"})",
                              {kPatience}));
}

Output ControlPlane::kubectl(const Args& args, const std::string& input) const {
  const Args base{"kubectl", "--kubeconfig=" + kubeconfig_,
                  "--cache-dir=" + folder_.file("kubectl-cache")};
  return run({concat(base, args), {}, input});
}

int installedMinorVersion() {
  const std::string version = outputOf({{"kube-apiserver", "--version"}});
  return std::stoi(version.substr(version.find('.') + 1));
}

std::string nodePath(std::string_view name) { return "/api/v1/nodes/" + kube::escape(name); }

std::string podPath(std::string_view name, std::string_view name_space) {
  return fmt::format("/api/v1/namespaces/{}/pods{}{}", kube::escape(name_space),
                     name.empty() ? "" : "/", kube::escape(name));
}

}  // namespace ebbway::harness
