#include "tests/harness/pki.h"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <map>
#include <memory>
#include <random>

#include "pkg/base/result.h"

namespace ebbway::harness {
namespace {

struct Subject {
  std::string name;
  std::vector<std::string> groups;
  std::map<int, std::string> extensions;
  Duration lifetime = std::chrono::days{365};
};

Subject authoritySubject(const std::string& name) {
  return {name, {}, {{NID_basic_constraints, "critical,CA:TRUE"}, {NID_key_usage, "keyCertSign"}}};
}

void check(bool succeeded) {
  if (!succeeded) {
    throw InputError("OpenSSL could not make a test certificate");
  }
}

template <typename Write>
std::string toPem(const Write& write) {
  const std::shared_ptr<BIO> out{BIO_new(BIO_s_mem()), BIO_free};
  check(write(out.get()) == 1);
  char* data = nullptr;
  const auto size = static_cast<size_t>(BIO_get_mem_data(out.get(), &data));
  return {data, size};
}

void addName(X509* certificate, const char* field, const std::string& value) {
  check(X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), field, MBSTRING_UTF8,
                                   reinterpret_cast<const unsigned char*>(value.c_str()), -1, -1,
                                   0) == 1);
}

// Self-signed if there is no issuer.
KeyPair issue(const Subject& subject, const KeyPair* issuer) {
  const std::shared_ptr<EVP_PKEY> key{EVP_PKEY_Q_keygen(nullptr, nullptr, "EC", "P-256"),
                                      EVP_PKEY_free};
  const std::shared_ptr<X509> made{X509_new(), X509_free};
  std::shared_ptr<EVP_PKEY> signing_key = key;
  std::shared_ptr<X509> signer = made;
  if (issuer != nullptr) {
    const std::string both = issuer->cert_pem + issuer->key_pem;
    const std::shared_ptr<BIO> in{BIO_new_mem_buf(both.c_str(), -1), BIO_free};
    signer.reset(PEM_read_bio_X509(in.get(), nullptr, nullptr, nullptr), X509_free);
    signing_key.reset(PEM_read_bio_PrivateKey(in.get(), nullptr, nullptr, nullptr), EVP_PKEY_free);
  }
  X509_set_version(made.get(), X509_VERSION_3);
  ASN1_INTEGER_set_uint64(X509_get_serialNumber(made.get()), std::random_device{}());
  X509_gmtime_adj(X509_getm_notBefore(made.get()), -3600);
  X509_gmtime_adj(X509_getm_notAfter(made.get()), subject.lifetime.count() / 1000);
  X509_set_pubkey(made.get(), key.get());
  for (const std::string& group : subject.groups) {
    addName(made.get(), "O", group);
  }
  addName(made.get(), "CN", subject.name);
  X509_set_issuer_name(made.get(), X509_get_subject_name(signer.get()));
  for (const auto& [id, value] : subject.extensions) {
    const std::shared_ptr<X509_EXTENSION> extension{
        X509V3_EXT_conf_nid(nullptr, nullptr, id, value.c_str()), X509_EXTENSION_free};
    check(extension && X509_add_ext(made.get(), extension.get(), -1) == 1);
  }
  check(X509_sign(made.get(), signing_key.get(), EVP_sha256()) > 0);
  return {toPem([&](BIO* out) { return PEM_write_bio_X509(out, made.get()); }),
          toPem([&](BIO* out) {
            return PEM_write_bio_PrivateKey_traditional(out, key.get(), nullptr, nullptr, 0,
                                                        nullptr, nullptr);
          })};
}

}  // namespace

Authority::Authority(const std::string& name) : own_(issue(authoritySubject(name), nullptr)) {}

Authority::Authority(KeyPair own, std::string chain)
    : own_(std::move(own)), chain_(std::move(chain)) {}

KeyPair Authority::withChain(KeyPair issued) const {
  issued.cert_pem += chain_;
  return issued;
}

KeyPair Authority::server(const std::string& names, Duration lifetime) const {
  return withChain(issue(
      {"server", {}, {{NID_subject_alt_name, names}, {NID_ext_key_usage, "serverAuth"}}, lifetime},
      &own_));
}

KeyPair Authority::client(const std::string& user, const std::vector<std::string>& groups) const {
  return withChain(issue({user, groups, {{NID_ext_key_usage, "clientAuth"}}}, &own_));
}

Authority Authority::intermediate(const std::string& name) const {
  const KeyPair own = issue(authoritySubject(name), &own_);
  return {own, withChain(own).cert_pem};
}

}  // namespace ebbway::harness
