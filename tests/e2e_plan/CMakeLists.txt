ebbway_test(e2e_plan e2e ebbway::harness ebbway::decode ebbway::drain ebbway::predicates)
add_dependencies(e2e_plan_test ebbway)
