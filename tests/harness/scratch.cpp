#include "tests/harness/scratch.h"

#include <netinet/in.h>
#include <sys/socket.h>
#include <sys/un.h>

#include <cstdlib>
#include <cstring>
#include <mutex>
#include <vector>

#include "pkg/base/descriptor.h"
#include "pkg/base/files.h"
#include "pkg/base/random.h"

namespace ebbway::harness {
namespace {

template <typename SocketAddress>
Descriptor tryBind(int family, const SocketAddress& address) {
  Descriptor held{socket(family, SOCK_STREAM | SOCK_CLOEXEC, 0)};
  const bool bound =
      bind(held.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) == 0;
  return bound ? std::move(held) : Descriptor{};
}

}  // namespace

TempDir::TempDir(const std::filesystem::path& parent) {
  std::string name = std::filesystem::absolute(parent) / "ebbway-XXXXXX";
  if (mkdtemp(name.data()) == nullptr) {
    throw InputError("cannot make a folder in {}: {}", parent.string(), std::strerror(errno));
  }
  path_ = name;
}

TempDir::~TempDir() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string TempDir::write(std::string_view name, std::string_view content) const {
  std::string target = file(name);
  std::filesystem::create_directories(std::filesystem::path{target}.parent_path());
  orThrow(writeFile(target + ".new", content));
  std::filesystem::rename(target + ".new", target);
  return target;
}

int freePort() {
  static std::mutex mutex;
  static std::vector<Descriptor> claims;
  static Random random{std::random_device{}()};
  const std::scoped_lock lock{mutex};
  for (int attempt = 0; attempt < 1000; ++attempt) {
    const auto port = static_cast<uint16_t>(20000 + randomBelow(random, 12000));
    // An abstract socket is a lock that needs no file and ends with its process.
    sockaddr_un name{.sun_family = AF_UNIX};
    fmt::format_to(&name.sun_path[1], "ebbway-port-{}", port);
    Descriptor claim = tryBind(AF_UNIX, name);
    if (claim && tryBind(AF_INET, sockaddr_in{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}})) {
      claims.push_back(std::move(claim));
      return port;
    }
  }
  throw InputError("found no free port");
}

std::string loopback(int port) { return fmt::format("127.0.0.1:{}", port); }

}  // namespace ebbway::harness
