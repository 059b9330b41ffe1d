find_package(ZLIB REQUIRED)

ebbway_library(http ebbway::base absl::cleanup spdlog::spdlog)
target_link_libraries(ebbway_http PRIVATE OpenSSL::SSL ZLIB::ZLIB)
# Only the header: the packaged target would bring zstd and leave gzip out.
target_include_directories(ebbway_http SYSTEM PRIVATE
                           $<TARGET_PROPERTY:httplib::httplib,INTERFACE_INCLUDE_DIRECTORIES>)
# The threshold saves a round trip on every request with a body.
target_compile_definitions(ebbway_http PRIVATE CPPHTTPLIB_OPENSSL_SUPPORT CPPHTTPLIB_ZLIB_SUPPORT
                           CPPHTTPLIB_EXPECT_100_THRESHOLD=0)
