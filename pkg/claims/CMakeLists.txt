ebbway_library(claims ebbway::config)
