ebbway_library(manifests ebbway::decode ebbway::snapshot)
