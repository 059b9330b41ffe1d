#include <absl/strings/str_split.h>
#include <gmock/gmock.h>
#include <spdlog/spdlog.h>

#include "pkg/http/server.h"
#include "pkg/json/parse.h"
#include "pkg/kube/reflector.h"
#include "tests/fuzz/fuzzer.h"
#include "tests/harness/scratch.h"
#include "tests/harness/wait.h"

namespace ebbway::fuzz {
namespace {

using Calls = std::vector<std::string>;

constexpr std::string_view kListVersion = "listed";

// Notes what the reflector does, between what the server is asked.
class Journal final : public kube::Sink {
 public:
  void note(std::string call) {
    const std::scoped_lock lock{mutex_};
    calls_.push_back(std::move(call));
  }
  Calls take() {
    const std::scoped_lock lock{mutex_};
    return std::exchange(calls_, {});
  }

  void beginList(const std::string& /*path*/) override {}
  void listItem(json::View /*object*/) override {}
  void commitList() override {}
  void upsert(json::View object) override { note("put " + json::Writer{}.value(object).str()); }
  void remove(json::View object) override { note("remove " + json::Writer{}.value(object).str()); }
  void unavailable(kube::Unavailable /*why*/) override { note("unavailable"); }

 private:
  std::mutex mutex_;
  Calls calls_;
};

// Whole lines count up to the first bad one, which must lead to a new list.
Calls expectedCalls(const std::string& stream, std::string version) {
  Calls calls;
  Samples lines = absl::StrSplit(stream, '\n');
  lines.pop_back();
  for (const std::string& line : lines) {
    const auto good = catchInputError([&] {
      const json::Document event = orThrow(json::Document::parse(line, json::Source::ApiServer));
      const std::string_view type = event.root()["type"].string();
      const json::View object = event.root()["object"];
      version = object["metadata"]["resourceVersion"].string();
      const bool changes = type == "ADDED" || type == "MODIFIED" || type == "DELETED";
      if (changes && !version.empty()) {
        calls.push_back((type == "DELETED" ? "remove " : "put ") +
                        json::Writer{}.value(object).str());
      }
      return !version.empty() && (changes || type == "BOOKMARK");
    });
    if (!good.value_or(false)) {
      version = kListVersion;
      break;
    }
  }
  calls.push_back("watch from " + version);
  return calls;
}

TEST(Fuzz, WatchStreams) {
  const auto event = [](std::string_view type, int version) {
    return fmt::format(
        R"({{"type":"{}","object":{{"metadata":{{"name":"a","resourceVersion":"{}"}}}}}})"
        "\n",
        type, version);
  };
  const Samples samples{
      event("ADDED", 1) + event("MODIFIED", 2) + event("BOOKMARK", 3) + event("DELETED", 4),
      event("ADDED", 5) + R"({"type":"ERROR","object":{"code":410,"message":"too old"}})"
                          "\n"};
  spdlog::set_level(spdlog::level::off);
  Mutator mutator;
  Journal journal;
  std::string stream;
  Calls expected{"watch from listed"};
  std::atomic<size_t> served = 0;
  // The reflector makes one call at a time, and has dealt with each stream before it asks again.
  std::mutex turn;
  const auto answer = [&](const http::Request& request) {
    if (!request.query.contains("watch")) {
      return http::Response::json(
          fmt::format(R"({{"metadata":{{"resourceVersion":"{}"}},"items":[]}})", kListVersion));
    }
    const std::scoped_lock lock{turn};
    const std::string version = request.query.find("resourceVersion")->second;
    journal.note("watch from " + version);
    EXPECT_EQ(journal.take(), expected) << "after " << stream;
    stream = mutator.bytes(samples);
    expected = expectedCalls(stream, version);
    ++served;
    return http::Response{.stream = [text = stream, piece = 1 + mutator.below(200)](
                                        const http::Response::Write& write) {
      for (size_t at = 0; at < text.size() && write(std::string_view{text}.substr(at, piece));) {
        at += piece;
      }
    }};
  };
  const auto server =
      orThrow(http::Server::start({.listen = "127.0.0.1:0"}, {{"GET", "/things", answer}}));
  const auto client = orThrow(
      kube::Client::create({.server = {.url = "http://" + harness::loopback(server->port())}}));
  const kube::Reflector reflector{
      *client, {{"/things"}}, journal, {.first_backoff = Duration{0}, .min_watch = Duration{0}}};
  for (size_t round = 1; round <= scaled(1); ++round) {
    harness::waitFor("streams to be read", [&] { return served > round * 500 || HasFailure(); });
  }
  EXPECT_GT(reflector.health().relists, 0);
}

// Reading neither connects nor runs a plugin.
TEST(Fuzz, Kubeconfigs) {
  const harness::TempDir folder;
  const auto check = [&](const std::string& text) {
    const std::string file = folder.write("kubeconfig", text);
    bool taken = true;
    for (const char* context : {"", "two"}) {
      const auto config = kube::loadConfig({file, context});
      if (config) {
        EXPECT_TRUE(http::parseUrl(config->server.url));
        EXPECT_TRUE(config->server.url.starts_with("https://") || config->user.token.empty());
      } else {
        EXPECT_THAT(config.error().message, testing::StartsWith(file));
      }
      taken = taken && config;
    }
    return taken;
  };
  run(1'500, {sampleFile("kubeconfig.yaml")}, &Mutator::bytes, check);
  run(1'000, sampleObjects("kubeconfig.yaml"), &Mutator::values, [&](const std::string& text) {
    const bool taken = check(text);
    const auto config = kube::loadConfig({folder.file("kubeconfig")});
    EXPECT_FALSE(!config && config.error().message.contains("s3cr3t"));
    return taken;
  });
}

}  // namespace
}  // namespace ebbway::fuzz
