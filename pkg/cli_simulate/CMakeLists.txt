ebbway_library(cli_simulate ebbway::cli ebbway::simulator)
