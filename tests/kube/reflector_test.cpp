#include "pkg/kube/reflector.h"

#include "tests/harness/recording_sink.h"
#include "tests/kube/fake_api.h"

namespace ebbway::transport_test {
namespace {

using Objects = harness::RecordingSink::Objects;

class Reflecting : public testing::Test, protected FakeApi {
 protected:
  ~Reflecting() override {
    reflector.reset();
    EXPECT_THAT(log.lines(), testing::Each(Not(HasSubstr("s3cret"))));
  }

  void start(const std::vector<http::Response>& answers,
             const kube::Resource& resource = {{"/v1/things"}}) {
    script(answers);
    reflector.emplace(client(), resource, sink, options);
  }

  ptrdiff_t warnings() const {
    return std::ranges::count_if(
        log.lines(), [](const std::string& line) { return line.contains("[warning]"); });
  }

  CapturedLog log;
  harness::RecordingSink sink;
  kube::ReflectorOptions options{.first_backoff = 1ms,
                                 .max_backoff = 4ms,
                                 .max_unavailable_backoff = 4ms,
                                 .watch_timeout = 1h,
                                 .min_watch = 1h};
  std::optional<kube::Reflector> reflector;
};

TEST_F(Reflecting, PagesThenWatchesFromTheLastVersionSeen) {
  // Custom resources put their metadata last.
  const http::Response custom = http::Response::json(
      R"({"items":[)" + object("b", 5) + R"(],"metadata":{"continue":"3","resourceVersion":"5"}})");
  start({page({"a"}, 5, "x+/="), page({}, 5, "2"), custom, page({"c"}, 5),
         stream(event("ADDED", "d", 6) + event("DELETED", "a", 7) + event("MODIFIED", "b", 8)),
         stream(event("BOOKMARK", "", 20))},
        {{"/v2/things", "/v1/things"}, "a!=b,c=d"});
  EXPECT_THAT(requests(7), ElementsAre("list a!=b,c=d", "list x+/= a!=b,c=d", "list 2 a!=b,c=d",
                                       "list 3 a!=b,c=d", "watch 5 a!=b,c=d", "watch 8 a!=b,c=d",
                                       "watch 20 a!=b,c=d"));
  EXPECT_EQ(sink.objects(), (Objects{{"b", "u8"}, {"c", "u5"}, {"d", "u6"}}));
  EXPECT_THAT(sink.calls(), ElementsAre("begin /v1/things", "commit"));
  const kube::Health health = reflector->health();
  EXPECT_TRUE(health.synced && health.watching);
  EXPECT_EQ(health.errors + health.relists, 0);
  EXPECT_EQ(warnings(), 0);
}

TEST_F(Reflecting, ResumesAfterPassingFaults) {
  const std::string half = event("ADDED", "never", 99).substr(0, 30);
  start({page({"a"}, 5), stream(event("ADDED", "b", 6) + half, Then::Cut),
         stream(event("ADDED", "c", 7) + half), refusal(429), stream(errorEvent(429)), refusal(503),
         refusal(401)});
  EXPECT_THAT(requests(8), ElementsAre("list", "watch 5", "watch 6", "watch 7", "watch 7",
                                       "watch 7", "watch 7", "watch 7"));
  EXPECT_EQ(sink.objects(), (Objects{{"a", "u5"}, {"b", "u6"}, {"c", "u7"}}));
  EXPECT_FALSE(reflector->health().watching);
  EXPECT_EQ(reflector->health().errors, 5);
}

TEST_F(Reflecting, ListsAgainWhenTheWatchCannotResume) {
  start({page({"gone", "recreated"}, 1)});
  int version = 1;
  for (const http::Response& fault :
       {refusal(410), stream(errorEvent(410), Then::Stall), stream(errorEvent(504)), refusal(500),
        stream("not json\n"), stream(event("RENAMED", "a", 9)), stream("")}) {
    script({fault, page({"recreated"}, ++version)});
    const std::vector<std::string> seen = requests(2 * static_cast<size_t>(version));
    EXPECT_EQ(seen.at(seen.size() - 2), "list");
    EXPECT_EQ(seen.back(), fmt::format("watch {}", version));
    EXPECT_EQ(sink.objects(), (Objects{{"recreated", fmt::format("u{}", version)}}));
  }
  EXPECT_EQ(reflector->health().relists, 7);
}

TEST_F(Reflecting, GivesUpOnAStalledWatch) {
  options.watch_timeout = 1s;
  options.watch_slack = 1s;
  start({page({}, 5), stream(event("ADDED", "a", 6), Then::Stall)});
  EXPECT_EQ(requests(3).at(2), "watch 6");
  EXPECT_FALSE(reflector->health().watching);
  EXPECT_THAT(log.lines(), testing::Contains(HasSubstr("timed out after 2s")));
}

TEST_F(Reflecting, AWatchThatOnlyFailsDoesNotCountAsHearing) {
  const auto now = std::make_shared<std::atomic<Time>>(Time{1s});
  options.clock = [now] { return now->load(); };
  start({page({}, 5)});
  requests(2);
  *now = Time{2s};
  script({stream(errorEvent(429))});
  requests(3);
  EXPECT_EQ(reflector->health().last_heard, Time{1s});
  script({stream(event("BOOKMARK", "", 6))});
  requests(4);
  EXPECT_EQ(reflector->health().last_heard, Time{2s});
}

TEST_F(Reflecting, CommitsOnlyWholeLists) {
  start({page({"expired"}, 1, "t1"), refusal(410), page({"failed"}, 2, "t2"), refusal(500),
         stream(page({"cut"}, 3).body.substr(0, 60), Then::Cut), http::Response::json("{}")});
  requests(7);
  EXPECT_FALSE(reflector->health().synced);
  EXPECT_THAT(sink.calls(), Not(testing::Contains("commit")));
  script({page({"a"}, 4, "t4"), refusal(429, "0"), page({"b"}, 4)});
  EXPECT_THAT(requests(10), ElementsAre("list", "list t1", "list", "list t2", "list", "list",
                                        "list", "list t4", "list t4", "watch 4"));
  EXPECT_EQ(sink.objects(), (Objects{{"a", "u4"}, {"b", "u4"}}));
}

TEST_F(Reflecting, WaitsAsLongAsRetryAfterSays) {
  options.max_unavailable_backoff = 1min;
  const auto before = std::chrono::steady_clock::now();
  start({refusal(429, "1"), page({}, 5), refusal(429, "1")});
  EXPECT_THAT(requests(4), ElementsAre("list", "list", "watch 5", "watch 5"));
  EXPECT_GE(std::chrono::steady_clock::now() - before, 2s);
}

TEST_F(Reflecting, FollowsARotatedToken) {
  start({page({}, 5)});
  requests(2);
  rotateToken("s3cret-2");
  script({stream(event("ADDED", "a", 6))});
  EXPECT_THAT(requests(3), ElementsAre("list", "watch 5", "watch 6"));
  EXPECT_EQ(reflector->health().errors, 0);
}

TEST_F(Reflecting, SkipsWhatTheSinkCannotDecode) {
  start({page({"undecodable", "a"}, 5),
         stream(event("ADDED", "b", 6) + event("MODIFIED", "undecodable", 7))});
  EXPECT_THAT(requests(3), ElementsAre("list", "watch 5", "watch 7"));
  EXPECT_EQ(sink.objects(), (Objects{{"a", "u5"}, {"b", "u6"}}));
  EXPECT_EQ(reflector->health().skipped, 2);
}

TEST_F(Reflecting, WarnsOnceAboutAForbiddenKindAndTakesItUpLater) {
  start({refusal(403), refusal(403), refusal(403)});
  requests(4);
  EXPECT_EQ(reflector->health().unavailable, kube::Unavailable::Forbidden);
  script({page({"a"}, 5)});
  requests(5);
  EXPECT_THAT(sink.calls(), ElementsAre("forbidden", "begin /v1/things", "commit"));
  EXPECT_FALSE(reflector->health().unavailable);
  EXPECT_EQ(warnings(), 1);
}

TEST_F(Reflecting, ABriefRefusalDoesNotTakeAwayASyncedKind) {
  start({page({"a"}, 5), refusal(403), refusal(403), refusal(404)});
  requests(5);
  EXPECT_TRUE(reflector->health().synced);
  script({refusal(404), refusal(404)});
  requests(7);
  EXPECT_FALSE(reflector->health().synced);
  EXPECT_EQ(sink.calls().back(), "not served");
}

TEST_F(Reflecting, StopsInTheMiddleOfAWatchOrABackoff) {
  options.first_backoff = options.max_backoff = 1h;
  start({page({}, 5), stream("", Then::Stall)});
  waitFor("the watch", [&] { return reflector->health().watching; });
  reflector.reset();
  EXPECT_EQ(warnings(), 0);
  start({refusal(500)});
  waitFor("the failure", [&] { return reflector->health().errors == 1; });
}

}  // namespace
}  // namespace ebbway::transport_test
