#include "pkg/planner/spare_room.h"

#include "tests/fixtures/small_cluster.h"
#include "tests/planner/planning.h"

namespace ebbway::planner {
namespace {

bool someChoiceStrandsAPod(Simulation& simulation, const PodRules& rules,
                           const std::vector<Wave>& waves) {
  for (uint64_t seed = 0; seed < 100; ++seed) {
    const Simulation::Trial trial{simulation};
    Random random{seed};
    for (const Wave& wave : waves) {
      simulation.close(wave.front());
      const std::vector<Mover> movers =
          startEvicting(simulation, rules, wave, Departure::AllAtOnce);
      Order order = allOf(movers);
      std::ranges::shuffle(order, random);
      const Choice choice = seed % 2 == 0 ? Choice::Any : Choice::Fullest;
      if (!Placer{simulation, movers, seed}.placeInOrder(order, choice).stranded.empty()) {
        return true;
      }
      simulation.reopen(wave.front());
    }
  }
  return false;
}

TEST(RoomToSpare, IsNeverClaimedWhereAPodCanBeStranded) {
  size_t proved = 0;
  size_t risky = 0;
  for (uint64_t seed = 0; seed < 400; ++seed) {
    const SmallCluster small{seed, false, 10 + seed % 50};
    const Snapshot cluster = small.snapshot();
    const PodRules rules{cluster, kEviction, DrainStyle::Rolling};
    Simulation simulation{cluster, rules};
    std::vector<Wave> waves;
    waves.reserve(small.to_drain.size());
    for (const Symbol& name : small.to_drain) {
      waves.push_back({simulation.idOf(name)});
    }
    const bool is_proved = hasRoomToSpare(simulation, rules, waves);
    const bool is_risky = someChoiceStrandsAPod(simulation, rules, waves);
    EXPECT_FALSE(is_proved && is_risky) << "seed " << seed;
    proved += is_proved ? 1 : 0;
    risky += is_risky ? 1 : 0;
  }
  EXPECT_GT(proved, 40U);
  EXPECT_GT(risky, 40U);
}

}  // namespace
}  // namespace ebbway::planner
