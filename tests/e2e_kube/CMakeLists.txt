ebbway_test(e2e_kube e2e ebbway::harness)
