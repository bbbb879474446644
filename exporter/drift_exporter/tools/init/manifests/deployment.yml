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
            httpGet: {path: /-/healthy, port: http, scheme: $scheme}
            initialDelaySeconds: 20
            timeoutSeconds: 5
          # A pod that has never read its data, as with a wrong Secret, is not ready. It is not restarted.
          readinessProbe:
            httpGet: {path: /-/working, port: http, scheme: $scheme}
            timeoutSeconds: 5
          resources:
            requests: {cpu: 100m, memory: 400Mi}
            limits: {memory: 2Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          volumeMounts:
            # Without a subPath, an edit reaches the running exporter.
            - {name: config, mountPath: /config, readOnly: true}
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: config
          configMap: $config
        - name: tmp
          emptyDir: {}
