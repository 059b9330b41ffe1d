ebbway_test(kube unit ebbway::admission ebbway::harness OpenSSL::SSL)
