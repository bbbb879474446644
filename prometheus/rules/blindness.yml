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

      # Each monitor that is scraped, with its alert_labels. The value is the time, by which the newest labels are found.
      - record: monitor:drift_scraped:time
        expr: |
          time() * topk by (monitor) (1, group without (job, instance, pod, pod_template_hash, container, endpoint, node) (drift_monitor_labels))
          or on (monitor) time() * group by (monitor) (drift_up)

      # Each monitor of the last day that no replica sees. It keeps its labels, since new ones would end its alert.
      - record: monitor:drift_blind:info
        expr: |
          (
            monitor:drift_blind:info and on (monitor) last_over_time(drift_up[1d])
            or on (monitor) topk by (monitor) (1, last_over_time(monitor:drift_scraped:time[1d]))
            or on (monitor) group by (monitor) (last_over_time(drift_up[1d]))
          )
          unless on (monitor) (drift_up > drift_stale or monitor:drift_removed:info offset 1m)

      # An outage keeps the subject that it first fired with until a replica is healthy, so it is one message.
      - alert: MonitorBlind
        expr: |
          monitor:drift_blind:info
          and on (monitor) (monitor:drift_blind:info unless on (monitor) drift_up or ALERTS{alertname="MonitorBlind", alertstate="firing", subject="target_gone"})
          unless on (monitor) ALERTS{alertname="MonitorBlind", alertstate="firing", subject=~"refresh_failing|stale"}
        for: 5m
        labels: {tier: investigate, severity: warning, subject: target_gone}
        annotations: &outage
          rules_version: "5"
          runbook_url: |-
            {{ with printf `monitor:drift_links:info{monitor=%q,runbook_url!=""}` $labels.monitor | query }}{{ first . | label "runbook_url" }}
            {{- else }}{{ or $externalLabels.drift_runbook_url "http://localhost:8025/runbooks" }}#monitorblind{{ end }}
          monitor_url: |-
            {{ with printf `monitor:drift_links:info{monitor=%q,exporter_url!=""}` $labels.monitor | query }}{{ first . | label "exporter_url" }}
            {{- else }}{{ or $externalLabels.drift_exporter_url "http://localhost:10187" }}{{ end }}/{{ with $labels.monitor }}monitors/{{ urlquery . | reReplaceAll "[+]" "%20" }}{{ end }}
          dashboard_url: >-
            {{ $grafana := or $externalLabels.drift_grafana_url "http://localhost:3000" }}{{ if ne $grafana "none" -}}
            {{ $grafana }}/d/drift-{{ with $labels.monitor }}overview?var-monitor={{ urlquery . }}{{ else }}fleet{{ end }}{{ end }}
          ending: >-
            {{ if not $labels.monitor }}{{ else if printf "monitor:drift_removed:info{monitor=%q}" $labels.monitor | query }}removed
            {{- else if not (printf "last_over_time(drift_up{monitor=%q}[23h])" $labels.monitor | query) }}forgotten{{ end }}
          summary: "{{ $labels.monitor }}: not being watched, because the exporter is gone"
          description: "What happened: Prometheus has not reached the exporter for 5 minutes or more."
          quality: >-
            Unknown. A model that goes wrong now will not page.
            {{- range printf "max(last_over_time(drift_last_success_timestamp_seconds{monitor=%q}[1d]))" $labels.monitor | query }}
            The last good refresh was on {{ (toTime .Value).Format "Mon 2 Jan 15:04" }} UTC.{{ end }}
          action: Check that the exporter is running. The Targets page of Prometheus gives the scrape error.

      # A monitor that has no results to go on waits 2 minutes, and any other 3 more.
      - alert: MonitorBlind
        expr: |
          monitor:drift_blind:info
          and on (monitor) (
            drift_fault_info{kind="refresh"} and on (monitor) drift_stale == 1
            or drift_last_success_timestamp_seconds unless on (monitor) (drift_up offset 3m > drift_stale offset 3m)
            or ALERTS{alertname="MonitorBlind", alertstate="firing", subject="refresh_failing"}
          )
          unless on (monitor) ALERTS{alertname="MonitorBlind", alertstate="firing", subject=~"target_gone|stale"}
        for: 2m
        labels: {tier: investigate, severity: warning, subject: refresh_failing}
        annotations:
          <<: *outage
          summary: "{{ $labels.monitor }}: not being watched, because the data cannot be read"
          description: >-
            What happened: its refreshes {{ with printf `drift_fault_info{monitor=%q,kind="refresh"}` $labels.monitor | query -}}
            fail with `{{ first . | label "cause" }}`{{ else }}fail or hang.{{ end }}
          action: Mend the cause, and the monitor resumes by itself. `drift-exporter check` tries at once.

      # Whatever the two above miss: a first refresh that never ends, or a crash loop.
      - alert: MonitorBlind
        expr: monitor:drift_blind:info unless on (monitor) ALERTS{alertname="MonitorBlind", alertstate="firing", subject=~"target_gone|refresh_failing"}
        for: 15m
        labels: {tier: investigate, severity: warning, subject: stale}
        annotations:
          <<: *outage
          summary: "{{ $labels.monitor }}: not being watched, because the exporter has no results"
          description: >-
            What happened: no refresh has succeeded for 15 minutes or more. The exporter has had none since it started, or it keeps restarting.
            {{- range printf "max(delta(drift_loading_rows{monitor=%q}[10m]) > 0)" $labels.monitor | query }}
            It is still loading, and has read {{ humanize .Value }} rows in the last 10 minutes.{{ end }}
          action: Read the exporter's log, then run `drift-exporter check`.

      - alert: MonitorBlind
        expr: |
          group(up{job=~".*drift-exporter.*"} == 0 unless on (job) last_over_time(drift_up[1d]))
          or (absent(drift_up) and absent_over_time(drift_up[1d]))
        for: 5m
        labels: {tier: investigate, severity: warning, subject: never_scraped}
        annotations:
          <<: *outage
          summary: Models are not being watched, because Prometheus has no data from drift-exporter
          description: "What happened: the rules are loaded, but the exporter has never been scraped, or not for a day."
          action: Look for the exporter on the Targets page of Prometheus. It listens on loopback only, unless `--listen` says otherwise.

      - alert: MonitorBlind
        expr: monitor:drift_scraped:time and on (monitor) drift_config_reload_success == 0
        for: 2m
        labels: {tier: investigate, severity: warning, subject: reload_rejected}
        annotations:
          <<: *outage
          summary: "{{ $labels.monitor }}: an edit to the config was rejected"
          description: >-
            What happened: the exporter still runs the config from before the edit, and would not start with the new one.
            {{- with printf `drift_fault_info{monitor=%q,kind="reload"}` $labels.monitor | query }} It says `{{ first . | label "cause" }}`{{ end }}
          quality: ""
          action: Mend the line that it names, and try the file with `drift-exporter check`. Saving a good file ends this alert.

      - alert: Watchdog
        expr: vector(1)
        labels: {tier: heartbeat, severity: none}
        annotations:
          rules_version: "5"
          runbook_url: >-
            {{ or $externalLabels.drift_runbook_url "http://localhost:8025/runbooks" }}#watchdog
          summary: Alerting works
          description: This always fires. Send it to a dead man's switch, which calls someone when it stops.
