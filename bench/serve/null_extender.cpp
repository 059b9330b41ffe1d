#include "bench/serve/support.h"
#include "pkg/http/server.h"
#include "pkg/json/writer.h"

namespace ebbway::bench {

NullExtender::NullExtender(const harness::Authority& authority, size_t keep) {
  const harness::KeyPair serving = authority.server();
  folder_.write("tls.crt", serving.cert_pem);
  folder_.write("tls.key", serving.key_pem);
  process_.emplace(harness::Command{{std::filesystem::read_symlink("/proc/self/exe"), "null",
                                     listen_, folder_.path(), std::to_string(keep)}},
                   folder_.file("log"));
  const auto client = orThrow(http::Client::create({.url = url(), .ca_pem = authority.pem()}));
  process_->waitUntil("the null extender",
                      [&] { return client->send({.target = "/"}).has_value(); });
}

void serveNullExtender(const std::string& listen, const std::string& folder, size_t keep) {
  const auto filter = [keep](const http::Request& request) {
    const json::Document document = orThrow(json::Document::parse(request.body));
    const json::View::Range names = document.root()["NodeNames"].elements();
    json::Writer out;
    out.beginObject().key("NodeNames").array([&] {
      for (size_t i = 0; i < std::min(keep, names.size()); ++i) {
        out.value(names[i].string());
      }
    });
    return http::Response::json(out.endObject().str());
  };
  const auto prioritize = [](const http::Request& request) {
    const json::Document document = orThrow(json::Document::parse(request.body));
    json::Writer out;
    out.beginArray();
    for (const json::View name : document.root()["NodeNames"].elements()) {
      out.object([&] { out.field("Host", name.string()).field("Score", 0); });
    }
    return http::Response::json(out.endArray().str());
  };
  const auto server = orThrow(
      http::Server::start({listen, http::ServerTls{folder + "/tls.crt", folder + "/tls.key"}},
                          {{"POST", "/filter", filter}, {"POST", "/prioritize", prioritize}}));
  harness::waitFor("the end", [] { return false; }, std::chrono::days{1});
}

}  // namespace ebbway::bench
