ebbway_library(predicates ebbway::snapshot)
