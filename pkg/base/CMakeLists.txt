ebbway_library(base absl::flat_hash_set absl::flat_hash_map absl::strings absl::time fmt::fmt Threads::Threads)
