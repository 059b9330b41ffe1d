add_executable(drain_bench EXCLUDE_FROM_ALL main.cpp)
target_link_libraries(drain_bench PRIVATE ebbway::harness)
add_dependencies(drain_bench ebbway)

add_executable(eviction_bench EXCLUDE_FROM_ALL evictions.cpp)
target_link_libraries(eviction_bench PRIVATE ebbway::harness)
add_dependencies(eviction_bench ebbway)

add_executable(scale_bench EXCLUDE_FROM_ALL scale.cpp)
target_link_libraries(scale_bench PRIVATE ebbway::harness)
target_compile_definitions(scale_bench PRIVATE EBBWAY_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
add_dependencies(scale_bench ebbway)
