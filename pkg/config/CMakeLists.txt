ebbway_library(config ebbway::drain ebbway::scoring ebbway::decode)
