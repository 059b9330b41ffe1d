ebbway_library(api ebbway::base absl::int128)
