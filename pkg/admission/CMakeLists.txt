ebbway_library(admission ebbway::kube)
