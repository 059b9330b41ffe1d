ebbway_library(decode ebbway::api ebbway::json)
