ebbway_test(e2e_serve e2e ebbway::server ebbway::harness)
target_compile_definitions(e2e_serve_test PRIVATE EBBWAY_SOURCE="${PROJECT_SOURCE_DIR}")
add_dependencies(e2e_serve_test ebbway)
