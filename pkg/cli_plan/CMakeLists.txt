ebbway_library(cli_plan ebbway::cli ebbway::planner)
