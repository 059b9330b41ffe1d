ebbway_library(scheduler ebbway::scoring)
