ebbway_test(kube unit ebbway::harness OpenSSL::SSL)
