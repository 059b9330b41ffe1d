ebbway_test(fuzz unit ebbway::config ebbway::harness)
target_compile_definitions(fuzz_test PRIVATE EBBWAY_SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}/samples")
