#include "pkg/cli/output.h"

#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "pkg/base/text.h"
#include "pkg/json/yaml_writer.h"

namespace ebbway::cli {
namespace {

std::string painted(std::string text, Tone tone) {
  static const bool colour = [] {
    const char* disabled = std::getenv("NO_COLOR");
    return isatty(STDOUT_FILENO) == 1 && (!disabled || *disabled == '\0');
  }();
  constexpr std::array kCodes{0, 32, 31, 33, 1};
  if (!colour || tone == Tone::Plain) {
    return text;
  }
  return fmt::format("\x1b[{}m{}\x1b[0m", kCodes.at(static_cast<size_t>(tone)), text);
}

bool reader_left = false;
bool output_lost = false;

// A failing disk gives EIO too, and `isatty` denies a terminal that has hung up.
bool meansReaderLeft(int error) {
  struct stat file{};
  return error == EPIPE || error == ECONNRESET ||
         (error == EIO && fstat(STDOUT_FILENO, &file) == 0 && S_ISCHR(file.st_mode));
}

// The stream remembers that a write failed, but not why.
void noteWriteError() {
  if (std::ferror(stdout) != 0) {
    (meansReaderLeft(errno) ? reader_left : output_lost) = true;
    std::clearerr(stdout);
  }
}

void writeOut(std::string_view text) {
  if (!reader_left) {
    std::fwrite(text.data(), 1, text.size(), stdout);
    noteWriteError();
  }
}

void writeError(std::string_view text) { std::fwrite(text.data(), 1, text.size(), stderr); }

int64_t steadyMilliseconds() {
  return std::chrono::steady_clock::now().time_since_epoch() / std::chrono::milliseconds{1};
}

}  // namespace

Table::Table(const std::vector<std::string>& headings) : rows_(1) {
  for (const std::string& heading : headings) {
    rows_.front().push_back({heading});
  }
}

void Table::print(std::string_view indent, bool with_headings) const {
  constexpr size_t kGap = 3;
  std::vector<size_t> widths;
  for (const std::vector<Cell>& row : rows_) {
    widths.resize(std::max(widths.size(), row.size()));
    for (size_t i = 0; i < row.size(); ++i) {
      widths[i] = std::max(widths[i], printable(row[i].text).size());
    }
  }
  for (const std::vector<Cell>& row : std::span{rows_}.subspan(with_headings ? 0 : 1)) {
    std::string line{indent};
    for (size_t i = 0; i < row.size(); ++i) {
      const std::string text = printable(row[i].text);
      line += painted(text, row[i].tone);
      line.append(widths[i] - text.size() + kGap, ' ');
    }
    line.erase(line.find_last_not_of(' ') + 1);
    writeOut(line + '\n');
  }
}

void printLine(std::string_view text, Tone tone) {
  writeOut(painted(printable(text), tone) + '\n');
}

void printJson(const json::Writer& document) {
  writeOut(withUnicodeControlsEscaped(json::indented(document.str())));
}

void printHeading(std::string_view text) {
  printLine();
  printLine(text, Tone::Heading);
}

void printNodeName(const Symbol& name) { printLine(fmt::format("node/{}", name)); }

void printVerbatim(std::string_view text) { writeOut(text); }

void warn(std::string_view text) { writeError(fmt::format("Warning: {}\n", printable(text))); }

void printError(std::string_view text) { writeError(fmt::format("error: {}\n", printable(text))); }

void flushOutput() {
  std::fflush(stdout);
  noteWriteError();
}

bool finishOutput() {
  flushOutput();
  return !output_lost;
}

Option OutputFormat::option(std::vector<std::string> others) {
  others.insert(others.begin(), {"table", "json"});
  return {"-o,--output", "Output format", &name, "FORMAT", std::move(others)};
}

void OutputFormat::printData(const json::Writer& document) const {
  if (name == "yaml") {
    writeOut(withUnicodeControlsEscaped(json::asYaml(document.str())));
  } else {
    printJson(document);
  }
}

Progress::Progress() : start_ms_(steadyMilliseconds()), next_report_ms_(start_ms_ + 1000) {}

Progress::~Progress() { clear(); }

void Progress::clear() {
  if (std::exchange(line_open_, false)) {
    writeError("\r\x1b[K");
  }
}

int64_t Progress::seconds() const { return (steadyMilliseconds() - start_ms_) / 1000; }

void Progress::stillAt(std::string_view task) {
  static const bool on_terminal = isatty(STDERR_FILENO) == 1;
  if (on_terminal) {
    update(fmt::format("{}: {} s", task, seconds()));
  }
}

void Progress::update(std::string_view text) {
  const int64_t now = steadyMilliseconds();
  if (now < next_report_ms_) {
    return;
  }
  line_open_ = isatty(STDERR_FILENO) == 1;
  next_report_ms_ = now + (line_open_ ? 100 : 5000);
  writeError(line_open_ ? "\r\x1b[K" + printable(text) : printable(text) + '\n');
}

}  // namespace ebbway::cli
