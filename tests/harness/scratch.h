#pragma once

#include <filesystem>
#include <string>
#include <string_view>

namespace ebbway::harness {

// A new private folder, removed with all that it holds.
class TempDir {
 public:
  explicit TempDir(const std::filesystem::path& parent = std::filesystem::temp_directory_path());
  TempDir(const TempDir&) = delete;
  TempDir& operator=(const TempDir&) = delete;
  ~TempDir();

  const std::filesystem::path& path() const { return path_; }
  std::string file(std::string_view name) const { return path_ / name; }
  // Replaces the file in one step, making any folders in its name. Returns its path.
  std::string write(std::string_view name, std::string_view content) const;

 private:
  std::filesystem::path path_;
};

// A free loopback port that no other user of this function gets while this process lives, and
// that the kernel does not give to outgoing connections.
int freePort();

// "127.0.0.1:PORT".
std::string loopback(int port);

}  // namespace ebbway::harness
