# Generated from scripts/rules/blindness.yml.j2 by `python -m scripts.build_rules`.
# Can we see? A monitor that cannot must never look healthy.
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

      - alert: MonitorBlind
        expr: |
          group by (monitor) (
            last_over_time(drift_up[1d]) unless on (monitor) drift_up
            or ALERTS{alertname="MonitorBlind", alertstate="firing", subject="target_gone"}
          )
          and on (monitor) last_over_time(drift_up[1d])
          unless on (monitor) (
            drift_up > drift_stale
            or monitor:drift_removed:info
            or ALERTS{alertname="MonitorBlind", alertstate="firing", subject=~"refresh_failing|stale"}
          )
        for: 5m
        labels:
          tier: investigate
          severity: warning
          subject: target_gone
        annotations:
          rules_version: "2"
          runbook_url: >-
            {{ or $externalLabels.drift_runbook_url "http://localhost:8025/runbooks" }}#monitorblind
          dashboard_url: >-
            {{ or $externalLabels.drift_grafana_url "http://localhost:3000" -}}
            /d/drift-overview?var-monitor={{ urlquery $labels.monitor }}
          summary: "{{ $labels.monitor }}: not being watched, because the exporter is gone"
          description: |-
            {{- $m := printf "monitor=%q" $labels.monitor -}}
            What happened: Prometheus has not reached the exporter for 5 minutes or more.
            {{- range query (printf `max(last_over_time(drift_last_success_timestamp_seconds{%s}[1d]))` $m) }} {{ "" -}}
            The last good refresh was on {{ (toTime .Value).Format "Mon 2 Jan 15:04" }} UTC.
            {{- end -}}
          quality: Unknown. A model that goes wrong now will not page.
          action: Check that the exporter is running. The Targets page of Prometheus gives the scrape error.

      - alert: MonitorBlind
        expr: |
          group by (monitor) (
            drift_last_success_timestamp_seconds
            or ALERTS{alertname="MonitorBlind", alertstate="firing", subject="refresh_failing"}
          )
          and on (monitor) last_over_time(drift_up[1d])
          unless on (monitor) (
            drift_up > drift_stale
            or monitor:drift_removed:info
            or ALERTS{alertname="MonitorBlind", alertstate="firing", subject=~"target_gone|stale"}
          )
        for: 5m
        labels:
          tier: investigate
          severity: warning
          subject: refresh_failing
        annotations:
          rules_version: "2"
          runbook_url: >-
            {{ or $externalLabels.drift_runbook_url "http://localhost:8025/runbooks" }}#monitorblind
          dashboard_url: >-
            {{ or $externalLabels.drift_grafana_url "http://localhost:3000" -}}
            /d/drift-overview?var-monitor={{ urlquery $labels.monitor }}
          summary: "{{ $labels.monitor }}: not being watched, because the data cannot be read"
          description: |-
            {{- $m := printf "monitor=%q" $labels.monitor -}}
            What happened: every refresh has failed or hung for 5 minutes or more.
            {{- range query (printf `max(last_over_time(drift_last_success_timestamp_seconds{%s}[1d]))` $m) }} {{ "" -}}
            The last good refresh was on {{ (toTime .Value).Format "Mon 2 Jan 15:04" }} UTC.
            {{- end -}}
          quality: Unknown. A model that goes wrong now will not page.
          action: Run `drift-exporter check`, or read the exporter's log. Either names the cause.

      # Whatever the two above miss: a first refresh that never succeeds, or a crash loop.
      - alert: MonitorBlind
        expr: |
          group by (monitor) (
            last_over_time(drift_up[1d])
            or ALERTS{alertname="MonitorBlind", alertstate="firing", subject="stale"}
          )
          and on (monitor) last_over_time(drift_up[1d])
          unless on (monitor) (
            drift_up > drift_stale
            or monitor:drift_removed:info
            or ALERTS{alertname="MonitorBlind", alertstate="firing", subject=~"target_gone|refresh_failing"}
          )
        for: 15m
        labels:
          tier: investigate
          severity: warning
          subject: stale
        annotations:
          rules_version: "2"
          runbook_url: >-
            {{ or $externalLabels.drift_runbook_url "http://localhost:8025/runbooks" }}#monitorblind
          dashboard_url: >-
            {{ or $externalLabels.drift_grafana_url "http://localhost:3000" -}}
            /d/drift-overview?var-monitor={{ urlquery $labels.monitor }}
          summary: "{{ $labels.monitor }}: not being watched, because the exporter has no results"
          description: |-
            {{- $m := printf "monitor=%q" $labels.monitor -}}
            What happened: no refresh has succeeded for 15 minutes or more. The exporter has had none since it started, or it keeps restarting.
            {{- range query (printf `max(last_over_time(drift_last_success_timestamp_seconds{%s}[1d]))` $m) }} {{ "" -}}
            The last good refresh was on {{ (toTime .Value).Format "Mon 2 Jan 15:04" }} UTC.
            {{- end -}}
          quality: Unknown. A model that goes wrong now will not page.
          action: Read the exporter's log, then run `drift-exporter check`.

      - alert: MonitorBlind
        expr: |
          group(up{job=~".*drift-exporter.*"} == 0 unless on (job) last_over_time(drift_up[1d]))
          or (absent(drift_up) and absent_over_time(drift_up[1d]))
        for: 5m
        labels:
          tier: investigate
          severity: warning
          subject: never_scraped
        annotations:
          rules_version: "2"
          runbook_url: >-
            {{ or $externalLabels.drift_runbook_url "http://localhost:8025/runbooks" }}#monitorblind
          dashboard_url: >-
            {{ or $externalLabels.drift_grafana_url "http://localhost:3000" -}}
            /d/drift-overview?var-monitor={{ urlquery $labels.monitor }}
          summary: "Models are not being watched, because Prometheus has no data from drift-exporter"
          description: "What happened: the rules are loaded, but the exporter has never been scraped, or not for a day."
          quality: Unknown. A model that goes wrong now will not page.
          action: Look for the exporter on the Targets page of Prometheus. It listens on loopback only, unless `--listen` says otherwise.

      - alert: MonitorBlind
        expr: |
          group by (monitor) (drift_config_reload_success == 0)
        for: 2m
        labels:
          tier: investigate
          severity: warning
          subject: reload_rejected
        annotations:
          rules_version: "2"
          runbook_url: >-
            {{ or $externalLabels.drift_runbook_url "http://localhost:8025/runbooks" }}#monitorblind
          dashboard_url: >-
            {{ or $externalLabels.drift_grafana_url "http://localhost:3000" -}}
            /d/drift-overview?var-monitor={{ urlquery $labels.monitor }}
          summary: "{{ $labels.monitor }}: an edit to the config was rejected"
          description: "What happened: the exporter still runs the config from before the edit, and would not start with the new one."
          action: Run `drift-exporter check`, which names the line. Saving a good file ends this alert.

      - alert: MonitorBlind
        expr: |
          max by (monitor, subject) (drift_finding{finding="MonitorBlind"}) == 1
          or (
            # While the exporter is blind, what was firing stands for six hours.
            max by (monitor, subject) (ALERTS{alertname="MonitorBlind", subject=~"no_rows|too_few_rows|ambiguous_labels|no_reference|reference_shrank"})
            and on (monitor) min_over_time(drift_stale[6h5m]) == 0
            unless on (monitor) (drift_stale == 0 or monitor:drift_removed:info)
          )
        labels:
          tier: investigate
          severity: warning
        annotations:
          rules_version: "2"
          runbook_url: >-
            {{ or $externalLabels.drift_runbook_url "http://localhost:8025/runbooks" }}#monitorblind
          dashboard_url: >-
            {{ or $externalLabels.drift_grafana_url "http://localhost:3000" -}}
            /d/drift-overview?var-monitor={{ urlquery $labels.monitor }}
          summary: >-
            {{ $labels.monitor }}: {{ if eq $labels.subject "no_rows" }}no new predictions
            {{- else if eq $labels.subject "too_few_rows" }}too few predictions to measure drift
            {{- else if eq $labels.subject "ambiguous_labels" }}labels cannot be matched to their predictions
            {{- else if eq $labels.subject "no_reference" }}the reference is empty
            {{- else }}the reference has lost rows{{ end }}
          description: |-
            {{- $m := printf "monitor=%q" $labels.monitor -}}
            {{- if query (printf `drift_stale{%s} == 0` $m) -}}
            {{- if eq $labels.subject "too_few_rows" -}}
            What happened: even seven windows hold only {{ range query (printf `max(drift_window_rows{%s})` $m) }}{{ printf "%.0f" .Value }}{{ end }} rows, {{ "" -}}
            and drift scores need {{ range query (printf `max(drift_threshold{%s,name="min_rows"})` $m) }}{{ printf "%.0f" .Value }}{{ end }}.
            {{- else if eq $labels.subject "ambiguous_labels" -}}
            What happened: most labelled ids are predicted again after their label, as in a recurring batch, so it is not known which prediction a label is about. All that rests on labels is withheld.
            {{- else if eq $labels.subject "no_reference" -}}
            What happened: the reference, or a season of it, has no rows, as when retention deletes them. Drift cannot be measured against it. The objectives are still watched.
            {{- else if eq $labels.subject "reference_shrank" -}}
            What happened: the reference is down to {{ range query (printf `max(drift_reference_rows{%s})` $m) }}{{ printf "%.0f" .Value }}{{ end }} rows, as when retention deletes them. With too few, drift goes unseen.
            {{- else -}}
            What happened: {{ if query (printf `drift_newest_row_timestamp_seconds{%s}` $m) -}}
            the newest prediction is from {{ range query (printf `max(drift_newest_row_timestamp_seconds{%s})` $m) }}{{ (toTime .Value).Format "Mon 2 Jan 15:04" }}{{ end }} UTC.
            {{- else }}there are no recent predictions.{{ end -}}
            {{- range query (printf `max(drift_expect_every_seconds{%s,stream="predictions"})` $m) }} {{ "" -}}
            A silence of up to {{ humanizeDuration .Value | reReplaceAll "( 0[hms])+$" "" }} is normal.{{ end -}}
            {{- end -}}
            {{- else -}}
            No current numbers: the exporter cannot see this monitor. The alert was firing when it last could, and stands for six hours.
            {{- end -}}
          blind: |-
            {{- $m := printf "monitor=%q" $labels.monitor -}}
            {{- if not (query (printf `drift_stale{%s} == 0` $m)) }}true{{ end -}}
          quality: '{{ if eq $labels.subject "no_rows" "ambiguous_labels" }}Unknown. A model that goes wrong now will not page.{{ end }}'
          action: >-
            {{ if eq $labels.subject "ambiguous_labels" -}}
            Set `labels.horizon` to how long after its prediction a label comes, or give `predictions.id` and `labels.id` a fuller id, such as the customer and the run.
            {{- else if match "reference" $labels.subject -}}
            Run `drift-exporter freeze` while the reference's rows last, or move the reference to a later healthy period and freeze that.
            {{- else -}}
            Check that the service is getting traffic, and that it still writes its predictions to the table.
            {{- if eq $labels.subject "too_few_rows" }} If this much is normal, lengthen the window.
            {{- else }} If the table is filled by periodic loads, raise `predictions.expect_every`.{{ end }}
            {{- end }}

      - alert: LabelsStalled
        expr: |
          max by (monitor, subject) (drift_finding{finding="LabelsStalled"}) == 1
          or (
            # While the exporter is blind, what was firing stands for six hours.
            max by (monitor, subject) (ALERTS{alertname="LabelsStalled"})
            and on (monitor) min_over_time(drift_stale[6h5m]) == 0
            unless on (monitor) (drift_stale == 0 or monitor:drift_removed:info)
          )
        labels:
          tier: investigate
          severity: warning
        annotations:
          rules_version: "2"
          runbook_url: >-
            {{ or $externalLabels.drift_runbook_url "http://localhost:8025/runbooks" }}#labelsstalled
          dashboard_url: >-
            {{ or $externalLabels.drift_grafana_url "http://localhost:3000" -}}
            /d/drift-overview?var-monitor={{ urlquery $labels.monitor }}
          summary: "{{ $labels.monitor }}: reviews have stopped or thinned out"
          description: |-
            {{- $m := printf "monitor=%q" $labels.monitor -}}
            {{- if query (printf `drift_stale{%s} == 0` $m) -}}
            What happened: {{ if query (printf `drift_newest_review_timestamp_seconds{%s}` $m) -}}
            the newest review is from {{ range query (printf `max(drift_newest_review_timestamp_seconds{%s})` $m) }}{{ (toTime .Value).Format "Mon 2 Jan 15:04" }}{{ end }} UTC.
            {{- else }}there are no recent reviews.{{ end -}}
            {{- range query (printf `max(drift_expect_every_seconds{%s,stream="labels"})` $m) }} {{ "" -}}
            A silence of up to {{ humanizeDuration .Value | reReplaceAll "( 0[hms])+$" "" }} is normal.{{ end -}}
            {{- range query (printf `max(round(drift_evidence_age_seconds{%s}, 60) > 0)` $m) }} Labels come late, so the newest labelled predictions are {{ humanizeDuration .Value | reReplaceAll "( 0[hms])+$" "" }} old.{{ end -}}
            {{- if query (printf `drift_matured_coverage_ratio{%s,period="current"} and ignoring (period) drift_matured_coverage_ratio{period="reference"}` $m) }} {{ "" -}}
            Of the predictions old enough for a review, {{ range query (printf `max(100 * drift_matured_coverage_ratio{%s,period="current"})` $m) }}{{ printf "%.3g%%" .Value }}{{ end }} have one, {{ "" -}}
            against {{ range query (printf `max(100 * drift_matured_coverage_ratio{%s,period="reference"})` $m) }}{{ printf "%.3g%%" .Value }}{{ end }} in the reference.
            {{- end -}}
            {{- range query (printf `bottomk(1, max by (monitor, slo) (drift_slo_events{%s,window="slow",slo=~"agreement|recall|precision"}) < on (monitor) group_left () max by (monitor) (drift_threshold{name="min_reviews"}))` $m) }} {{ "" -}}
            In the slow window, {{ .Value }} count toward {{ .Labels.slo }}, which is too few to page.
            {{- end -}}
            {{- else -}}
            No current numbers: the exporter cannot see this monitor. The alert was firing when it last could, and stands for six hours.
            {{- end -}}
          blind: |-
            {{- $m := printf "monitor=%q" $labels.monitor -}}
            {{- if not (query (printf `drift_stale{%s} == 0` $m)) }}true{{ end -}}
          quality: Uncertain. Without reviews, a model that goes wrong cannot page.
          action: Ask whether people are still reviewing, then check the job that loads their reviews, and that their ids match those of the predictions. If labels are always this late, raise `labels.expect_every`.

      - alert: TooLittleData
        expr: |
          max by (monitor, subject) (drift_finding{finding="TooLittleData"}) == 1
          or (
            # While the exporter is blind, what was firing stands for six hours.
            max by (monitor, subject) (ALERTS{alertname="TooLittleData"})
            and on (monitor) min_over_time(drift_stale[6h5m]) == 0
            unless on (monitor) (drift_stale == 0 or monitor:drift_removed:info)
          )
        labels:
          tier: info
          severity: info
        annotations:
          rules_version: "2"
          runbook_url: >-
            {{ or $externalLabels.drift_runbook_url "http://localhost:8025/runbooks" }}#toolittledata
          dashboard_url: >-
            {{ or $externalLabels.drift_grafana_url "http://localhost:3000" -}}
            /d/drift-overview?var-monitor={{ urlquery $labels.monitor }}
          summary: "{{ $labels.monitor }}: too few {{ $labels.subject }} to judge"
          description: >-
            {{ if eq $labels.subject "rows" }}The window has fewer rows than min_rows, so there are no drift scores.
            {{- else }}The slow window has fewer reviews than min_reviews, so quality cannot page.{{ end }}
          action: Nothing, unless it lasts. Then lengthen the window, or have more predictions reviewed.

      - alert: Watchdog
        expr: vector(1)
        labels:
          tier: heartbeat
          severity: none
        annotations:
          rules_version: "2"
          runbook_url: >-
            {{ or $externalLabels.drift_runbook_url "http://localhost:8025/runbooks" }}#watchdog
          summary: Alerting works
          description: This always fires. Send it to a dead man's switch, which calls someone when it stops.
