#include "pkg/decode/decode.h"

#include "pkg/decode/fields.h"

namespace ebbway {
namespace {

template <typename T>
std::shared_ptr<Object> build(const Object& identity, json::View object) {
  auto built = std::make_shared<T>();
  static_cast<Object&>(*built) = identity;
  decode::fill(*built, object);
  return built;
}

std::shared_ptr<Object> buildByKind(const Object& identity, json::View object) {
  switch (identity.kind) {
    case Kind::Pod:
      return build<Pod>(identity, object);
    case Kind::Node:
      return build<Node>(identity, object);
    case Kind::Namespace:
      return build<Namespace>(identity, object);
    case Kind::PodDisruptionBudget:
      return build<PodDisruptionBudget>(identity, object);
    case Kind::PriorityClass:
      return build<PriorityClass>(identity, object);
    case Kind::PersistentVolumeClaim:
      return build<PersistentVolumeClaim>(identity, object);
    case Kind::PersistentVolume:
      return build<PersistentVolume>(identity, object);
    case Kind::StorageClass:
      return build<StorageClass>(identity, object);
    case Kind::CsiNode:
      return build<CsiNode>(identity, object);
    case Kind::CsiDriver:
      return build<CsiDriver>(identity, object);
    case Kind::CsiStorageCapacity:
      return build<CsiStorageCapacity>(identity, object);
    case Kind::VolumeAttachment:
      return build<VolumeAttachment>(identity, object);
    case Kind::ResourceClaim:
      return build<ResourceClaim>(identity, object);
    case Kind::PodScheduling:
      return build<PodScheduling>(identity, object);
    case Kind::ReplicationController:
    case Kind::ReplicaSet:
    case Kind::StatefulSet:
    case Kind::DaemonSet:
    case Kind::Job:
      break;
  }
  return build<Controller>(identity, object);
}

}  // namespace

ObjectKey decodeKey(Kind kind, json::View object, std::string_view default_namespace) {
  const json::View metadata = object["metadata"];
  const std::string_view name = metadata["name"].string(metadata["generateName"].string());
  if (name.empty()) {
    throw InputError("a {} has no metadata.name", infoOf(kind).name);
  }
  const std::string_view space = metadata["namespace"].string();
  if (!infoOf(kind).namespaced) {
    return {{}, name};
  }
  return {space.empty() ? default_namespace : space, name};
}

std::shared_ptr<Object> decodeObject(Kind kind, json::View object,
                                     std::string_view default_namespace) {
  Object identity{kind, decodeKey(kind, object, default_namespace)};
  try {
    identity.uid = object["metadata"]["uid"].string();
    identity.version = Symbol::hashOf(object["metadata"]["resourceVersion"].string());
    return buildByKind(identity, object);
  } catch (const InputError& error) {
    throw InputError("{} {}: {}", infoOf(kind).name, identity.key, error.what());
  }
}

}  // namespace ebbway
