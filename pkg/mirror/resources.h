#pragma once

#include <string>

#include "pkg/api/object.h"
#include "pkg/kube/list.h"

namespace ebbway {

// The field selector for the pods that are mirrored.
inline constexpr std::string_view kUnfinishedPods = "status.phase!=Succeeded,status.phase!=Failed";

// Where the API server keeps a kind: in one namespace, or with none given, in all.
kube::Resource resourceOf(Kind kind, const Symbol& ns = {});

// The path of one object, in the newest version of its kind.
std::string pathOf(Kind kind, const ObjectKey& key);

// "apps/v1" for "/apis/apps/v1/replicasets".
std::string_view apiVersionIn(std::string_view collection_path);

}  // namespace ebbway
