ebbway_test(planner unit ebbway::planner ebbway::decode)
