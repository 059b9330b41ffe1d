# Merge `scheduler` into your ClusterConfiguration. Before kubeadm 1.31 the version is v1beta3, and
# extraArgs is a map.
apiVersion: kubeadm.k8s.io/v1beta4
kind: ClusterConfiguration
scheduler:
  extraArgs:
    - {name: config, value: /etc/kubernetes/ebbway/scheduler.yaml}
    # A pod whose preemption was refused is tried again every 30 s, not every 5 minutes.
    - {name: pod-max-in-unschedulable-pods-duration, value: 10s}
    # With it, kube-scheduler can lose a preemptor whose victim goes quickly. Omit before 1.33.
    - {name: feature-gates, value: SchedulerAsyncPreemption=false}
  extraVolumes:
    - name: ebbway
      hostPath: /etc/kubernetes/ebbway
      mountPath: /etc/kubernetes/ebbway
      readOnly: true
      pathType: Directory
