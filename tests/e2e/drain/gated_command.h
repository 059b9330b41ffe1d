#pragma once

#include "pkg/base/files.h"
#include "tests/e2e/drain/support.h"

namespace ebbway::harness {

// A command for --run that goes on for as long as the test wants, and notes what it has done.
class GatedCommand {
 public:
  // A rolling drain of the nodes with this command.
  Args rolling(const Args& nodes, size_t at_once = 1) const {
    const std::string script = fmt::format(
        R"(cd {} && echo $$ >pid && echo "$NODE" >>started && )"
        R"(until test -e "$NODE" -o -e all; do sleep 0.05 || exit; done && )"
        R"(echo "upgrading $NODE" && echo "upgraded $NODE" >&2 && echo "$NODE" >>finished)",
        folder_.path().string());
    return concat(nodes, {"--rolling", fmt::format("--max-unavailable={}", at_once), "--settle=0",
                          "--timeout=40s", "--run", script});
  }

  // Waits for its `number`th start, counted from 1, and returns that node.
  std::string waitToStart(BackgroundDrain& drain, size_t number = 1) const {
    drain.process().waitUntil("the command to start", [&] { return started().size() >= number; });
    return started().at(number - 1);
  }
  void letFinish(const std::string& node) const { folder_.write(node, ""); }
  void letAllFinish() const { folder_.write("all", ""); }
  // Making this file is the same as `letAllFinish`.
  std::string gate() const { return folder_.file("all"); }

  Args started() const { return linesOf("started"); }
  Args finished() const { return linesOf("finished"); }
  // Of the one that started last.
  bool isRunning() const {
    return !readFile(fmt::format("/proc/{}/status", linesOf("pid").at(0)), kMebibyte)
                .value_or("zombie")
                .contains("zombie");
  }

 private:
  Args linesOf(std::string_view file) const {
    return absl::StrSplit(readFile(folder_.file(file), kMebibyte).value_or(""), '\n',
                          absl::SkipEmpty());
  }

  TempDir folder_;
};

}  // namespace ebbway::harness
