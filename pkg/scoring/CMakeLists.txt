ebbway_library(scoring ebbway::predicates)
