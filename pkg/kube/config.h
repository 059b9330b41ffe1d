#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "pkg/base/result.h"
#include "pkg/http/client.h"

namespace ebbway::kube {

// A program that prints credentials, such as `aws eks get-token`.
struct ExecPlugin {
  enum class Terminal : uint8_t { Never, IfAvailable, Always };

  std::string api_version;
  std::string command;
  std::vector<std::string> args;
  std::map<std::string, std::string> env;
  std::string install_hint;
  Terminal terminal = Terminal::IfAvailable;
  std::string cluster_json;  // The cluster's details, if the plugin asks for them.
};

// Who we are. Files are read again as they rotate, and win over the text beside them.
struct User {
  std::string token;
  std::filesystem::path token_file;
  std::string cert_pem;
  std::filesystem::path cert_file;
  std::string key_pem;
  std::filesystem::path key_file;
  std::optional<ExecPlugin> exec;
};

struct Config {
  http::ClientOptions server;  // Its client certificate is left empty: `user` supplies it.
  User user;
  std::string default_namespace = "default";
  bool compression = true;
  std::string origin;  // Where all this came from, for messages.
};

struct ConfigSource {
  std::filesystem::path kubeconfig;  // --kubeconfig
  std::string context;               // --context
  std::filesystem::path service_account_dir = "/var/run/secrets/kubernetes.io/serviceaccount";
};

// Reads the given kubeconfig, else those in $KUBECONFIG, else ~/.kube/config, else the pod's
// service account. Errors never repeat a secret.
Result<Config> loadConfig(const ConfigSource& source = {});

}  // namespace ebbway::kube
