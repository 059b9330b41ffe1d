#include "pkg/controllers/lease.h"

#include <atomic>

#include "tests/fixtures/transport.h"

namespace ebbway::transport_test {
namespace {

TEST(ALeaseCandidate, WaitsAWholeTermWhateverTheHoldersClockSays) {
  constexpr Time kStart{std::chrono::sys_days{std::chrono::year{2030} / 1 / 1}};
  const std::string path = "/apis/coordination.k8s.io/v1/namespaces/ns/leases/ours";
  for (const Duration skew : {Duration{-1h}, Duration{-20s}, Duration{0}, Duration{1h}}) {
    SCOPED_TRACE(skew.count());
    const std::string held = fmt::format(
        R"({{"spec":{{"holderIdentity":"other","renewTime":"{}","leaseDurationSeconds":15}}}})",
        formatTime(kStart + skew));
    std::atomic<Time> now = kStart;
    std::atomic<int> looks = 0;
    std::atomic<bool> taken = false;
    TestServer api;
    api.start({{"GET", path, [&](const http::Request&) { return http::Response::json(held); }},
               {"PUT", path, [&](const http::Request& request) {
                  taken = true;
                  return http::Response::json(std::string{request.body});
                }}});
    const auto client = orThrow(kube::Client::create({api.clientOptions()}));
    const Lease lease{*client,
                      {.lease = "ns/ours",
                       .poll_interval = 1ms,
                       .clock = [&] { return now.load(); },
                       .on_look = [&](const LeaseState& /*state*/) { ++looks; },
                       .candidate = "us"}};
    waitFor("the first look", [&] { return !lease.state().holder.empty(); });
    now = kStart + 14s;
    waitFor("a whole look", [&, before = looks.load()] { return looks > before + 1; });
    EXPECT_FALSE(taken);
    now = kStart + 15s;
    waitFor("the Lease to be taken", [&] { return taken.load(); });
  }
}

}  // namespace
}  // namespace ebbway::transport_test
