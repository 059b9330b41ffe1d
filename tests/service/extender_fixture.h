#pragma once

#include <gmock/gmock.h>

#include "pkg/extender/extender.h"
#include "tests/fixtures/cluster.h"
#include "tests/fixtures/requests.h"

namespace ebbway {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::UnorderedElementsAre;

// An Extender over a Store that the test fills, with a clock that the test moves.
class ExtenderFixture : public testing::Test {
 protected:
  void put(std::initializer_list<std::string> objects) {
    for (const std::string& object : objects) {
      store.put(objectOf(object));
    }
    store.refreshPins();
  }

  void erasePod(const char* name) { store.erase(Kind::Pod, {"default", name}); }
  void configure(const std::string& yaml) {
    extender.setConfig(orThrow(parseConfig(yaml, "test")));
  }

  Names filter(const std::string& pod, const Names& nodes) {
    return passedIn(orThrow(extender.filter(nodesRequest(pod, nodes))));
  }
  std::map<std::string, int64_t> prioritize(const std::string& pod, const Names& nodes) {
    return scoresIn(orThrow(extender.prioritize(nodesRequest(pod, nodes))));
  }
  Victims preempt(const std::string& pod, const Victims& proposed) {
    return victimsIn(orThrow(extender.preempt(preemptRequest(pod, proposed))));
  }

  Time now = kNow;
  Freshness freshness = Freshness::Current;
  // What a live read finds that the mirror has not seen.
  std::vector<std::string> live;
  bool live_read_fails = false;
  Decision decision;
  std::map<std::string, size_t> rejections;
  std::vector<ClaimsNews> news;

  Store store{{}, [this] { return now; }};
  Extender extender{
      store,
      {},
      {[this] { return now; }, [this](Duration /*max_age*/) { return freshness; },
       [this](Snapshot& snapshot, std::span<const PodPtr> /*victims*/) -> Result<> {
         for (const std::string& object : live) {
           snapshot.put(objectOf(object));
         }
         return live_read_fails ? Result<>{fail("no route to host")} : Result<>{};
       },
       [this](std::string_view reason, size_t nodes, Mode /*mode*/) {
         rejections[std::string{reason}] += nodes;
       },
       [this](const Pod& /*pod*/, const Decision& made, Mode /*mode*/) { decision = made; },
       [this](const Pod& /*pod*/, ClaimsNews told) { news.push_back(std::move(told)); }},
      1};
};

}  // namespace ebbway
