#include <csignal>

#include "tests/e2e/drain/gated_command.h"

namespace ebbway::harness {
namespace {

class ASignalDuringTheCommand : public testing::Test {
 protected:
  static void askToStop(BackgroundDrain& drain, int number) {
    drain.process().signal(number);
    drain.waitToSay("for running commands to finish");
    EXPECT_THAT(drain.events("Waiting"), Contains(HasSubstr("for running commands to finish")));
  }

  GatedCommand command;
  LiveCluster cluster{std::nullopt};
  Pool pool = poolOf(cluster, "p", 3);
  Args args = command.rolling({"-l", "pool=p"});
};

TEST_F(ASignalDuringTheCommand, IsIgnoredIfItIsAHangUpUnderNohup) {
  BackgroundDrain drain{Command{concat({"nohup"}, drainCommandOf(pool, args).args)}};
  command.waitToStart(drain);
  drain.process().signal(SIGHUP);
  drain.waitToCarryOn(cluster.plane);
  command.letAllFinish();
  drain.expectStatus(0);
  EXPECT_THAT(command.finished(), UnorderedElementsAre("p-0", "p-1", "p-2"));
  EXPECT_THAT(pool.traces(), IsEmpty());
}

TEST_F(ASignalDuringTheCommand, LetsItFinishAndStartsNothing) {
  size_t commands = 0;
  for (const int number : {SIGINT, SIGTERM}) {
    SCOPED_TRACE(number);
    BackgroundDrain drain{pool, args};
    const std::string node = command.waitToStart(drain, ++commands);
    askToStop(drain, number);
    command.letFinish(node);
    drain.expectStatus(1);
    EXPECT_THAT(drain.events("CommandDone"), ElementsAre(HasSubstr(node)));
    EXPECT_THAT(drain.events("Stopped"), ElementsAre(HasSubstr("interrupted")));
    EXPECT_THAT(command.started(), SizeIs(commands));
    EXPECT_EQ(command.finished(), command.started());
  }
  command.letAllFinish();
  drainExpecting(0, pool, args);
  EXPECT_THAT(command.started(), UnorderedElementsAre("p-0", "p-1", "p-2"));
  EXPECT_THAT(pool.traces(), IsEmpty());
}

TEST_F(ASignalDuringTheCommand, EndsItTheSecondTime) {
  BackgroundDrain drain{pool, args};
  const std::string node = command.waitToStart(drain);
  askToStop(drain, SIGINT);
  EXPECT_TRUE(command.isRunning());
  drain.process().signal(SIGINT);
  drain.expectStatus(1);
  EXPECT_FALSE(command.isRunning());
  EXPECT_THAT(drain.process().log(), Not(HasSubstr("did not end within")));
  EXPECT_THAT(drain.events("CommandDone"), IsEmpty());
  EXPECT_THAT(pool.traces(), Contains(node + " cordoned"));
}

TEST_F(ASignalDuringTheCommand, ThatKillsTheDrainAfterTheRebootNeedsNoSecondReboot) {
  const auto boot = [&](std::string_view id) {
    cluster.plane.patch(nodePath("p-0") + "/status",
                        fmt::format(R"({{"status":{{"nodeInfo":{{"bootID":"{}"}}}}}})", id));
  };
  args = command.rolling({"p-0", "--reboots"});
  boot("first");
  BackgroundDrain killed{pool, args};
  command.waitToStart(killed);
  boot("second");
  killed.process().signal(SIGKILL);
  killed.process().wait();
  waitFor("the command to end", [&] { return !command.isRunning(); });
  cluster.plane.remove(kDrainLease);

  command.letAllFinish();
  drainExpecting(0, pool, args);
  EXPECT_THAT(command.started(), ElementsAre("p-0", "p-0"));
  EXPECT_THAT(pool.traces(), IsEmpty());
}

}  // namespace
}  // namespace ebbway::harness
