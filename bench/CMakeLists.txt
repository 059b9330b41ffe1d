ebbway_add_folders()
