#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "pkg/cli/command.h"
#include "pkg/json/writer.h"

// All text goes through `printable`, so names from a cluster cannot drive the terminal.
namespace ebbway::cli {

// Colour is used only on a terminal, and never with NO_COLOR set.
enum class Tone : uint8_t { Plain, Good, Bad, Doubtful, Heading };

struct Cell {
  std::string text;
  Tone tone = Tone::Plain;
};

// Aligned as kubectl aligns.
class Table {
 public:
  explicit Table(const std::vector<std::string>& headings);

  void add(std::vector<Cell> row) { rows_.push_back(std::move(row)); }
  // The headings come first.
  const std::vector<std::vector<Cell>>& rows() const { return rows_; }
  void print(std::string_view indent = {}, bool with_headings = true) const;

 private:
  std::vector<std::vector<Cell>> rows_;
};

void printLine(std::string_view text = {}, Tone tone = Tone::Plain);
void printJson(const json::Writer& document);
// After an empty line.
void printHeading(std::string_view text);
// As `kubectl get -o name` does.
void printNodeName(const Symbol& name);
// For a file format, which has its own escaping.
void printVerbatim(std::string_view text);
// To standard error.
void warn(std::string_view text);
void printError(std::string_view text);
// Use this and never fflush, which would lose the reason for a failure.
void flushOutput();
// Flushes, and says whether all output was written. A reader that has gone, as `head` does or a
// terminal that hangs up, is no failure.
bool finishOutput();

// Reports on standard error once a task has taken a second: in place on a terminal, and otherwise
// a line every few seconds.
class Progress {
 public:
  Progress();
  Progress(const Progress&) = delete;
  Progress& operator=(const Progress&) = delete;
  ~Progress();

  void update(std::string_view text);
  // Says for how long, and only on a terminal.
  void stillAt(std::string_view task);
  int64_t seconds() const;
  // Takes the line off a terminal, so that something else can be printed.
  void clear();

 private:
  int64_t start_ms_;
  int64_t next_report_ms_;
  bool line_open_ = false;
};

// -o and --no-headers, for every reporting command.
struct OutputFormat {
  std::string name = "table";
  bool no_headers = false;

  // `others` are the formats beyond table and json.
  Option option(std::vector<std::string> others = {"wide", "yaml", "name"});
  Option headersOption() {
    return {"--no-headers", "Print only the rows of the main table", &no_headers};
  }
  bool isWide() const { return name == "wide"; }
  // JSON or YAML.
  bool isData() const { return name == "json" || name == "yaml"; }
  void printData(const json::Writer& document) const;
};

}  // namespace ebbway::cli
