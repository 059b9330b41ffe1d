# ebbway as the extender of the cluster's own scheduler. Once it enforces, preemption waits for it,
# so it runs where kube-scheduler does.
scheduler:
  enabled: false
priorityClassName: system-cluster-critical
nodeSelector:
  node-role.kubernetes.io/control-plane: ""
tolerations:
  - {key: node-role.kubernetes.io/control-plane, operator: Exists}
