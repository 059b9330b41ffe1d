#include "pkg/server/logging.h"

#include <spdlog/sinks/stdout_sinks.h>
#include <spdlog/spdlog.h>

#include "pkg/base/text.h"
#include "pkg/base/time.h"
#include "pkg/json/writer.h"

namespace ebbway {
namespace {

class LineFormatter final : public spdlog::formatter {
 public:
  explicit LineFormatter(bool as_json) : as_json_(as_json) {}

  void format(const spdlog::details::log_msg& entry, spdlog::memory_buf_t& line) override {
    const std::string time = formatTime(std::chrono::floor<Duration>(entry.time));
    const auto level = spdlog::level::to_string_view(entry.level);
    const std::string message = printable({entry.payload.data(), entry.payload.size()});
    if (as_json_) {
      fmt::format_to(std::back_inserter(line),
                     "{{\"time\":\"{}\",\"level\":\"{}\",\"message\":{}}}\n", time, level,
                     json::quoted(message));
    } else {
      fmt::format_to(std::back_inserter(line), "{} {:<7} {}\n", time, level, message);
    }
  }

  std::unique_ptr<formatter> clone() const override {
    return std::make_unique<LineFormatter>(as_json_);
  }

 private:
  bool as_json_;
};

}  // namespace

void startLogging(const std::string& format, const std::string& level) {
  spdlog::set_default_logger(spdlog::stderr_logger_mt("ebbway"));
  spdlog::set_formatter(std::make_unique<LineFormatter>(format == "json"));
  spdlog::set_level(spdlog::level::from_str(level));
}

}  // namespace ebbway
