#include "pkg/cli/output.h"

#include <fcntl.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdio>

namespace ebbway::cli {
namespace {

int pipeWithNoReader() {
  std::array<int, 2> ends{};
  return pipe(ends.data()) == 0 && close(ends[0]) == 0 ? ends[1] : -1;
}

int terminalThatHasHungUp() {
  const int emulator = posix_openpt(O_RDWR | O_NOCTTY);
  unlockpt(emulator);
  const int terminal = open(ptsname(emulator), O_WRONLY | O_NOCTTY);
  close(emulator);
  return terminal;
}

int fullDisk() { return open("/dev/full", O_WRONLY); }

// Exits with 0 if the output counts as written, and with 2 if it does not.
[[noreturn]] void printInto(int file, int buffering, size_t line_length) {
  std::signal(SIGPIPE, SIG_IGN);
  if (dup2(file, STDOUT_FILENO) < 0 || std::setvbuf(stdout, nullptr, buffering, BUFSIZ) != 0) {
    _exit(1);
  }
  for (int lines = 0; lines < 2; ++lines) {
    printLine(std::string(line_length, 'x'));
    flushOutput();
    errno = 0;
  }
  _exit(finishOutput() ? 0 : 2);
}

TEST(StandardOutput, FailsOnAFullDiskButNotWhenItsReaderHasGone) {
  for (const int buffering : {_IOFBF, _IOLBF}) {
    for (const size_t length : {10, 100'000}) {
      EXPECT_EXIT(printInto(pipeWithNoReader(), buffering, length), testing::ExitedWithCode(0), "");
      EXPECT_EXIT(printInto(terminalThatHasHungUp(), buffering, length), testing::ExitedWithCode(0),
                  "");
      EXPECT_EXIT(printInto(fullDisk(), buffering, length), testing::ExitedWithCode(2), "");
    }
  }
}

}  // namespace
}  // namespace ebbway::cli
