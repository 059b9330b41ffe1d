#include "pkg/actuator/node_command.h"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <charconv>
#include <csignal>
#include <cstring>
#include <thread>
#include <vector>

#include "pkg/base/time.h"

namespace ebbway {
namespace {

constexpr const char* kShell = "/bin/sh";

// Reads the command's process group from the lifeline, and ends that group at the end of the input.
constexpr const char* kGuardScript = R"(trap '' HUP INT TERM
read -r group || exit
read -r _
kill -TERM "-$group"
for _ in 1 2 3 4 5; do kill -0 "-$group" || exit; sleep 1; done
kill -KILL "-$group")";

// Passes the command's output on. When `cat` fails because nobody reads, the loop keeps taking it.
constexpr const char* kRelayScript = R"(trap '' HUP INT PIPE TERM
cat || while IFS= read -r line; do printf '%s\n' "$line"; done)";

constexpr int kNullDevice = -1;

struct ShellLaunch {
  const char* script;
  int input = kNullDevice;
  int output = kNullDevice;
  int errors = kNullDevice;
  // If set, the child writes its process group here before it runs anything.
  std::optional<int> lifeline;
  const char* const* environment = environ;
};

// From here to `execShell`, the code runs after a fork and must be async-signal-safe.
void resetSignals() {
  for (int number = 1; number < NSIG; ++number) {
    std::signal(number, SIG_IGN);  // Drops one that is pending, which was meant for ebbway.
    std::signal(number, SIG_DFL);
  }
  sigset_t none;
  sigemptyset(&none);
  pthread_sigmask(SIG_SETMASK, &none, nullptr);
}

bool announceGroup(int lifeline) {
  std::array<char, 16> line{};
  char* end = std::to_chars(line.data(), &line.back(), getpid()).ptr;
  *end++ = '\n';
  return write(lifeline, line.data(), static_cast<size_t>(end - line.data())) > 0;
}

bool redirect(int source, int stream) {
  return dup2(source == kNullDevice ? open("/dev/null", O_RDWR | O_CLOEXEC) : source, stream) >= 0;
}

[[noreturn]] void execShell(const ShellLaunch& launch) {
  // With no terminal, Ctrl-C and a hang-up pass it by. A prompt fails, where in a background group
  // it would stop for ever.
  setsid();
  resetSignals();
  if ((!launch.lifeline || announceGroup(*launch.lifeline)) &&
      redirect(launch.input, STDIN_FILENO) && redirect(launch.output, STDOUT_FILENO) &&
      redirect(launch.errors, STDERR_FILENO)) {
    execle(kShell, "sh", "-c", launch.script, nullptr, launch.environment);
  }
  _exit(127);
}

[[noreturn]] void throwCannotStart(int error) {
  throw InputError("cannot start the command: {}", std::strerror(error));
}

pid_t startShell(const ShellLaunch& launch) {
  // So that none of our handlers runs in the child.
  sigset_t all;
  sigset_t before;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &before);
  const pid_t child = fork();
  if (child == 0) {
    execShell(launch);
  }
  const int error = errno;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  if (child < 0) {
    throwCannotStart(error);
  }
  return child;
}

pid_t startCommand(const std::string& command, const Symbol& node, int lifeline, int output) {
  const std::string variable = "NODE=" + node.str();
  std::vector<const char*> environment{variable.c_str()};
  for (char** inherited = environ; *inherited != nullptr; ++inherited) {
    if (!std::string_view{*inherited}.starts_with("NODE=")) {
      environment.push_back(*inherited);
    }
  }
  environment.push_back(nullptr);
  return startShell({.script = command.c_str(),
                     .output = output,
                     .errors = output,
                     .lifeline = lifeline,
                     .environment = environment.data()});
}

}  // namespace

Result<> checkShell() {
  if (access(kShell, X_OK) != 0) {
    return fail("--run needs a shell, and {} cannot be run: {}. Run ebbway where there is one",
                kShell, std::strerror(errno));
  }
  return {};
}

NodeCommand::Child::~Child() {
  if (!hasExited()) {
    std::thread{[pid = pid_] { waitpid(pid, nullptr, 0); }}.detach();
  }
}

void NodeCommand::Child::reap(int options) {
  if (int status = 0; !status_ && waitpid(pid_, &status, options) == pid_) {
    status_ = status;
    exited_at_ = std::chrono::steady_clock::now();
  }
}

bool NodeCommand::Child::hasExited() {
  reap(WNOHANG);
  return status_.has_value();
}

bool NodeCommand::Child::exitedAWhileAgo() {
  return hasExited() && std::chrono::steady_clock::now() - exited_at_ > std::chrono::seconds{1};
}

void NodeCommand::Child::kill() {
  if (!hasExited()) {
    ::kill(pid_, SIGKILL);
    reap(0);
  }
}

NodeCommand::Pipe::Pipe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) {
    throwCannotStart(errno);
  }
  read_end = Descriptor{ends[0]};
  write_end = Descriptor{ends[1]};
}

NodeCommand::NodeCommand(const std::string& command, const Symbol& node)
    : NodeCommand(command, node, Pipe{}, Pipe{}) {}

// The guard comes first, and the command names itself to it, so that it is never unguarded.
NodeCommand::NodeCommand(const std::string& command, const Symbol& node, Pipe lifeline, Pipe output)
    : lifeline_(std::move(lifeline.write_end)),
      guard_(startShell({.script = kGuardScript, .input = lifeline.read_end.get()})),
      relay_(startShell(
          {.script = kRelayScript, .input = output.read_end.get(), .output = STDERR_FILENO})),
      shell_(startCommand(command, node, lifeline_.get(), output.write_end.get())) {}

NodeCommand::~NodeCommand() {
  end();
  while (!hasEnded()) {
    std::this_thread::sleep_for(Duration{10});
  }
}

void NodeCommand::end() {
  if (!shell_.hasExited()) {
    lifeline_ = Descriptor{};
  }
}

bool NodeCommand::groupHasGone() {
  if (!shell_.hasExited()) {
    if (guard_.hasExited()) {
      kill(-shell_.pid(), SIGKILL);  // Somebody may have killed the guard.
    }
    return false;
  }
  // What outlasts the guard's SIGKILL is a zombie that nobody reaps.
  return kill(-shell_.pid(), 0) != 0 || guard_.exitedAWhileAgo();
}

bool NodeCommand::hasEnded() {
  if (!ended_ && (isBeingEnded() ? groupHasGone() : shell_.hasExited())) {
    guard_.kill();
    // Its last words come before the news of its end, but a background child may hold the pipe.
    ended_ = relay_.hasExited() || shell_.exitedAWhileAgo();
  }
  return ended_;
}

std::optional<std::string> NodeCommand::failure() const {
  const int status = shell_.status();
  if (WIFSIGNALED(status)) {
    return fmt::format("the command was killed by signal {}", WTERMSIG(status));
  }
  if (WEXITSTATUS(status) != 0) {
    return fmt::format("the command failed with exit status {}", WEXITSTATUS(status));
  }
  if (isBeingEnded()) {
    return "the command was cut short";
  }
  return std::nullopt;
}

}  // namespace ebbway
