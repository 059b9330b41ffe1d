ebbway_test(core unit ebbway::config)
target_compile_definitions(core_test PRIVATE EBBWAY_DOCS="${PROJECT_SOURCE_DIR}/docs")
