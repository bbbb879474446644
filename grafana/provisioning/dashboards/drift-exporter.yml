apiVersion: 1
providers:
  - name: drift-exporter
    folder: Model monitoring
    type: file
    options:
      path: /etc/grafana/dashboards
