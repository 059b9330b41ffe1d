#include "pkg/kube/client.h"
#include "tests/fixtures/transport.h"

namespace ebbway::transport_test {
namespace {

class Throttling : public testing::Test {
 protected:
  Throttling() {
    const auto answer = [this](const http::Request& /*request*/) {
      return ++calls_ > refusals_
                 ? http::Response::json("{}")
                 : http::Response{429, words_, "text/plain", {{"Retry-After", pause_}}};
    };
    server_.present(server_.authority.server());
    server_.start({{"GET", "/x", answer}, {"POST", "/x", answer}});
    client_ = orThrow(kube::Client::create({server_.clientOptions()}));
  }

  std::atomic<int> calls_ = 0;
  int refusals_ = 3;
  std::string words_ = "Too many requests, please try again later.";
  std::string pause_ = "0";
  TestServer server_;
  std::shared_ptr<kube::Client> client_;
};

TEST_F(Throttling, IsWaitedOutTenTimesAtMost) {
  EXPECT_EQ(orThrow(client_->post("/x", "{}")).status, 200);
  refusals_ = 100;
  calls_ = 0;
  EXPECT_EQ(orThrow(client_->get("/x")).status, 429);
  EXPECT_EQ(calls_, 11);
}

TEST_F(Throttling, IsNotWaitedOutPastTheTimeout) {
  pause_ = "60";
  EXPECT_EQ(kube::fetch(*client_, "/x").error().retry_after, std::chrono::seconds{60});
  EXPECT_EQ(calls_, 1);
}

TEST_F(Throttling, IsLeftToACallerThatDecidesAgain) {
  EXPECT_EQ(orThrow(client_->post("/x", "{}", {.waits_out_throttling = false})).status, 429);
  words_ = R"({"details":{"causes":[{"reason":"DisruptionBudget"}]}})";
  EXPECT_EQ(orThrow(client_->post("/x", "{}")).status, 429);
  EXPECT_EQ(calls_, 2);
}

}  // namespace
}  // namespace ebbway::transport_test
