#include "tests/harness/process.h"

#include <absl/strings/str_join.h>
#include <absl/strings/str_split.h>
#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>

#include <condition_variable>
#include <csignal>
#include <cstring>
#include <deque>
#include <future>
#include <thread>

#include "pkg/base/descriptor.h"
#include "pkg/base/files.h"
#include "tests/harness/scratch.h"

namespace ebbway::harness {
namespace {

constexpr size_t kMaxOutputBytes = 2048 * kMebibyte;

// The kernel kills a child when the *thread* that forked it ends, so one lasting thread forks all.
class Forker {
 public:
  pid_t run(const std::function<pid_t()>& fork_child) {
    std::unique_lock lock{mutex_};
    std::future<pid_t> child = tasks_.emplace_back(fork_child).get_future();
    lock.unlock();
    wake_.notify_one();
    return child.get();
  }

 private:
  std::mutex mutex_;
  std::condition_variable_any wake_;
  std::deque<std::packaged_task<pid_t()>> tasks_;
  std::jthread thread_{[this](const std::stop_token& stop) {
    std::unique_lock lock{mutex_};
    while (wake_.wait(lock, stop, [this] { return !tasks_.empty(); })) {
      tasks_.front()();
      tasks_.pop_front();
    }
  }};
};

std::string findProgram(const std::string& name) {
  const char* path = std::getenv("PATH");
  for (const std::string_view folder : absl::StrSplit(path != nullptr ? path : "", ':')) {
    std::string candidate = name.contains('/') ? name : fmt::format("{}/{}", folder, name);
    if (access(candidate.c_str(), X_OK) == 0) {
      return candidate;
    }
  }
  throw InputError("cannot find the program {}; `make test` and `make demo` provide it", name);
}

Descriptor openFile(const std::filesystem::path& path, int flags) {
  Descriptor file{open(path.c_str(), flags | O_CLOEXEC, 0600)};
  if (!file) {
    throw InputError("{}: {}", path.string(), std::strerror(errno));
  }
  return file;
}

Args environmentWith(const std::map<std::string, std::string>& added) {
  Args lines;
  for (char** line = environ; *line != nullptr; ++line) {
    if (!added.contains({*line, std::strcspn(*line, "=")})) {
      lines.emplace_back(*line);
    }
  }
  for (const auto& [name, value] : added) {
    lines.push_back(fmt::format("{}={}", name, value));
  }
  return lines;
}

std::vector<char*> pointersTo(Args& words) {
  std::vector<char*> pointers;
  for (std::string& word : words) {
    pointers.push_back(word.data());
  }
  pointers.push_back(nullptr);
  return pointers;
}

}  // namespace

Args concat(Args first, const Args& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Process::Process(const Command& command, std::filesystem::path log,
                 const std::filesystem::path& error_log)
    : name_(command.args.at(0)), log_(std::move(log)) {
  const std::string program = findProgram(name_);
  Args args = command.args;
  Args variables = environmentWith(command.env);
  const std::vector<char*> argv = pointersTo(args);
  const std::vector<char*> envp = pointersTo(variables);
  const Descriptor in = openFile(TempDir{}.write("input", command.input), O_RDONLY);
  const Descriptor out = openFile(log_, O_WRONLY | O_CREAT | O_APPEND);
  const Descriptor err =
      openFile(error_log.empty() ? log_ : error_log, O_WRONLY | O_CREAT | O_APPEND);
  const pid_t parent = getpid();
  static Forker forker;
  pid_ = forker.run([&] {
    const pid_t child = fork();
    if (child != 0) {
      setpgid(child, child);
      return child;
    }
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setpgid(0, 0);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, nullptr);
    std::signal(SIGPIPE, SIG_DFL);
    if (getppid() == parent && dup2(in.get(), 0) >= 0 && dup2(out.get(), 1) >= 0 &&
        dup2(err.get(), 2) >= 0) {
      execve(program.c_str(), argv.data(), envp.data());
    }
    _exit(127);
  });
  if (pid_ < 0) {
    throw InputError("cannot start {}: no process to be had", name_);
  }
}

Process::~Process() {
  if (!status_) {
    kill(-pid_, SIGKILL);
    while (waitpid(pid_, nullptr, 0) < 0 && errno == EINTR) {
    }
  }
}

bool Process::running() {
  if (int status = 0; !status_ && waitpid(pid_, &status, WNOHANG) == pid_) {
    status_ = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
  }
  return !status_;
}

void Process::signal(int number) {
  if (running()) {
    kill(pid_, number);
  }
}

int Process::wait(Duration timeout) {
  waitFor(name_ + " to exit", [this] { return !running(); }, timeout);
  return *status_;
}

std::string Process::log() const { return orThrow(readFile(log_, kMaxOutputBytes)); }

void Process::waitUntil(std::string_view description, const std::function<bool()>& condition) {
  try {
    waitFor(description, [&] {
      const bool alive = running();
      const bool done = condition();
      if (!done && !alive) {
        throw InputError("{} ended with status {} while waiting for {}", name_, *status_,
                         description);
      }
      return done;
    });
  } catch (const InputError& error) {
    const std::string text = log();
    throw InputError("{}\nThe log of {} ends:\n{}", error.what(), name_,
                     text.substr(text.size() - std::min<size_t>(text.size(), 4000)));
  }
}

Output run(const Command& command, Duration timeout) {
  const TempDir folder;
  Process process{command, folder.file("out"), folder.file("err")};
  const int status = process.wait(timeout);
  return {status, process.log(), orThrow(readFile(folder.file("err"), kMaxOutputBytes))};
}

std::string outputOf(const Command& command) {
  Output output = run(command);
  if (output.status != 0) {
    throw InputError("`{}` ended with status {}:\n{}{}", absl::StrJoin(command.args, " "),
                     output.status, output.out, output.err);
  }
  return std::move(output.out);
}

}  // namespace ebbway::harness
