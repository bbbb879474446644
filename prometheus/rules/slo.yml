# Generated from scripts/rules/slo.yml.j2 by `python -m scripts.build_rules`.
# The only alert that pages.
groups:
  - name: drift-exporter.slo
    rules:
      - alert: SLOBreach
        expr: |
          max by (monitor, subject) (drift_finding{finding="SLOBreach"}) == 1
          or (
            # While the exporter is blind, what was firing stands for six hours.
            max by (monitor, subject) (ALERTS{alertname="SLOBreach"})
            and on (monitor) min_over_time(drift_stale[6h5m]) == 0
            unless on (monitor) (drift_stale == 0 or monitor:drift_removed:info)
          )
        labels:
          tier: page
          severity: critical
        annotations:
          rules_version: "2"
          runbook_url: >-
            {{ or $externalLabels.drift_runbook_url "http://localhost:8025/runbooks" }}#slobreach
          dashboard_url: >-
            {{ or $externalLabels.drift_grafana_url "http://localhost:3000" -}}
            /d/drift-{{ if eq $labels.subject "agreement" }}overview{{ else }}quality{{ end }}?var-monitor={{ urlquery $labels.monitor }}
          summary: |-
            {{ $labels.monitor }}: {{ if eq $labels.subject "agreement" }}the model is wrong too often
            {{- else if eq $labels.subject "recall" }}the model misses too many cases
            {{- else if eq $labels.subject "precision" }}the model flags too many cases wrongly
            {{- else if eq $labels.subject "success" }}too many requests fail
            {{- else }}too many requests are slow{{ end }}
          description: |-
            {{- $m := printf "monitor=%q" $labels.monitor -}}
            {{- $s := printf "%q" $labels.subject -}}
            {{- if query (printf `drift_stale{%s} == 0` $m) -}}
            {{- $slo := printf "%s,slo=%s" $m $s -}}
            {{- $format := "%.3g%%" }}{{ if query (printf `drift_slo_objective_ratio{%s} > 0.99` $slo) }}{{ $format = "%.5g%%" }}{{ end -}}
            {{- /* Quote the window with the strongest evidence. */ -}}
            {{- $window := "main" }}{{ $under := false -}}
            {{- range query (printf `bottomk(1, drift_slo_upper_ratio{%s} < ignoring (window) group_left () drift_slo_objective_ratio unless drift_slo_events < on (monitor) group_left () max by (monitor) (drift_threshold{name="min_reviews"}))` $slo) -}}
              {{- $window = .Labels.window }}{{ $under = true -}}
            {{- end -}}
            {{- $in := printf "%s,window=%q" $slo $window -}}
            {{- if query (printf `drift_slo_ratio{%s}` $in) -}}
            What moved: {{ range query (printf `max(100 * drift_slo_ratio{%s})` $in) }}{{ printf $format .Value }}{{ end }} of the last {{ range query (printf `max(drift_slo_events{%s})` $in) }}{{ printf "%.0f" .Value }}{{ end }} {{ "" -}}
              {{ if eq $labels.subject "agreement" }}reviews agree with the model
                {{- range query (printf `max(100 * drift_agreement_reference_ratio{%s})` $m) }}, against {{ printf $format .Value }} in the reference{{ end }}
              {{- else if eq $labels.subject "recall" }}true cases were flagged
              {{- else if eq $labels.subject "precision" }}flagged cases were true ones
              {{- else if eq $labels.subject "success" }}requests succeeded
              {{- else }}requests were fast enough{{ end }}. {{ "" -}}
              The objective is {{ range query (printf `max(100 * drift_slo_objective_ratio{%s})` $slo) }}{{ printf $format .Value }}{{ end }}.
            How sure: the true share is between {{ range query (printf `max(100 * drift_slo_lower_ratio{%s})` $in) }}{{ printf $format .Value }}{{ end }} {{ "" -}}
              and {{ range query (printf `max(100 * drift_slo_upper_ratio{%s})` $in) }}{{ printf $format .Value }}{{ end }} ({{ range query (printf `max(100 * drift_threshold{%s,name="confidence"})` $m) }}{{ printf "%.3g%%" .Value }}{{ end }} confidence, {{ $window }} window)
              {{- if $under }}, so this is not bad luck.{{ else }}. It was surely under the objective a short while ago; the page ends by itself if that does not return.{{ end }}
            {{- else -}}
            What moved: the objective was breached a short while ago, and nothing has been measured since.
            {{- end -}}
            {{- if match "^(agreement|recall|precision)$" $labels.subject -}}
              {{- range query (printf `max(round(drift_evidence_age_seconds{%s}, 60) > 0)` $m) }}
            Age of the evidence: Labels come late, so the newest labelled predictions are {{ humanizeDuration .Value | reReplaceAll "( 0[hms])+$" "" }} old.{{ end -}}
              {{- if query (printf `drift_diagnosis{%s}` $m) }}
            Likely cause:
                {{- range query (printf `topk(1, drift_diagnosis{%s,state=~".+"})` $m) }}{{ $state := .Labels.state }} {{ "" -}}
                  {{- if eq $state "healthy" }}Nothing stands out against the reference.
                  {{- else if eq $state "harmless" }}The inputs moved, but quality has held so far.
                  {{- else if eq $state "unverified" }}The reviews are too few, or too old, to tell what changed.
                  {{- else if eq $state "unexplained" }}No watched feature explains the fall. Look for a new kind of case, or a changed rule.
                  {{- else -}}
                    {{- if eq $state "weak_slice" }}Traffic moved toward cases where the model was always weak
                    {{- else if eq $state "answers_changed" }}The right answers have changed
                    {{- else }}Agreement fell in one part of the traffic{{ end -}}
                    {{- if .Labels.slice }}: `{{ or (.Labels.slice | reReplaceAll "`" "'") "(empty)" }}` is `{{ or (.Labels.value | reReplaceAll "`" "'") "(empty)" }}`{{ end }}.
                  {{- end -}}
                {{- end -}}
              {{- end -}}
              {{- $large := $m -}}
              {{- if query (printf `drift_level{%s} == 2` $m) }}
            Also changed:
            {{- range query (printf `sort_desc(topk(3, max by (role, feature) (drift_psi{%[1]s} and drift_level{%[1]s} == 2 or 0 * (drift_level{%[1]s} == 2))))` $large) -}}
              {{- $column := printf "%s,role=%q,feature=%q" $m .Labels.role .Labels.feature }}
            • `{{ or (.Labels.feature | reReplaceAll "`" "'") "(empty)" }}`: {{ "" -}}
              {{- range query (printf `topk(1, drift_change_value{%s,period="current"})` $column) -}}
                {{- $now := .Value -}}
                {{- $before := printf `drift_change_value{%s,what=%q,period="reference"}` $column .Labels.what -}}
                {{- if match "^(median|mean)$" .Labels.what -}}
                  {{- $format := "%.4g" }}{{ if or (ge $now 1000.0) (le $now -1000.0) }}{{ $format = "%.0f" }}{{ end -}}
                  the {{ .Labels.what }} went from {{ range query (printf `max(%s)` $before) }}{{ printf $format .Value }}{{ end }} to {{ printf $format $now }}
                {{- else -}}
                  `{{ or (.Labels.what | reReplaceAll "^[0-9]{2}: " "" | reReplaceAll "`" "'") "(empty)" }}` went from {{ range query (printf `max(100 * %s)` $before) }}{{ printf "%.3g%%" .Value }}{{ end }} to {{ "" -}}
                  {{ range query (printf `max(100 * drift_change_value{%s,what=%q,period="current"})` $column .Labels.what) }}{{ printf "%.3g%%" .Value }}{{ end }} of rows
                {{- end -}}
              {{- else }}far from the reference{{ end -}}
              {{- if gt .Value 0.0 }} (PSI {{ printf "%.2f" .Value }}
                {{- range query (printf `max(drift_p_value{%s,test="chi2"})` $column) -}}
                  , {{ if lt .Value 0.001 }}p under 0.001{{ else }}p = {{ printf "%.2g" .Value }}{{ end }}
                {{- end }})
              {{- end -}}
            {{- end -}}
            {{- range query (printf `count(count by (role, feature) (drift_level{%s} == 2)) - 3 > 0` $large) }}
            • and {{ .Value }} more
            {{- end }}
              {{- end -}}
              {{- $dates := printf "%s,window=%q" $m $window -}}
              {{- if query (printf `drift_disagreement_timestamp_seconds{%s}` $dates) }}
            Wrong answers date from: {{ range query (printf `max(drift_disagreement_timestamp_seconds{%s,bound="earliest"})` $dates) }}{{ (toTime .Value).Format "Mon 2 Jan 15:04" }}{{ end }} {{ "" -}}
                to {{ range query (printf `max(drift_disagreement_timestamp_seconds{%s,bound="latest"})` $dates) }}{{ (toTime .Value).Format "Mon 2 Jan 15:04" }}{{ end }} UTC.
              {{- end -}}
              {{- $versions := printf `%s,slice="version",window=%q` $m (reReplaceAll "fast" "main" $window) -}}
              {{- with query (printf `sort_desc(topk(3, max by (value) (round(drift_slice_reviews{%[1]s} * (1 - drift_slice_agreement_ratio{%[1]s})) > 0)))` $versions) }}
            Versions behind them:
                {{- range $i, $_ := . }}{{ if $i }},{{ end }} `{{ or (.Labels.value | reReplaceAll "`" "'") "(empty)" }}` {{ "" -}}
                  (wrong in {{ range query (printf `max(100 * (1 - drift_slice_agreement_ratio{%s,value=%q}))` $versions .Labels.value) }}{{ printf "%.3g%%" .Value }}{{ end }} {{ "" -}}
                  of {{ range query (printf `max(drift_slice_reviews{%s,value=%q})` $versions .Labels.value) }}{{ printf "%.0f" .Value }}{{ end }} reviews)
                {{- end }}.
              {{- end -}}
            {{- end -}}
            {{- with query (printf `sort_desc(topk(3, max by (version) (drift_version_rows{%s} > 0)))` $m) }}
            Versions in recent traffic:{{ range $i, $_ := . }}{{ if $i }},{{ end }} `{{ or (.Labels.version | reReplaceAll "`" "'") "(empty)" }}`{{ end }}.
            {{- end -}}
            {{- else -}}
            No current numbers: the exporter cannot see this monitor. The alert was firing when it last could, and stands for six hours.
            {{- end -}}
          blind: |-
            {{- $m := printf "monitor=%q" $labels.monitor -}}
            {{- if not (query (printf `drift_stale{%s} == 0` $m)) }}true{{ end -}}
          action: |-
            {{- if match "^(agreement|recall|precision)$" $labels.subject -}}
            Check that the fault is still live, since reviews come late. If it began with a release, roll that back; if not, send the affected cases to a person. `drift-exporter report` shows where the errors are.
            {{- else -}}
            Treat it as an outage of the model's service: check its last release, its load and what it calls.
            {{- end -}}
