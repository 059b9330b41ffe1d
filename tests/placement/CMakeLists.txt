ebbway_test(placement unit ebbway::scheduler ebbway::simulator)
