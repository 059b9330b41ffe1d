#include <spdlog/spdlog.h>

namespace {

// Before any thread logs: TSan cannot see the guard inside spdlog's library.
[[gnu::constructor]] void makeLogger() { spdlog::default_logger(); }

}  // namespace
