# The kustomization beside the config adds its volumes, and the memory that it needs.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: drift-exporter
spec:
  # Replicas agree with each other and give one alert, but each reads the database.
  replicas: 1
  # The old pod stays until the new one is ready.
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels: {app.kubernetes.io/name: drift-exporter}
  template:
    metadata:
      labels: {app.kubernetes.io/name: drift-exporter}
    spec:
      automountServiceAccountToken: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 10001
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: exporter
          image: $image
          args: [serve, -c, /config/drift.yml, --listen, "0.0.0.0:10187"]
          # The config's variables, such as DATABASE_URL.
          envFrom:
            - secretRef: {name: drift-exporter, optional: true}
          ports:
            - {name: http, containerPort: 10187}
          livenessProbe:
            httpGet: {path: /-/healthy, port: http}
            initialDelaySeconds: 20
            timeoutSeconds: 5
          # A pod that has never read its data, as with a wrong Secret, is not ready. It is not restarted.
          readinessProbe:
            httpGet: {path: /-/working, port: http}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {}
