ebbway_library(planner ebbway::drain ebbway::predicates)
