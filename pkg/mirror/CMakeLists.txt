ebbway_library(mirror ebbway::decode ebbway::drain ebbway::kube)
