ebbway_library(cli ebbway::claims ebbway::manifests ebbway::mirror ebbway::scheduler)
