#include "tests/e2e/drain/gated_command.h"

namespace ebbway::harness {
namespace {

// In a mount namespace of its own, which needs no root.
Command withoutAShell(const Args& args) {
  return {concat({"unshare", "--map-root-user", "--mount", "sh", "-c",
                  R"(mount --bind /dev/null /bin/sh && exec "$@")", "sh"},
                 args)};
}

TEST(WithNoShell, AnUpgradeIsRefusedBeforeAnyChange) {
  if (const Output tried = run(withoutAShell({"true"})); tried.status != 0) {
    GTEST_SKIP() << "the shell cannot be hidden here: " << tried.err;
  }
  LiveCluster cluster{std::nullopt};
  Pool pool = poolOf(cluster, "p", 2);
  pool.addPlaced({{"web", PodBuilder{}, {"p-0", "p-1"}}});

  const Output refused =
      run(withoutAShell(drainCommandOf(pool, {"p-0", "--rolling", "--run=true"}).args));
  EXPECT_EQ(refused.status, 2) << refused.out;
  EXPECT_THAT(refused.err, HasSubstr("--run needs a shell, and /bin/sh cannot be run"));
  EXPECT_THAT(pool.traces(), IsEmpty());
  EXPECT_THAT(pool.podsByNode()["p-0"], ElementsAre("web-0"));
  EXPECT_FALSE(cluster.plane.exists(kDrainLease));

  const Output plain = run(withoutAShell(drainCommandOf(pool, {"p-0"}).args));
  EXPECT_EQ(plain.status, 0) << "only --run needs one\n" << plain.out << plain.err;
}

TEST(PipedIntoHead, AnUpgradeAndItsCommandFinish) {
  LiveCluster cluster{std::nullopt};
  const Pool pool = poolOf(cluster, "p", 2);
  const GatedCommand command;
  // The command writes only once the pipe has no reader.
  const Args pipeline{"sh", "-c",
                      R"({ "$@" 2>&1; echo "status $?" >&2; } | { head -1; exec <&-; : >"$0"; })",
                      command.gate()};
  const Output output =
      run({concat(pipeline, drainCommandOf(pool, command.rolling({"-l", "pool=p"})).args)});
  EXPECT_EQ(output.err, "status 0\n");
  EXPECT_THAT(command.finished(), UnorderedElementsAre("p-0", "p-1"));
  EXPECT_THAT(pool.traces(), IsEmpty());
}

}  // namespace
}  // namespace ebbway::harness
