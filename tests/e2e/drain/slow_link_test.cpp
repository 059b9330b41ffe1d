#include "tests/harness/slow_link.h"

#include <absl/strings/escaping.h>
#include <absl/strings/substitute.h>

#include <condition_variable>

#include "pkg/http/server.h"
#include "tests/e2e/drain/support.h"
#include "tests/harness/draining.h"

namespace ebbway::harness {
namespace {

// A webhook that holds evictions until it is opened, so that a test knows which have been sent.
class EvictionGate {
 public:
  explicit EvictionGate(const ControlPlane& plane) {
    const KeyPair keys = authority_.server();
    server_ = orThrow(http::Server::start(
        {"127.0.0.1:0",
         http::ServerTls{folder_.write("crt", keys.cert_pem), folder_.write("key", keys.key_pem)}},
        {{"POST", "/", std::bind_front(&EvictionGate::review, this)}}));
    plane.create(
        ObjectBuilder{"admissionregistration.k8s.io/v1", "ValidatingWebhookConfiguration", "gate"}.add(
            {"webhooks"},
            absl::Substitute(
                R"({"name":"gate.example.com","clientConfig":{"url":"https://$0/","caBundle":"$1"},)"
                R"("sideEffects":"NoneOnDryRun","timeoutSeconds":30,"admissionReviewVersions":["v1"],)"
                R"("rules":[{"apiGroups":[""],"apiVersions":["v1"],"operations":["CREATE"],"resources":["pods/eviction"]}]})",
                loopback(server_->port()), absl::Base64Escape(authority_.pem()))));
    waitFor("the webhook to be called", [&] {
      evictionStatus(plane, "default", "nobody", true);
      return called_.load();
    });
  }
  EvictionGate(const EvictionGate&) = delete;
  EvictionGate& operator=(const EvictionGate&) = delete;
  ~EvictionGate() { open(); }

  std::set<std::string> podsAskedFor() const {
    const std::scoped_lock lock{mutex_};
    return pods_;
  }
  void open() {
    const std::scoped_lock lock{mutex_};
    open_ = true;
    opened_.notify_all();
  }

 private:
  http::Response review(const http::Request& request) {
    const json::Document document = orThrow(json::Document::parse(request.body));
    const json::View call = document.root()["request"];
    called_ = true;
    if (!call["dryRun"].boolean()) {
      std::unique_lock lock{mutex_};
      pods_.emplace(call["name"].string());
      opened_.wait(lock, [this] { return open_; });
    }
    return http::Response::json(absl::Substitute(
        R"({"apiVersion":"admission.k8s.io/v1","kind":"AdmissionReview","response":{"uid":"$0","allowed":true}})",
        call["uid"].string()));
  }

  TempDir folder_;
  Authority authority_;
  std::atomic<bool> called_ = false;
  mutable std::mutex mutex_;
  std::condition_variable opened_;
  bool open_ = false;
  std::set<std::string> pods_;
  std::unique_ptr<http::Server> server_;
};

TEST(SeededSlowLink, ADrainOfManyNodesFinishes) {
  const size_t nodes = std::getenv("EBBWAY_SOAK") != nullptr ? 110 : 40;
  // Either way, one write to each node in turn takes 11 s.
  const Duration latency{11'000 / nodes};
  LiveCluster cluster{std::nullopt};
  cluster.heartbeats.pause(
      true);  // Only an upgrade reads them, and so many would load the machine.
  constexpr size_t kStaying = 4;
  Pool pool = poolOf(cluster, "p", kStaying);
  std::vector<Pool::Placed> apps;
  for (size_t i = 0; i < nodes; ++i) {
    const std::string node = pool.addNode("4", [](NodeBuilder& old) { old.label("age", "old"); });
    apps.push_back({fmt::format("app{}", i), PodBuilder{}, {node, pool.nodes()[i % kStaying]}});
  }
  pool.addPlaced(apps);
  pool.forgetDips();

  const SlowLink link{cluster.plane, latency};
  BackgroundDrain drain{drainCommandWith(link.kubeconfig(), {"-l", "age=old"})};
  drain.waitToSay("Evicted");
  drain.expectStatus(0);
  EXPECT_THAT(drain.events("Evicted"), SizeIs(nodes));
  EXPECT_THAT(drain.events("Emptied"), SizeIs(nodes));
  EXPECT_THAT(pool.fewestReady(), testing::Each(testing::Pair(testing::_, testing::Ge(1U))));
}

TEST(OverASlowLink, APodIsKeptIfItsSiblingGoesUnreadyBeforeItsTurn) {
  LiveCluster cluster{std::nullopt};
  Pool pool = poolOf(cluster, "p", 2);
  std::vector<Pool::Placed> apps;
  while (apps.size() < 30) {
    apps.push_back({fmt::format("app{}", apps.size()), PodBuilder{}, {"p-0", "p-1"}});
  }
  pool.addPlaced(apps);
  EvictionGate gate{cluster.plane};
  const SlowLink link{cluster.plane, Duration{100}};
  BackgroundDrain drain{drainCommandWith(link.kubeconfig(), {"p-0"})};
  drain.process().waitUntil("the first eviction", [&] { return !gate.podsAskedFor().empty(); });

  cluster.kubelet.holdUnready([](json::View /*pod*/) { return true; });
  for (const Pool::Placed& each : apps) {
    cluster.plane.patch(podPath(each.app + "-1", "p") + "/status",
                        R"({"status":{"conditions":[{"type":"Ready","status":"False"}]}})");
  }
  drain.waitToCarryOn(cluster.plane);
  // These cannot be called back.
  const std::set<std::string> already_sent = gate.podsAskedFor();
  ASSERT_LT(already_sent.size(), apps.size()) << "calls side by side must be bounded";
  gate.open();
  drain.waitToSay("Evicted");
  drain.waitToCarryOn(cluster.plane);
  EXPECT_EQ(gate.podsAskedFor(), already_sent) << "each of the others is its service's last";

  cluster.kubelet.holdUnready({});
  drain.expectStatus(0);
  EXPECT_THAT(pool.podsByNode()["p-0"], IsEmpty());
}

}  // namespace
}  // namespace ebbway::harness
