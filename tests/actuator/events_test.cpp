#include "pkg/actuator/events.h"

#include <gmock/gmock.h>

#include "tests/fixtures/cluster.h"
#include "tests/harness/scratch.h"

namespace ebbway {
namespace {

TEST(Events, AreRateLimitedForEachPod) {
  const auto client = orThrow(kube::Client::create(
      {.server = {.url = "http://" + harness::loopback(harness::freePort())}}));
  Time now = kNow;
  EventRecorder events{*client, [&] { return now; }};
  const auto pod = decoded<Pod>(PodBuilder{"a"});
  EXPECT_TRUE(events.warn(*pod, "Refused", "one"));
  EXPECT_FALSE(events.warn(*pod, "Refused", "two"));
  EXPECT_TRUE(events.warn(*decoded<Pod>(PodBuilder{"b"}), "Refused", "one"));
  now += std::chrono::seconds{10};
  EXPECT_TRUE(events.warn(*pod, "Refused", "two"));
  now += std::chrono::seconds{299};
  EXPECT_FALSE(events.warn(*pod, "Refused", "two"));
  now += std::chrono::seconds{1};
  EXPECT_TRUE(events.warn(*pod, "Refused", "two"));
  now += std::chrono::seconds{10};
  EXPECT_TRUE(events.warn(*pod, "Refused", "on node a, no", "no"));
  now += std::chrono::seconds{10};
  EXPECT_FALSE(events.warn(*pod, "Refused", "on node b, no", "no"));
}

}  // namespace
}  // namespace ebbway
