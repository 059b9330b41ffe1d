ebbway_library(extender ebbway::claims ebbway::mirror ebbway::preemption)
