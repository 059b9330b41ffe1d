ebbway_library(preemption ebbway::config)
