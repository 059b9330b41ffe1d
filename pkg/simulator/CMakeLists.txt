ebbway_library(simulator ebbway::config)
