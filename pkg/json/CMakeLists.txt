ebbway_library(json ebbway::base yaml-cpp::yaml-cpp)
target_include_directories(ebbway_json SYSTEM PRIVATE ${RapidJSON_INCLUDE_DIRS})
