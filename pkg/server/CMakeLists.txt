ebbway_library(server ebbway::admission ebbway::extender)
target_link_libraries(ebbway_server PRIVATE prometheus-cpp::core)
target_compile_definitions(ebbway_server PRIVATE EBBWAY_VERSION="${PROJECT_VERSION}")
