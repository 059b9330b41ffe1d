#include "pkg/actuator/node_command.h"

#include <fcntl.h>
#include <gmock/gmock.h>
#include <poll.h>
#include <sys/wait.h>

#include <csignal>
#include <thread>

#include "pkg/base/files.h"
#include "tests/harness/scratch.h"
#include "tests/harness/wait.h"

namespace ebbway {
namespace {

// A pipe that every process started meanwhile inherits, so that its end shows that all have gone.
class Descendants {
 public:
  Descendants() {
    std::array<int, 2> ends{};
    EXPECT_EQ(pipe(ends.data()), 0);
    read_end_ = Descriptor{ends[0]};
    write_end_ = Descriptor{ends[1]};
  }

  bool allGoWithin(Duration limit) {
    write_end_ = Descriptor{};
    pollfd end{.fd = read_end_.get(), .events = POLLIN};
    return poll(&end, 1, static_cast<int>(limit.count())) == 1;
  }

 private:
  Descriptor read_end_;
  Descriptor write_end_;
};

class ANodeCommand : public testing::Test {
 protected:
  // The commands sleep for longer than this.
  static constexpr Duration kEndsWithin = std::chrono::seconds{60};

  static std::optional<std::string> outcomeOf(NodeCommand& command) {
    harness::waitFor("the command to end", [&] { return command.hasEnded(); }, kEndsWithin);
    return command.failure();
  }
  std::optional<std::string> outcomeOf(const std::string& script) const {
    NodeCommand command{inFolder(script), "node-1"};
    return outcomeOf(command);
  }

  std::string inFolder(const std::string& script) const {
    return fmt::format("cd {}; {}", folder.path().string(), script);
  }
  void waitForFile(const std::string& name) const {
    harness::waitFor("the file " + name,
                     [&] { return std::filesystem::exists(folder.file(name)); });
  }

  // A process that starts the command from a thread which then ends.
  pid_t startOwner(const std::string& script, const std::string& node) const {
    const pid_t owner = fork();
    if (owner == 0) {
      std::optional<NodeCommand> command;
      std::thread{[&] { command.emplace(inFolder(script), node); }}.join();
      std::this_thread::sleep_for(harness::kPatience);
      _exit(0);
    }
    return owner;
  }
  static void killOwner(pid_t owner) {
    ASSERT_GT(owner, 0);
    kill(owner, SIGKILL);
    waitpid(owner, nullptr, 0);
  }

  std::optional<std::string> outcomeWithErrorsTo(int file, const std::string& script) const {
    const Descriptor errors{dup(STDERR_FILENO)};
    dup2(file, STDERR_FILENO);
    NodeCommand command{inFolder(script), "node-1"};
    dup2(errors.get(), STDERR_FILENO);
    return outcomeOf(command);
  }

  harness::TempDir folder;
};

TEST_F(ANodeCommand, SaysHowItEnded) {
  EXPECT_TRUE(checkShell());
  EXPECT_EQ(outcomeOf(R"(test "$NODE" = node-1 && ! read -r input)"), std::nullopt);
  EXPECT_EQ(outcomeOf("exit 3"), "the command failed with exit status 3");
  EXPECT_EQ(outcomeOf("kill -KILL $$"), "the command was killed by signal 9");
}

TEST_F(ANodeCommand, StartsWithDefaultSignals) {
  for (const int number : {SIGHUP, SIGINT, SIGPIPE, SIGTERM}) {
    const auto before = std::signal(number, SIG_IGN);
    EXPECT_EQ(outcomeOf(fmt::format("kill -{} $$", number)),
              fmt::format("the command was killed by signal {}", number));
    std::signal(number, before);
  }
}

TEST_F(ANodeCommand, AlwaysEndsWhenItsOwnerIsKilled) {
  Descendants descendants;
  for (int round = 0; round < 200; ++round) {
    const std::string node = fmt::format("node-{}", round);
    const pid_t owner = startOwner(fmt::format(R"({} sleep 120 & : >"$NODE"; sleep 120)",
                                               round % 3 == 0 ? "trap '' TERM;" : ""),
                                   node);
    // Every other kill races with the start.
    if (round % 2 == 0) {
      waitForFile(node);
    } else {
      std::this_thread::sleep_for(std::chrono::microseconds{20 * round});
    }
    killOwner(owner);
  }
  EXPECT_TRUE(descendants.allGoWithin(kEndsWithin));
}

TEST_F(ANodeCommand, MayCleanUpWhenItsOwnerIsKilled) {
  const pid_t owner = startOwner(
      "trap 'echo cleaning up; : >cleaned; exit' TERM; sleep 120 & : >started; wait", "node-1");
  waitForFile("started");
  killOwner(owner);
  waitForFile("cleaned");
}

TEST_F(ANodeCommand, HasEndedOnlyOnceAStubbornChildHasGone) {
  Descendants descendants;
  NodeCommand command{inFolder("trap 'exit 0' TERM; (trap '' TERM; : >started; sleep 120) & wait"),
                      "node-1"};
  waitForFile("started");
  const auto asked_at = std::chrono::steady_clock::now();
  command.end();
  EXPECT_FALSE(command.hasEnded());
  EXPECT_EQ(outcomeOf(command), "the command was cut short");
  EXPECT_GE(std::chrono::steady_clock::now() - asked_at, std::chrono::seconds{5});
  EXPECT_TRUE(descendants.allGoWithin(kEndsWithin));
}

TEST_F(ANodeCommand, EndsWithItsObject) {
  Descendants descendants;
  std::ignore = NodeCommand{"sleep 120", "node-1"}.hasEnded();
  EXPECT_TRUE(descendants.allGoWithin(kEndsWithin));
}

TEST_F(ANodeCommand, ThatEndsByItselfLeavesItsBackgroundChildren) {
  EXPECT_EQ(outcomeOf(R"((until test -e "$PWD/go"; do sleep 0.05; test -d "$PWD" || exit; done;)"
                      R"( echo still here && : >survived) &)"),
            std::nullopt);
  folder.write("go", "");
  waitForFile("survived");
}

TEST_F(ANodeCommand, HasAllItsOutputOnStandardErrorOnceItHasEnded) {
  const Descriptor log{open(folder.write("log", "").c_str(), O_WRONLY | O_CLOEXEC)};
  EXPECT_EQ(outcomeWithErrorsTo(log.get(), "echo out; printf error >&2"), std::nullopt);
  EXPECT_EQ(orThrow(readFile(folder.file("log"), kMebibyte)), "out\nerror");
}

TEST_F(ANodeCommand, OutlivesTheReaderOfStandardError) {
  // More than a pipe holds.
  const std::string chatty = "seq 30000 && echo done >&2";
  std::array<int, 2> ends{};
  ASSERT_EQ(pipe2(ends.data(), O_CLOEXEC), 0);
  const Descriptor unread{ends[1]};
  close(ends[0]);
  EXPECT_EQ(outcomeWithErrorsTo(unread.get(), chatty), std::nullopt);

  const int emulator = posix_openpt(O_RDWR | O_NOCTTY);
  ASSERT_EQ(unlockpt(emulator), 0);
  const Descriptor hung_up{open(ptsname(emulator), O_WRONLY | O_NOCTTY | O_CLOEXEC)};
  close(emulator);
  EXPECT_EQ(outcomeWithErrorsTo(hung_up.get(), chatty), std::nullopt);
}

}  // namespace
}  // namespace ebbway
