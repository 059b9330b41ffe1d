file(GLOB sources CONFIGURE_DEPENDS *.cpp)
add_executable(serve_bench EXCLUDE_FROM_ALL ${sources})
target_link_libraries(serve_bench PRIVATE ebbway::mirror ebbway::harness)
add_dependencies(serve_bench ebbway)
