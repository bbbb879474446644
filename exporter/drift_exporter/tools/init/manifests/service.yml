apiVersion: v1
kind: Service
metadata:
  # This becomes the job's name, which the rules look for.
  name: drift-exporter
  labels: {app.kubernetes.io/name: drift-exporter}
spec:
  # A pod that starts during an outage is not ready, and its metrics and pages say why.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: drift-exporter}
  ports:
    - {name: http, port: 10187, targetPort: http}
