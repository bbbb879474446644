# For an Alertmanager that you already run, copy the one route under `routes` to the top of your own list, and
# add the receivers and the template. Nothing here depends on the root route, on `global` or on an inhibit rule.
templates:
  - templates/*.tmpl

route:
  receiver: drift-nobody
  routes:
    - matchers:
        - alertname =~ "SLOBreach|InputDrift|OutputDrift|FeatureDrift|ShareShift|RetrainCandidate|VersionDiffers|QualityAtRisk|ConceptDrift|LabelsStalled|DataQuality|MonitorBlind|TooLittleData|Watchdog"
        - tier =~ "page|investigate|info|heartbeat"
      # What no route below takes, the info tier included, is only shown on dashboards.
      receiver: drift-nobody
      group_by: [alertname, monitor, subject]
      group_wait: 5s
      group_interval: 30s
      repeat_interval: 3d
      routes:
        # Another alert of the same incident speaks for these.
        - matchers: [same_incident = true]

        - matchers: [alertname = SLOBreach, tier = page]
          repeat_interval: 4h
          routes:
            - matchers: [page = false]
              receiver: drift-chat
              repeat_interval: 3d
              # Routes by alert_labels go in these two lists, as in {matchers: [team = support], receiver: support-chat}.
              routes: &chats []
            - receiver: drift-pager
              continue: true
              routes: &pagers []
            - receiver: drift-chat
              routes: *chats

        # One dead database blinds every monitor on it, and is one message.
        - matchers: [alertname = MonitorBlind, tier = investigate]
          receiver: drift-chat
          group_by: [alertname, subject]
          group_wait: 1m
          # Prometheus resends an ended alert every one or two minutes. Any shorter, and two that ended at
          # different times would be announced in turns, again and again.
          group_interval: 5m
          repeat_interval: 12h
          routes: *chats

        - matchers: [tier = investigate]
          receiver: drift-tickets
          continue: true

        - matchers: [tier = investigate]
          receiver: drift-chat
          routes: *chats

        - matchers: [tier = heartbeat]
          receiver: drift-heartbeat
          group_wait: 0s
          repeat_interval: 4m

# The folder receivers/ has drift-chat for Teams and e-mail, and drift-pager for Jira Service Management.
receivers:
  - name: drift-nobody

  - name: drift-chat
    slack_configs:
      # The file holds the webhook address of Slack or Mattermost.
      - api_url_file: /run/secrets/chat_url
        send_resolved: true
        username: drift-exporter
        color: '{{ template "drift.chat.color" . }}'
        title: '{{ template "drift.chat.title" . }}'
        fallback: '{{ template "drift.chat.title" . }}'
        title_link: '{{ template "drift.link" . }}'
        text: '{{ template "drift.chat.text" . }}'
        footer: '{{ template "drift.chat.footer" . }}'
        mrkdwn_in: [text]

  - name: drift-pager
    pagerduty_configs:
      - routing_key_file: /run/secrets/pager_key
        url: http://inbox:8025/pager  # The demo's stand-in. Delete this line to page through PagerDuty.
        send_resolved: true
        severity: critical
        client: drift-exporter
        description: '{{ (index .Alerts 0).Annotations.summary }}'
        source: '{{ .CommonLabels.monitor }}'
        class: '{{ .CommonLabels.subject }}'
        details:
          firing: '{{ define "drift.markup" }}{{ template "drift.plain" . }}{{ end }}{{ template "drift.pager.details" . }}'
          resolved: ''
        links:
          - {text: Monitor, href: '{{ (index .Alerts 0).Annotations.monitor_url }}'}
          - {text: Dashboard, href: '{{ (index .Alerts 0).Annotations.dashboard_url }}'}
          - {text: Runbook, href: '{{ (index .Alerts 0).Annotations.runbook_url }}'}
          - {text: Silence, href: '{{ template "drift.silence" . }}'}

  # These two do nothing until they are given webhook_configs.
  - name: drift-tickets
  - name: drift-heartbeat
