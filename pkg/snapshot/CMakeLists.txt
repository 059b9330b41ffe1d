ebbway_library(snapshot ebbway::api)
