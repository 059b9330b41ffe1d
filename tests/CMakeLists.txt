find_package(GTest REQUIRED)
include(GoogleTest)

# Tests spend their time compiling or waiting, not computing.
add_compile_options(-O0)
string(COMPARE NOTEQUAL "${EBBWAY_SANITIZE}" "" sanitized)
add_compile_definitions(EBBWAY_SOURCE_DIR="${PROJECT_SOURCE_DIR}" EBBWAY_BUILD_DIR="${PROJECT_BINARY_DIR}"
                        EBBWAY_VERSION="${PROJECT_VERSION}"
                        EBBWAY_SANITIZED=${sanitized})

# Only a test that hangs should reach it, and a sanitizer makes some fifteen times slower.
set(time_limit 900)
if(sanitized)
  set(time_limit 3600)
endif()

ebbway_library(harness ebbway::kube OpenSSL::SSL)
target_compile_definitions(ebbway_harness PRIVATE
                           EBBWAY_BINARY="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/ebbway")

add_library(early_logger OBJECT early_logger.cpp)
target_link_libraries(early_logger PRIVATE spdlog::spdlog)
target_link_libraries(ebbway_harness INTERFACE $<TARGET_OBJECTS:early_logger>)

ebbway_library(sim ebbway::controllers)
# Unlike the rest, the simulated world computes.
target_compile_options(ebbway_sim PRIVATE -O1)

# ebbway_test(NAME LABEL FOLDER...): the sources in those folders as `NAME_test`. Folders share a
# program because each one costs as much to compile as GoogleTest's headers do.
# LABEL is `unit`, `sim`, or `e2e` for tests that start a control plane; `ctest -L` selects by it.
function(ebbway_test name label)
  list(TRANSFORM ARGN APPEND /*.cpp OUTPUT_VARIABLE patterns)
  file(GLOB sources CONFIGURE_DEPENDS ${patterns})
  add_executable(${name}_test ${sources})
  target_link_libraries(${name}_test PRIVATE GTest::gmock_main ebbway::cli ebbway::harness ebbway::sim)
  add_dependencies(${name}_test ebbway)
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                       PROPERTIES LABELS ${label} TIMEOUT ${time_limit})
  set(listed ${listed} ${sources} PARENT_SCOPE)
endfunction()

ebbway_test(core unit base api cel snapshot predicates drain json decode config)
ebbway_test(placement unit scoring scheduler simulator)
ebbway_test(planner unit planner advisor executor)
ebbway_test(kube unit http kube admission docs)
ebbway_test(service unit manifests preemption offers maintenance extender actuator controllers server cli)
ebbway_test(fuzz unit fuzz)
ebbway_test(sim sim sim/checks)
ebbway_test(e2e_plan e2e e2e/plan e2e/report)
foreach(name drain install kube placement predicates serve)
  ebbway_test(e2e_${name} e2e e2e/${name})
endforeach()

file(GLOB_RECURSE unlisted CONFIGURE_DEPENDS *_test.cpp)
list(REMOVE_ITEM unlisted ${listed})
if(unlisted)
  message(FATAL_ERROR "No ebbway_test() in tests/CMakeLists.txt names the folder of ${unlisted}")
endif()

add_test(NAME Layers.AnIncludeFromALaterOneIsRefused
         COMMAND ${CMAKE_CURRENT_SOURCE_DIR}/layers_test.sh ${PROJECT_BINARY_DIR}/pkg/layers.txt)
set_tests_properties(Layers.AnIncludeFromALaterOneIsRefused PROPERTIES LABELS unit)

add_executable(ebbway-demo e2e/demo/demo.cpp e2e/demo/drain_demo.cpp e2e/demo/plan_demo.cpp
                           e2e/demo/shop_demo.cpp)
target_link_libraries(ebbway-demo PRIVATE ebbway::harness)
add_dependencies(ebbway-demo ebbway)
add_test(NAME Demo.PinsFewerNodes COMMAND ebbway-demo)
set_tests_properties(Demo.PinsFewerNodes PROPERTIES LABELS e2e TIMEOUT ${time_limit})
