ebbway_test(fuzz unit ebbway::extender ebbway::harness ebbway::manifests ebbway::simulator)
target_compile_definitions(fuzz_test PRIVATE EBBWAY_SAMPLES="${CMAKE_CURRENT_SOURCE_DIR}/samples")
