#pragma once

#include <chrono>
#include <string>
#include <vector>

#include "pkg/base/time.h"

namespace ebbway::harness {

struct KeyPair {
  std::string cert_pem;  // With any intermediates after it.
  std::string key_pem;
};

// A throwaway certificate authority. Keys are P-256, which take no time to make.
class Authority {
 public:
  explicit Authority(const std::string& name = "test-ca");

  const std::string& pem() const { return own_.cert_pem; }

  // `names` are in OpenSSL's subjectAltName syntax.
  KeyPair server(const std::string& names = "IP:127.0.0.1,IP:::1,DNS:localhost",
                 Duration lifetime = std::chrono::days{30}) const;
  // Kubernetes reads the user from the common name and the groups from the organisations.
  KeyPair client(const std::string& user, const std::vector<std::string>& groups = {}) const;
  // An authority below this one.
  Authority intermediate(const std::string& name) const;

 private:
  Authority(KeyPair own, std::string chain);
  KeyPair withChain(KeyPair issued) const;

  KeyPair own_;
  std::string chain_;  // The intermediates between what it issues and the root.
};

}  // namespace ebbway::harness
