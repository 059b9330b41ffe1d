ebbway_test(e2e_predicates e2e ebbway::harness ebbway::decode ebbway::predicates)
