groups:
  - name: ebbway
    rules:
      - alert: EbbwayDown
        expr: absent(ebbway_mirror_synced == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No ebbway replica is ready, so preemption or all of its scheduling has stopped.
          action: Read the events and logs of ebbway's pods.
      - alert: EbbwayMirrorStale
        expr: ebbway_mirror_stale == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot follow the cluster."
          action: Find the kind in ebbway_watch_up, then check the API server, RBAC and network.
      - alert: EbbwayCallsFailing
        expr: |
          sum by (job, verb) (rate(ebbway_calls_total{result!="ok"}[5m]))
            / sum by (job, verb) (rate(ebbway_calls_total[5m])) > 0.05
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value | humanizePercentage }} of {{ $labels.verb }} calls fail."
          action: Read ebbway's log for the cause.
      - alert: EbbwayCallsSlow
        expr: |
          histogram_quantile(0.99,
            sum by (job, verb, le) (rate(ebbway_call_duration_seconds_bucket[5m]))) > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Slow {{ $labels.verb }} calls hold up the scheduler.
          action: Remove any CPU limit from ebbway, and raise its CPU request.
      - alert: EbbwayReloadFailing
        expr: max by (job, what) (ebbway_reload_failing) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: ebbway cannot load its new {{ $labels.what }}, and a restart would fail.
          action: Fix the file that ebbway's log names.
      - alert: EbbwayCertificateExpiring
        expr: min by (job, listener) (ebbway_certificate_expiry_timestamp_seconds) - time() < 14 * 86400
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.listener }} certificate has less than 14 days left.
          action: Renew it in the Secret; ebbway loads it with no restart.
      # Refused pods are retried at least every 5 minutes, so the window must be longer than that.
      - alert: EbbwayPreemptionsRefused
        expr: sum by (job) (rate(ebbway_preemptions_total{result="refused", mode="enforce"}[10m])) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: Pods keep waiting because every victim is protected.
          action: Read the Pending pods' events, then add capacity or loosen a budget.
      - alert: EbbwayMostNodesPinned
        expr: |
          max by (job) (ebbway_nodes{state="pinned"})
            / sum by (job) (max by (job, state) (ebbway_nodes)) > 0.5
        for: 6h
        labels: {severity: info}
        annotations:
          summary: "{{ $value | humanizePercentage }} of nodes cannot be drained."
          action: Run `ebbway nodes` to see the pods that pin them.
      - alert: EbbwayDriverSilent
        expr: sum by (job) (increase(ebbway_pod_scheduling_timeouts_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A PodScheduling driver did not answer in time.
          action: Find the claim in the pod's events, and check its driver.
