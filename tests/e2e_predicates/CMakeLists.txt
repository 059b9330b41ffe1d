ebbway_test(e2e_predicates e2e ebbway::harness ebbway::mirror ebbway::predicates)
