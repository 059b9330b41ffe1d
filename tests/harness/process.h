#pragma once

#include <sys/types.h>

#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "tests/harness/wait.h"

namespace ebbway::harness {

using Args = std::vector<std::string>;

Args concat(Args first, const Args& second);

struct Command {
  Args args;                               // The program is looked for on PATH. No shell.
  std::map<std::string, std::string> env;  // Added to ours.
  std::string input;                       // Standard input.
};

// A child that is killed when this object or this process ends. It has its own process group, so
// Ctrl-C reaches only us.
class Process {
 public:
  // Appends standard output to `log`, and standard error too unless `error_log` is given.
  Process(const Command& command, std::filesystem::path log,
          const std::filesystem::path& error_log = {});
  Process(const Process&) = delete;
  Process& operator=(const Process&) = delete;
  ~Process();

  pid_t pid() const { return pid_; }
  bool running();
  void signal(int number);
  // The exit status, or 128 plus the signal that killed it.
  int wait(Duration timeout = kPatience);
  std::string log() const;

  // Like waitFor, but fails at once if the process ends, and quotes the end of its log.
  void waitUntil(std::string_view description, const std::function<bool()>& condition);

 private:
  std::string name_;
  std::filesystem::path log_;
  pid_t pid_ = 0;
  std::optional<int> status_;
};

struct Output {
  int status = 0;
  std::string out;
  std::string err;
};

// Runs a command to its end. A status other than 0 is not a failure.
Output run(const Command& command, Duration timeout = kPatience);

// The standard output of a command that must succeed.
std::string outputOf(const Command& command);

}  // namespace ebbway::harness
