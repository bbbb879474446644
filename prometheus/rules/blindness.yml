# An exporter that is gone or failing cannot say so, and must never look healthy. These rules notice that.
groups:
  - name: drift-exporter.blindness
    rules:
      # A monitor that left the config, as opposed to one whose exporter died.
      - record: monitor:drift_removed:info
        expr: |
          (
            group by (monitor) (
              # Its exporter answers without it, or a new one in the same job does.
              last_over_time(drift_up[1d]) and on (job, instance) drift_up
              or last_over_time(drift_up[1d]) and on (job) (drift_up unless on (job, instance) drift_up offset 30m)
            )
            unless on (monitor) (last_over_time(drift_up[1d]) and on (job, instance) up == 0)
            or monitor:drift_removed:info and on (monitor) last_over_time(drift_up[1d])
          )
          unless on (monitor) drift_up

      # An outage keeps the subject that it first fired with until a replica is healthy, so it is one message.
      - alert: MonitorBlind
        expr: |
          group by (monitor) ((last_over_time(drift_up[1d]) unless on (monitor) drift_up) or ALERTS{alertname="MonitorBlind", alertstate="firing", subject="target_gone"})
          and on (monitor) last_over_time(drift_up[1d])
          unless on (monitor) (
            drift_up > drift_stale or monitor:drift_removed:info
            or ALERTS{alertname="MonitorBlind", alertstate="firing", subject=~"refresh_failing|stale"}
          )
        for: 5m
        labels: {tier: investigate, severity: warning, subject: target_gone}
        annotations:
          rules_version: "2"
          runbook_url: &runbook '{{ or $externalLabels.drift_runbook_url "http://localhost:8025/runbooks" }}#monitorblind'
          dashboard_url: &dashboard '{{ or $externalLabels.drift_grafana_url "http://localhost:3000" }}/d/drift-overview?var-monitor={{ urlquery $labels.monitor }}'
          summary: "{{ $labels.monitor }}: not being watched, because the exporter is gone"
          description: >-
            What happened: Prometheus has not reached the exporter for 5 minutes or more.
            {{- range printf "max(last_over_time(drift_last_success_timestamp_seconds{monitor=%q}[1d]))" $labels.monitor | query }}
            The last good refresh was on {{ (toTime .Value).Format "Mon 2 Jan 15:04" }} UTC.{{ end }}
          quality: &unwatched Unknown. A model that goes wrong now will not page.
          action: Check that the exporter is running. The Targets page of Prometheus gives the scrape error.

      - alert: MonitorBlind
        expr: |
          group by (monitor) (drift_last_success_timestamp_seconds or ALERTS{alertname="MonitorBlind", alertstate="firing", subject="refresh_failing"})
          and on (monitor) last_over_time(drift_up[1d])
          unless on (monitor) (
            drift_up > drift_stale or monitor:drift_removed:info
            or ALERTS{alertname="MonitorBlind", alertstate="firing", subject=~"target_gone|stale"}
          )
        for: 5m
        labels: {tier: investigate, severity: warning, subject: refresh_failing}
        annotations:
          rules_version: "2"
          runbook_url: *runbook
          dashboard_url: *dashboard
          summary: "{{ $labels.monitor }}: not being watched, because the data cannot be read"
          description: >-
            What happened: every refresh has failed or hung for 5 minutes or more.
            {{- range printf "max(last_over_time(drift_last_success_timestamp_seconds{monitor=%q}[1d]))" $labels.monitor | query }}
            The last good refresh was on {{ (toTime .Value).Format "Mon 2 Jan 15:04" }} UTC.{{ end }}
          quality: *unwatched
          action: Run `drift-exporter check`, or read the exporter's log. Either names the cause.

      # Whatever the two above miss: a first refresh that never succeeds, or a crash loop.
      - alert: MonitorBlind
        expr: |
          group by (monitor) (last_over_time(drift_up[1d]) or ALERTS{alertname="MonitorBlind", alertstate="firing", subject="stale"})
          and on (monitor) last_over_time(drift_up[1d])
          unless on (monitor) (
            drift_up > drift_stale or monitor:drift_removed:info
            or ALERTS{alertname="MonitorBlind", alertstate="firing", subject=~"target_gone|refresh_failing"}
          )
        for: 15m
        labels: {tier: investigate, severity: warning, subject: stale}
        annotations:
          rules_version: "2"
          runbook_url: *runbook
          dashboard_url: *dashboard
          summary: "{{ $labels.monitor }}: not being watched, because the exporter has no results"
          description: >-
            What happened: no refresh has succeeded for 15 minutes or more. The exporter has had none since it started, or it keeps restarting.
            {{- range printf "max(delta(drift_loading_rows{monitor=%q}[10m]) > 0)" $labels.monitor | query }}
            It is still loading, and has read {{ humanize .Value }} rows in the last 10 minutes.{{ end }}
            {{- range printf "max(last_over_time(drift_last_success_timestamp_seconds{monitor=%q}[1d]))" $labels.monitor | query }}
            The last good refresh was on {{ (toTime .Value).Format "Mon 2 Jan 15:04" }} UTC.{{ end }}
          quality: *unwatched
          action: Read the exporter's log, then run `drift-exporter check`.

      - alert: MonitorBlind
        expr: |
          group(up{job=~".*drift-exporter.*"} == 0 unless on (job) last_over_time(drift_up[1d]))
          or (absent(drift_up) and absent_over_time(drift_up[1d]))
        for: 5m
        labels: {tier: investigate, severity: warning, subject: never_scraped}
        annotations:
          rules_version: "2"
          runbook_url: *runbook
          dashboard_url: *dashboard
          summary: Models are not being watched, because Prometheus has no data from drift-exporter
          description: "What happened: the rules are loaded, but the exporter has never been scraped, or not for a day."
          quality: *unwatched
          action: Look for the exporter on the Targets page of Prometheus. It listens on loopback only, unless `--listen` says otherwise.

      - alert: MonitorBlind
        expr: group by (monitor) (drift_config_reload_success == 0)
        for: 2m
        labels: {tier: investigate, severity: warning, subject: reload_rejected}
        annotations:
          rules_version: "2"
          runbook_url: *runbook
          dashboard_url: *dashboard
          summary: "{{ $labels.monitor }}: an edit to the config was rejected"
          description: "What happened: the exporter still runs the config from before the edit, and would not start with the new one."
          action: Run `drift-exporter check`, which names the line. Saving a good file ends this alert.

      # The exporter runs, and says itself what it cannot see. This is built as slo.yml explains.
      - alert: MonitorBlind
        expr: |
          max by (monitor, subject) (drift_finding{finding="MonitorBlind"}) == 1
          or max by (monitor, subject) (ALERTS{alertname="MonitorBlind", subject!~"target_gone|refresh_failing|stale|never_scraped|reload_rejected"}) and on (monitor) min_over_time(drift_stale[6h5m]) == 0
            unless on (monitor) (drift_stale == 0 or monitor:drift_removed:info)
        labels: {tier: investigate, severity: warning}
        annotations:
          rules_version: "2"
          runbook_url: '{{ or $externalLabels.drift_runbook_url "http://localhost:8025/runbooks" }}#monitorblind'
          dashboard_url: '{{ or $externalLabels.drift_grafana_url "http://localhost:3000" }}/d/drift-overview?var-monitor={{ urlquery $labels.monitor }}'
          summary: |-
            {{ $labels.monitor }}: {{ with printf `drift_finding_info{finding="MonitorBlind",monitor=%[1]q,subject=%[2]q} or on () last_over_time(drift_finding_info{finding="MonitorBlind",monitor=%[1]q,subject=%[2]q}[7h])` $labels.monitor $labels.subject | query | sortByLabel "instance" }}
            {{- first . | label "summary" }}{{ else }}not fully watched ({{ $labels.subject }}){{ end }}
          description: |-
            {{ with printf `drift_finding_info{finding="MonitorBlind",monitor=%q,subject=%q}` $labels.monitor $labels.subject | query | sortByLabel "instance" }}
            {{- first . | label "description" }}{{ with first . | label "more" }}{{ "\n" }}{{ . }}{{ end }}
            {{- else }}{{ if printf "drift_stale{monitor=%q} == 0" $labels.monitor | query }}No details: Prometheus has no drift_finding_info for this finding.
            {{- else }}No current numbers: the exporter cannot see this monitor. The alert was firing when it last could, and stands for six hours.{{ end }}{{ end }}
          quality: |-
            {{ with printf `drift_finding_info{finding="MonitorBlind",monitor=%[1]q,subject=%[2]q} or on () last_over_time(drift_finding_info{finding="MonitorBlind",monitor=%[1]q,subject=%[2]q}[7h])` $labels.monitor $labels.subject | query | sortByLabel "instance" }}{{ first . | label "quality" }}{{ end }}
          action: |-
            {{ with printf `drift_finding_info{finding="MonitorBlind",monitor=%[1]q,subject=%[2]q} or on () last_over_time(drift_finding_info{finding="MonitorBlind",monitor=%[1]q,subject=%[2]q}[7h])` $labels.monitor $labels.subject | query | sortByLabel "instance" }}
            {{- first . | label "action" }}{{ else }}Run `drift-exporter check`.{{ end }}
          blind: &blind '{{ if not (printf "drift_stale{monitor=%q} == 0" $labels.monitor | query) }}true{{ end }}'

      - alert: Watchdog
        expr: vector(1)
        labels: {tier: heartbeat, severity: none}
        annotations:
          rules_version: "2"
          runbook_url: '{{ or $externalLabels.drift_runbook_url "http://localhost:8025/runbooks" }}#watchdog'
          summary: Alerting works
          description: This always fires. Send it to a dead man's switch, which calls someone when it stops.
