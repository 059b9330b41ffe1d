ebbway_library(drain ebbway::snapshot)
