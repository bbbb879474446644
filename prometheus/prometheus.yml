global:
  # Short, so that the demo's story shows. A minute is enough for a real service.
  scrape_interval: 5s
  evaluation_interval: 5s
  external_labels:
    # Where the links in messages lead, as seen from the reader's browser.
    drift_grafana_url: http://localhost:3000
    drift_runbook_url: http://localhost:8025/runbooks

rule_files:
  - rules/*.yml

alerting:
  alert_relabel_configs:
    # The two addresses are settings, and no part of an alert's identity.
    - action: labeldrop
      regex: drift_(grafana|runbook)_url
  alertmanagers:
    - static_configs:
        - targets: [alertmanager:9093]

scrape_configs:
  - job_name: drift-exporter
    static_configs:
      - targets: [exporter:10187]
