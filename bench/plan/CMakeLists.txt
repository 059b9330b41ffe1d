add_executable(plan_cluster generate.cpp)
target_link_libraries(plan_cluster PRIVATE fmt::fmt)

add_executable(plan_measure measure.cpp)
