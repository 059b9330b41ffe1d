ebbway_library(harness ebbway::kube)
target_link_libraries(ebbway_harness PRIVATE OpenSSL::Crypto)
target_compile_definitions(ebbway_harness PRIVATE
                           EBBWAY_BINARY="${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/ebbway")
