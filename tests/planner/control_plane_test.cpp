#include "tests/planner/planning.h"

namespace ebbway::planner {
namespace {

TEST(ControlPlanes, NeverShareAWave) {
  for (const std::string role : {"control-plane", "master", "etcd"}) {
    Objects objects;
    for (const char* name : {"cp1", "cp2", "cp3"}) {
      objects.push_back(node(name).label("node-role.kubernetes.io/" + role, ""));
    }
    const Plan plan = upgradeOf(clusterWith(3, objects));
    EXPECT_TRUE(plan.allDrainable());
    EXPECT_EQ((std::set{waveOf(plan, "cp1"), waveOf(plan, "cp2"), waveOf(plan, "cp3")}).size(), 3U)
        << role;
  }
}

}  // namespace
}  // namespace ebbway::planner
