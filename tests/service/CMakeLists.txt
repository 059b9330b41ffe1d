ebbway_test(service unit ebbway::cli ebbway::server ebbway::harness)
