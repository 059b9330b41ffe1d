ebbway_test(base unit ebbway::json)
