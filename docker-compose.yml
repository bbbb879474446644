# `docker compose up` plays the demo's story through the whole stack. See docs/deployment.md.
#   Inbox http://localhost:8025    Grafana http://localhost:3000    Exporter http://localhost:10187
name: drift-exporter

x-ours: &ours
  build: {context: ., dockerfile: exporter/Dockerfile}
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  restart: unless-stopped

x-checked: &checked
  interval: 10s
  timeout: 5s
  retries: 6
  start_period: 1m

services:
  passwords:
    <<: *ours
    restart: "no"
    entrypoint: [sh, /compose/passwords.sh]
    command: [/secrets/helpdesk, /secrets/drift_reader, /secrets/admin]
    volumes:
      - ./compose:/compose:ro
      - helpdesk-password:/secrets/helpdesk
      - reader-password:/secrets/drift_reader
      - grafana-password:/secrets/admin

  postgres:
    image: postgres:18.3
    restart: unless-stopped
    environment:
      POSTGRES_USER: helpdesk
      POSTGRES_DB: helpdesk
      POSTGRES_PASSWORD_FILE: /secrets/helpdesk/password
      READER_PASSWORD_FILE: /secrets/drift_reader/password
    volumes:
      - ./compose/reader.sql:/docker-entrypoint-initdb.d/reader.sql:ro
      - helpdesk-password:/secrets/helpdesk:ro
      - reader-password:/secrets/drift_reader:ro
      - postgres:/var/lib/postgresql
    depends_on:
      passwords: {condition: service_completed_successfully}
    healthcheck:
      <<: *checked
      # Over TCP, since the server that runs reader.sql listens only on a socket.
      test: [CMD, pg_isready, -d, "postgresql://helpdesk@127.0.0.1:5432/helpdesk"]

  traffic:
    <<: *ours
    # It plays until stopped, and should not come back with the machine.
    restart: "no"
    command: [demo, --no-serve, --database, "postgresql://helpdesk@postgres:5432/helpdesk"]
    environment:
      PGPASSFILE: /secrets/helpdesk/pgpass
    volumes:
      - helpdesk-password:/secrets/helpdesk:ro
    depends_on:
      postgres: {condition: service_healthy}
      # Nothing of the story should pass unheard.
      prometheus: {condition: service_healthy}
      alertmanager: {condition: service_healthy}

  exporter:
    <<: *ours
    command: [serve, -c, /config/drift.yml, --listen, "0.0.0.0:10187"]
    environment:
      DATABASE_URL: ${DRIFT_DATABASE_URL:-postgresql://drift_reader@postgres:5432/helpdesk}
      PGPASSFILE: /secrets/drift_reader/pgpass
    volumes:
      # A folder, since a mounted file would not follow an editor that saves by renaming.
      - ${DRIFT_CONFIG_FOLDER:-./exporter}:/config:ro
      - reader-password:/secrets/drift_reader:ro
    ports: ["127.0.0.1:10187:10187"]
    depends_on:
      passwords: {condition: service_completed_successfully}
    healthcheck:
      <<: *checked
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:10187/-/healthy')"]

  prometheus:
    image: prom/prometheus:v3.13.2
    restart: unless-stopped
    command:
      - --config.file=/etc/prometheus/prometheus.yml
      - --storage.tsdb.path=/prometheus
      - --storage.tsdb.retention.time=90d
      - --web.external-url=http://localhost:9090
    volumes:
      - ./prometheus:/etc/prometheus:ro
      - prometheus:/prometheus
    ports: ["127.0.0.1:9090:9090"]
    healthcheck:
      <<: *checked
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]

  alertmanager:
    image: prom/alertmanager:v0.34.0
    restart: unless-stopped
    command:
      - --config.file=/etc/alertmanager/alertmanager.yml
      - --storage.path=/alertmanager
      - --cluster.listen-address=
      # Where a message's Silence link leads.
      - --web.external-url=http://localhost:9093
    volumes:
      - ./alertmanager:/etc/alertmanager:ro
      - alertmanager:/alertmanager
    secrets: [chat_url, pager_key]
    ports: ["127.0.0.1:9093:9093"]
    healthcheck:
      <<: *checked
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9093/-/ready"]

  inbox:
    <<: *ours
    entrypoint: [python, -m, drift_exporter.tools.demo.inbox]
    command: [--host, 0.0.0.0, --port, "8025"]
    ports: ["127.0.0.1:8025:8025"]
    healthcheck:
      <<: *checked
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8025/runbooks')"]

  grafana:
    image: grafana/grafana:13.1.3
    restart: unless-stopped
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_ANONYMOUS_ORG_ROLE: Viewer
      GF_SECURITY_ADMIN_PASSWORD__FILE: /secrets/admin/password
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/fleet.json
      GF_ANALYTICS_REPORTING_ENABLED: "false"
    volumes:
      - ./grafana/provisioning/datasources:/etc/grafana/provisioning/datasources:ro
      - ./grafana/provisioning/dashboards:/etc/grafana/provisioning/dashboards:ro
      - ./grafana/dashboards:/etc/grafana/dashboards:ro
      - grafana-password:/secrets/admin:ro
      - grafana:/var/lib/grafana
    ports: ["127.0.0.1:3000:3000"]
    depends_on:
      passwords: {condition: service_completed_successfully}
    healthcheck:
      <<: *checked
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]

secrets:
  chat_url: {file: "${DRIFT_CHAT_URL_FILE:-./compose/chat_url}"}
  pager_key: {file: "${DRIFT_PAGER_KEY_FILE:-./compose/pager_key}"}

volumes:
  helpdesk-password:
  reader-password:
  grafana-password:
  postgres:
  prometheus:
  alertmanager:
  grafana:
