# For a Prometheus without the operator: merge this into its configuration.
rule_files: [alerts.yaml]
scrape_configs:
  - job_name: ebbway
    # The headless Service has one address for each replica.
    dns_sd_configs:
      - names: [ebbway-metrics.ebbway-system.svc.cluster.local]
        type: A
        port: 9090
