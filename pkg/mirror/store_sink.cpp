#include "pkg/mirror/store_sink.h"

#include "pkg/decode/decode.h"

namespace ebbway {

void StoreSink::beginList(const std::string& /*path*/) {
  changed_.clear();
  listed_.clear();
}

void StoreSink::listItem(json::View object) {
  ObjectKey key = decodeKey(kind_, object);
  const json::View metadata = object["metadata"];
  if (!store_.holds(kind_, key, metadata["uid"].string(),
                    Symbol::hashOf(metadata["resourceVersion"].string()))) {
    changed_.push_back(decodeObject(kind_, object));
  }
  listed_.insert(std::move(key));
}

void StoreSink::commitList() {
  store_.replace(kind_, std::exchange(changed_, {}), std::exchange(listed_, {}));
  store_.setKnown(kind_, true);
}

void StoreSink::upsert(json::View object) { store_.put(decodeObject(kind_, object)); }

void StoreSink::remove(json::View object) { store_.erase(kind_, decodeKey(kind_, object)); }

void StoreSink::unavailable(kube::Unavailable why) {
  // A built-in kind that is not served has no objects. Our own was asked for, and is missing.
  store_.setKnown(kind_, why == kube::Unavailable::NotServed && kind_ != Kind::PodScheduling);
  store_.replace(kind_, {}, {});
}

}  // namespace ebbway
