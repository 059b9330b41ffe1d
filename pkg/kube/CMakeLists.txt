ebbway_library(kube ebbway::http ebbway::json)
target_compile_definitions(ebbway_kube PRIVATE EBBWAY_VERSION="${PROJECT_VERSION}")
