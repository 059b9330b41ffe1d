#include "pkg/mirror/resources.h"

#include <absl/strings/str_split.h>

namespace ebbway {

kube::Resource resourceOf(Kind kind, const Symbol& ns) {
  const KindInfo& info = infoOf(kind);
  const std::string root = info.group.empty() ? "/api" : fmt::format("/apis/{}", info.group);
  const std::string scope = ns.empty() ? "" : "/namespaces/" + kube::escape(ns.view());
  kube::Resource resource;
  for (const std::string_view version : absl::StrSplit(info.versions, ' ')) {
    resource.paths.push_back(fmt::format("{}/{}{}/{}", root, version, scope, info.plural));
  }
  return resource;
}

std::string pathOf(Kind kind, const ObjectKey& key) {
  return resourceOf(kind, key.ns).paths.front() + '/' + kube::escape(key.name.view());
}

std::string_view apiVersionIn(std::string_view collection_path) {
  const size_t start = collection_path.find('/', 1) + 1;
  return collection_path.substr(start, collection_path.rfind('/') - start);
}

}  // namespace ebbway
