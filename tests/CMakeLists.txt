find_package(GTest REQUIRED)
include(GoogleTest)

# Tests spend their time compiling or waiting, not computing.
add_compile_options(-O0)

# ebbway_test(NAME LABEL DEPENDENCY...): the sources in the current folder as `NAME_test`.
# LABEL is `unit`, or `e2e` for tests that start a control plane; `ctest -L` selects by it.
function(ebbway_test name label)
  file(GLOB sources CONFIGURE_DEPENDS *.cpp)
  add_executable(${name}_test ${sources})
  target_link_libraries(${name}_test PRIVATE GTest::gmock_main ${ARGN})
  gtest_discover_tests(${name}_test DISCOVERY_MODE PRE_TEST DISCOVERY_TIMEOUT 60 NO_PRETTY_VALUES
                       PROPERTIES LABELS ${label} TIMEOUT 900)
endfunction()

ebbway_add_folders()
