ebbway_test(e2e_install e2e ebbway::harness)
add_dependencies(e2e_install_test ebbway)
target_compile_definitions(e2e_install_test PRIVATE EBBWAY_SOURCE_DIR="${PROJECT_SOURCE_DIR}"
                           EBBWAY_BUILD_DIR="${PROJECT_BINARY_DIR}" EBBWAY_VERSION="${PROJECT_VERSION}")
