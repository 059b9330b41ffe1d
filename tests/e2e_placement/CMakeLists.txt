ebbway_test(e2e_placement e2e ebbway::harness)
add_dependencies(e2e_placement_test ebbway)
