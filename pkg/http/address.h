#pragma once

#include <string>
#include <string_view>

#include "pkg/base/result.h"

namespace ebbway::http {

struct Address {
  std::string host;  // Without brackets. Empty means every interface.
  int port = 0;

  std::string str() const;
};

// `HOST:PORT`, `[IPV6]:PORT` or `:PORT`.
Result<Address> parseAddress(std::string_view text);

struct Url {
  bool https = false;
  std::string user;
  std::string password;
  Address address;
  std::string path;  // Empty, or with a slash at the start and none at the end.
};

// An http or https URL. Errors never repeat a password.
Result<Url> parseUrl(std::string_view text);

// Percent-encodes `text` for use as one path segment or query value.
std::string escape(std::string_view text);

// The proxy that HTTPS_PROXY or HTTP_PROXY, and NO_PROXY, choose for `url`, by Go's rules.
// Empty for none.
std::string proxyFromEnvironment(const Url& url);

}  // namespace ebbway::http
