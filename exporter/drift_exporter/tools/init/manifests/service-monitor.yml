apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  name: drift-exporter
  # The kube-prometheus-stack chart takes only what has its release's name.
  labels: {release: $release}
spec:
  selector:
    matchLabels: {app.kubernetes.io/name: drift-exporter}
  endpoints:
    - port: http
      interval: 30s
      # A monitor's alert_labels then win over the target's labels of the same name.
      honorLabels: true
