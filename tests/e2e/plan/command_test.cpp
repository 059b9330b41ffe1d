#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include "tests/e2e/plan/answers.h"
#include "tests/fixtures/cluster.h"
#include "tests/harness/ebbway.h"

namespace ebbway::harness {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

// Four half-full nodes. The pod on n1 is not safe to evict.
class PlanCommands : public testing::Test {
 protected:
  PlanCommands() {
    Args objects{WorkloadBuilder{"ReplicaSet", "web", 4}.ownedBy("Deployment", "shop")};
    for (const std::string number : {"1", "2", "3", "4"}) {
      objects.push_back(NodeBuilder{"n" + number}.cpu("4").label("rack", number));
      objects.push_back(
          replica("web-" + number).onNode("n" + number).cpu("2").safeToEvict(number != "1"));
    }
    file_ = folder_.write("cluster.json",
                          fmt::format(R"({{"apiVersion":"v1","kind":"List","items":[{}]}})",
                                      fmt::join(objects, ",")));
  }

  Output ebbway(const Args& args) const {
    return run({concat(concat({ebbwayBinary()}, args), {"-f", file_})});
  }

  json::View answer(const Args& args, int status) {
    const Output output = ebbway(concat(args, {"-o", "json"}));
    EXPECT_EQ(output.status, status) << output.err;
    document_ = orThrow(json::Document::parse(output.out));
    return document_.root();
  }

 private:
  TempDir folder_;
  std::string file_;
  json::Document document_;
};

TEST_F(PlanCommands, NodesDefaultsToTheAutoscalersRulesAndPlanToEvictions) {
  const json::View all = answer({"nodes"}, 1);
  const json::View first = all["nodes"].elements()[0];
  EXPECT_EQ(first["cpuPercent"].integer(), 50);
  EXPECT_FALSE(first["drainable"].boolean(true));
  EXPECT_THAT(reasonsIn(first["blockers"]), ElementsAre("NotSafeToEvictAnnotation"));
  EXPECT_EQ(first["blockers"].elements()[0]["pod"].string(), "default/web-1");
  EXPECT_EQ(all["pinningWorkloads"].elements()[0]["workload"].string(), "Deployment default/shop");
  EXPECT_EQ(answer({"nodes", "node/n2", "n2"}, 0)["nodes"].elements().size(), 1U);

  const json::View move = answer({"plan", "n1"}, 0)["nodes"].elements()[0]["moves"].elements()[0];
  EXPECT_EQ(move["pod"].string(), "default/web-1");
  EXPECT_THAT(move["to"].string(), testing::AnyOf("n2", "n3", "n4"));
}

TEST_F(PlanCommands, ReportWavesSparesAndWhatIsFreed) {
  EXPECT_EQ(answer({"plan", "--rolling"}, 0)["waves"].elements().size(), 4U);
  EXPECT_EQ(answer({"plan", "--rolling", "--max-unavailable=100%"}, 0)["waves"].elements().size(),
            3U);
  EXPECT_EQ(answer({"plan", "--rolling", "--max-unavailable=25%"}, 0)["waves"].elements().size(),
            4U);
  EXPECT_EQ(answer({"plan", "--rolling", "--max-unavailable=100%", "--surge=2"}, 0)["waves"]
                .elements()
                .size(),
            2U);
  EXPECT_EQ(answer({"plan", "-l", "rack!=4"}, 1)["moreNodes"]["count"].integer(), 1);

  const json::View freed = answer({"plan", "--shrink"}, 0)["freed"];
  EXPECT_EQ(freed["nodes"].elements().size(), 2U);
  EXPECT_EQ(freed["cpuMillis"].integer(), 8000);
  EXPECT_EQ(freed["memoryBytes"].integer(), int64_t{128} << 30U);
  answer({"plan", "--shrink", "--rules=autoscaler", "n1"}, 1);
}

TEST_F(PlanCommands, SayTheSameInWords) {
  EXPECT_THAT(ebbway({"nodes"}).out,
              testing::AllOf(HasSubstr("default/web-1: it is annotated"),
                             HasSubstr("Waiting will not help. Fix: remove the annotation"),
                             HasSubstr("Deployment default/shop"), HasSubstr("3 of 4 nodes")));
  EXPECT_THAT(ebbway({"plan", "n1", "n2", "n3"}).out, HasSubstr("1 more node (1 like n"));
  EXPECT_THAT(ebbway({"plan", "--rolling"}).out, HasSubstr("Wave 2: n"));
  EXPECT_THAT(ebbway({"plan", "--shrink", "--deleted"}).out,
              testing::AllOf(HasSubstr("frees 8 CPU and 128Gi"), HasSubstr("Once deleted")));
}

TEST_F(PlanCommands, RefuseWhatTheyCannotAnswer) {
  for (const auto& [args, message] : std::vector<std::pair<Args, std::string>>{
           {{"plan"}, "name the nodes"},
           {{"plan", "n11"}, "the nearest name is n1"},
           {{"plan", "-l", "rack=9"}, "no node matches rack=9"},
           {{"plan", "n1", "-l", "rack"}, "not both"},
           {{"plan", "--rolling", "--shrink"}, "not both"},
           {{"plan", "n1", "--max-unavailable=2"}, "needs --rolling"},
           {{"plan", "n1", "--replace"}, "needs --rolling"},
           {{"plan", "n1", "--safe"}, "needs --shrink"},
           {{"plan", "--rolling", "--max-unavailable=0"}, "above 0"},
           {{"plan", "--rolling", "--surge=-1"}, "--surge must be"},
           {{"nodes", "--force"}, "--rules eviction"}}) {
    const Output output = ebbway(args);
    EXPECT_EQ(output.status, 2) << message;
    EXPECT_THAT(output.err, HasSubstr(message));
  }
}

}  // namespace
}  // namespace ebbway::harness
