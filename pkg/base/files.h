#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

#include "pkg/base/result.h"

namespace ebbway {

inline constexpr size_t kMebibyte = size_t{1} << 20U;

// The whole file, or an error that names it. Pipes and /dev/stdin work too.
Result<std::string> readFile(const std::filesystem::path& path, size_t max_bytes = 16 * kMebibyte);

Result<> writeFile(const std::filesystem::path& path, std::string_view content);

}  // namespace ebbway
