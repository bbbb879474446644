# Generated from scripts/rules/drift.yml.j2 by `python -m scripts.build_rules`.
# Did the inputs or the decisions change? None of these pages. Thresholds are in drift.yml.
groups:
  - name: drift-exporter.drift
    rules:
      - alert: FeatureDrift
        expr: |
          max by (monitor, subject) (drift_finding{finding="FeatureDrift"}) == 1
          or (
            # While the exporter is blind, what was firing stands for six hours.
            max by (monitor, subject) (ALERTS{alertname="FeatureDrift"})
            and on (monitor) min_over_time(drift_stale[6h5m]) == 0
            unless on (monitor) (drift_stale == 0 or monitor:drift_removed:info)
          )
        labels:
          tier: info
          severity: info
        annotations:
          rules_version: "2"
          runbook_url: >-
            {{ or $externalLabels.drift_runbook_url "http://localhost:8025/runbooks" }}#featuredrift
          dashboard_url: >-
            {{ or $externalLabels.drift_grafana_url "http://localhost:3000" -}}
            /d/drift-feature?var-monitor={{ urlquery $labels.monitor }}&var-feature={{ urlquery $labels.subject }}
          summary: "{{ $labels.monitor }}: {{ $labels.subject }} differs from the reference"
          description: For dashboards only. A change that is large and lasts becomes InputDrift or OutputDrift.
          action: Nothing.

      - alert: InputDrift
        expr: |
          max by (monitor, subject) (drift_finding{finding="InputDrift"}) == 1
          or (
            # While the exporter is blind, what was firing stands for six hours.
            max by (monitor, subject) (ALERTS{alertname="InputDrift"})
            and on (monitor) min_over_time(drift_stale[6h5m]) == 0
            unless on (monitor) (drift_stale == 0 or monitor:drift_removed:info)
          )
        labels:
          tier: investigate
          severity: warning
        annotations:
          rules_version: "2"
          runbook_url: >-
            {{ or $externalLabels.drift_runbook_url "http://localhost:8025/runbooks" }}#inputdrift
          dashboard_url: >-
            {{ or $externalLabels.drift_grafana_url "http://localhost:3000" -}}
            /d/drift-overview?var-monitor={{ urlquery $labels.monitor }}
          summary: '{{ $labels.monitor }}: the inputs changed{{ if ne $labels.subject "inputs" }} ({{ $labels.subject }}){{ end }}'
          description: |-
            {{- $m := printf "monitor=%q" $labels.monitor -}}
            {{- $s := printf "%q" $labels.subject -}}
            {{- if query (printf `drift_stale{%s} == 0` $m) -}}
            {{- $large := printf `%s,role=~"input",group=%s` $m $s -}}
            {{- if query (printf `drift_level{%s} == 2` $large) -}}
            What moved, against the reference:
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
            How sure: beyond chance on {{ range query (printf `max(drift_window_rows{%s})` $m) }}{{ printf "%.0f" .Value }}{{ end }} rows, and it has lasted.
            {{- else }}The latest numbers no longer show it. The alert ends by itself if they stay so.{{ end -}}
            {{- else -}}
            No current numbers: the exporter cannot see this monitor. The alert was firing when it last could, and stands for six hours.
            {{- end -}}
          blind: |-
            {{- $m := printf "monitor=%q" $labels.monitor -}}
            {{- if not (query (printf `drift_stale{%s} == 0` $m)) }}true{{ end -}}
          quality: |-
            {{- $m := printf "monitor=%q" $labels.monitor -}}
            {{- if query (printf `drift_agreement_ratio{%s,window="main"}` $m) -}}
              {{- if query (printf `drift_finding{%s,finding="SLOBreach",subject=~"agreement|recall|precision"} == 1` $m) }}Under its objective, which pages. {{ "" -}}
              {{- else if query (printf `drift_agreement_lower_ratio{%s,window="main"} >= ignoring (window, slo) drift_slo_objective_ratio{slo="agreement"}` $m) }}Above its objective overall. {{ end -}}
              {{ range query (printf `max(100 * drift_agreement_ratio{%s,window="main"})` $m) }}{{ printf "%.3g%%" .Value }}{{ end }} of {{ "" -}}
              {{ range query (printf `max(drift_reviews{%s,window="main"})` $m) }}{{ printf "%.0f" .Value }}{{ end }} recent reviews agree with the model ({{ "" -}}
              likely {{ range query (printf `max(100 * drift_agreement_lower_ratio{%s,window="main"})` $m) }}{{ printf "%.3g%%" .Value }}{{ end }} to {{ "" -}}
              {{ range query (printf `max(100 * drift_agreement_upper_ratio{%s,window="main"})` $m) }}{{ printf "%.3g%%" .Value }}{{ end }}
              {{- range query (printf `max(drift_slo_objective_ratio{%s,slo="agreement"})` $m) }}; objective {{ humanizePercentage .Value }}{{ end }}). Reviews come late, so these may be from before the change.
              {{- range query (printf `max(round(drift_evidence_age_seconds{%s}, 60) > 0)` $m) }} Labels come late, so the newest labelled predictions are {{ humanizeDuration .Value | reReplaceAll "( 0[hms])+$" "" }} old.{{ end -}}
              {{- range query (printf `topk(1, drift_diagnosis{%s,state=~"weak_slice|answers_changed|slice_fell|unexplained"})` $m) }}{{ $state := .Labels.state }} {{ "" -}}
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
            {{- else if query (printf `drift_stale{%s} == 0` $m) -}}
              Unknown: there are no recent reviews.
            {{- end -}}
          action: |-
            {{- $m := printf "monitor=%q" $labels.monitor -}}
            Ask whether a launch or an upstream change explains it. Then have the new traffic reviewed
            {{- if query (printf `drift_slo_objective_ratio{%s,slo="agreement"}` $m) }}, since good reviews of it end this alert{{ end }}: `drift-exporter sample -m {{ printf "%q" $labels.monitor }}` lists the ids.

      - alert: OutputDrift
        expr: |
          max by (monitor, subject) (drift_finding{finding="OutputDrift"}) == 1
          or (
            # While the exporter is blind, what was firing stands for six hours.
            max by (monitor, subject) (ALERTS{alertname="OutputDrift"})
            and on (monitor) min_over_time(drift_stale[6h5m]) == 0
            unless on (monitor) (drift_stale == 0 or monitor:drift_removed:info)
          )
        labels:
          tier: investigate
          severity: warning
        annotations:
          rules_version: "2"
          runbook_url: >-
            {{ or $externalLabels.drift_runbook_url "http://localhost:8025/runbooks" }}#outputdrift
          dashboard_url: >-
            {{ or $externalLabels.drift_grafana_url "http://localhost:3000" -}}
            /d/drift-overview?var-monitor={{ urlquery $labels.monitor }}
          summary: >-
            {{ $labels.monitor }}: the {{ if eq $labels.subject "targets" }}reviewers'{{ else }}model's{{ end }} answers changed
            {{- if not (match "^(outputs|targets)$" $labels.subject) }} ({{ $labels.subject }}){{ end }}
          description: |-
            {{- $m := printf "monitor=%q" $labels.monitor -}}
            {{- $s := printf "%q" $labels.subject -}}
            {{- if query (printf `drift_stale{%s} == 0` $m) -}}
            {{- $large := printf `%s,role=~"output|target",group=%s` $m $s -}}
            {{- if query (printf `drift_level{%s} == 2` $large) -}}
            What moved, against the reference:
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
            How sure: beyond chance on {{ range query (printf `max(drift_window_rows{%s})` $m) }}{{ printf "%.0f" .Value }}{{ end }} rows, and it has lasted.
            {{- else }}The latest numbers no longer show it. The alert ends by itself if they stay so.{{ end -}}
            {{- else -}}
            No current numbers: the exporter cannot see this monitor. The alert was firing when it last could, and stands for six hours.
            {{- end -}}
          blind: |-
            {{- $m := printf "monitor=%q" $labels.monitor -}}
            {{- if not (query (printf `drift_stale{%s} == 0` $m)) }}true{{ end -}}
          quality: |-
            {{- $m := printf "monitor=%q" $labels.monitor -}}
            {{- if query (printf `drift_agreement_ratio{%s,window="main"}` $m) -}}
              {{- if query (printf `drift_finding{%s,finding="SLOBreach",subject=~"agreement|recall|precision"} == 1` $m) }}Under its objective, which pages. {{ "" -}}
              {{- else if query (printf `drift_agreement_lower_ratio{%s,window="main"} >= ignoring (window, slo) drift_slo_objective_ratio{slo="agreement"}` $m) }}Above its objective overall. {{ end -}}
              {{ range query (printf `max(100 * drift_agreement_ratio{%s,window="main"})` $m) }}{{ printf "%.3g%%" .Value }}{{ end }} of {{ "" -}}
              {{ range query (printf `max(drift_reviews{%s,window="main"})` $m) }}{{ printf "%.0f" .Value }}{{ end }} recent reviews agree with the model ({{ "" -}}
              likely {{ range query (printf `max(100 * drift_agreement_lower_ratio{%s,window="main"})` $m) }}{{ printf "%.3g%%" .Value }}{{ end }} to {{ "" -}}
              {{ range query (printf `max(100 * drift_agreement_upper_ratio{%s,window="main"})` $m) }}{{ printf "%.3g%%" .Value }}{{ end }}
              {{- range query (printf `max(drift_slo_objective_ratio{%s,slo="agreement"})` $m) }}; objective {{ humanizePercentage .Value }}{{ end }}). Reviews come late, so these may be from before the change.
              {{- range query (printf `max(round(drift_evidence_age_seconds{%s}, 60) > 0)` $m) }} Labels come late, so the newest labelled predictions are {{ humanizeDuration .Value | reReplaceAll "( 0[hms])+$" "" }} old.{{ end -}}
              {{- range query (printf `topk(1, drift_diagnosis{%s,state=~"weak_slice|answers_changed|slice_fell|unexplained"})` $m) }}{{ $state := .Labels.state }} {{ "" -}}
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
            {{- else if query (printf `drift_stale{%s} == 0` $m) -}}
              Unknown: there are no recent reviews.
            {{- end -}}
          action: |-
            Check whether a model or prompt was released when this began. If none was, `drift-exporter report` shows which inputs moved with it.

      - alert: ShareShift
        expr: |
          max by (monitor, subject) (drift_finding{finding="ShareShift"}) == 1
          or (
            # While the exporter is blind, what was firing stands for six hours.
            max by (monitor, subject) (ALERTS{alertname="ShareShift"})
            and on (monitor) min_over_time(drift_stale[6h5m]) == 0
            unless on (monitor) (drift_stale == 0 or monitor:drift_removed:info)
          )
        labels:
          tier: investigate
          severity: warning
        annotations:
          rules_version: "2"
          runbook_url: >-
            {{ or $externalLabels.drift_runbook_url "http://localhost:8025/runbooks" }}#shareshift
          dashboard_url: >-
            {{ or $externalLabels.drift_grafana_url "http://localhost:3000" -}}
            /d/drift-overview?var-monitor={{ urlquery $labels.monitor }}
          summary: |-
            {{- $m := printf "monitor=%q" $labels.monitor -}}
            {{- $s := printf "%q" $labels.subject -}}
            {{ $labels.monitor }}: the share of {{ $labels.subject }} {{ "" -}}
            {{ if query (printf `drift_share_ratio{%[1]s,share=%[2]s} > drift_share_reference_ratio` $m $s) }}rose
            {{- else if query (printf `drift_share_ratio{%s,share=%s}` $m $s) }}fell{{ else }}shifted{{ end }}
          description: |-
            {{- $m := printf "monitor=%q" $labels.monitor -}}
            {{- $s := printf "%q" $labels.subject -}}
            {{- if query (printf `drift_stale{%s} == 0` $m) -}}
            {{- $share := printf "%s,share=%s" $m $s -}}
            {{- if query (printf `drift_share_ratio{%s}` $share) -}}
            What moved: `{{ or ($labels.subject | reReplaceAll "`" "'") "(empty)" }}` went from {{ range query (printf `max(100 * drift_share_reference_ratio{%s})` $share) }}{{ printf "%.3g%%" .Value }}{{ end }} {{ "" -}}
            to {{ range query (printf `max(100 * drift_share_ratio{%s})` $share) }}{{ printf "%.3g%%" .Value }}{{ end }} of predictions.
            How sure: the true share is between {{ range query (printf `max(100 * drift_share_lower_ratio{%s})` $share) }}{{ printf "%.3g%%" .Value }}{{ end }} {{ "" -}}
            and {{ range query (printf `max(100 * drift_share_upper_ratio{%s})` $share) }}{{ printf "%.3g%%" .Value }}{{ end }} ({{ range query (printf `max(100 * drift_threshold{%s,name="confidence"})` $m) }}{{ printf "%.3g%%" .Value }}{{ end }} confidence).
            {{- else }}The latest numbers no longer show it. The alert ends by itself if they stay so.{{ end -}}
            {{- else -}}
            No current numbers: the exporter cannot see this monitor. The alert was firing when it last could, and stands for six hours.
            {{- end -}}
          blind: |-
            {{- $m := printf "monitor=%q" $labels.monitor -}}
            {{- if not (query (printf `drift_stale{%s} == 0` $m)) }}true{{ end -}}
          quality: |-
            {{- $m := printf "monitor=%q" $labels.monitor -}}
            {{- if query (printf `drift_agreement_ratio{%s,window="main"}` $m) -}}
              {{- if query (printf `drift_finding{%s,finding="SLOBreach",subject=~"agreement|recall|precision"} == 1` $m) }}Under its objective, which pages. {{ "" -}}
              {{- else if query (printf `drift_agreement_lower_ratio{%s,window="main"} >= ignoring (window, slo) drift_slo_objective_ratio{slo="agreement"}` $m) }}Above its objective overall. {{ end -}}
              {{ range query (printf `max(100 * drift_agreement_ratio{%s,window="main"})` $m) }}{{ printf "%.3g%%" .Value }}{{ end }} of {{ "" -}}
              {{ range query (printf `max(drift_reviews{%s,window="main"})` $m) }}{{ printf "%.0f" .Value }}{{ end }} recent reviews agree with the model ({{ "" -}}
              likely {{ range query (printf `max(100 * drift_agreement_lower_ratio{%s,window="main"})` $m) }}{{ printf "%.3g%%" .Value }}{{ end }} to {{ "" -}}
              {{ range query (printf `max(100 * drift_agreement_upper_ratio{%s,window="main"})` $m) }}{{ printf "%.3g%%" .Value }}{{ end }}
              {{- range query (printf `max(drift_slo_objective_ratio{%s,slo="agreement"})` $m) }}; objective {{ humanizePercentage .Value }}{{ end }}).
              {{- range query (printf `max(round(drift_evidence_age_seconds{%s}, 60) > 0)` $m) }} Labels come late, so the newest labelled predictions are {{ humanizeDuration .Value | reReplaceAll "( 0[hms])+$" "" }} old.{{ end -}}
              {{- range query (printf `topk(1, drift_diagnosis{%s,state=~"weak_slice|answers_changed|slice_fell|unexplained"})` $m) }}{{ $state := .Labels.state }} {{ "" -}}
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
            {{- else if query (printf `drift_stale{%s} == 0` $m) -}}
              Unknown: there are no recent reviews.
            {{- end -}}
          action: |-
            Check whether a release or a changed cut-off came when this began, and warn whoever handles these cases.

      - alert: DataQuality
        expr: |
          max by (monitor, subject) (drift_finding{finding="DataQuality"}) == 1
          or (
            # While the exporter is blind, what was firing stands for six hours.
            max by (monitor, subject) (ALERTS{alertname="DataQuality"})
            and on (monitor) min_over_time(drift_stale[6h5m]) == 0
            unless on (monitor) (drift_stale == 0 or monitor:drift_removed:info)
          )
        labels:
          tier: investigate
          severity: warning
        annotations:
          rules_version: "2"
          runbook_url: >-
            {{ or $externalLabels.drift_runbook_url "http://localhost:8025/runbooks" }}#dataquality
          dashboard_url: >-
            {{ or $externalLabels.drift_grafana_url "http://localhost:3000" -}}
            /d/drift-overview?var-monitor={{ urlquery $labels.monitor }}
          summary: '{{ $labels.monitor }}: bad values in the data ({{ $labels.subject }})'
          description: |-
            {{- $m := printf "monitor=%q" $labels.monitor -}}
            {{- $s := printf "%q" $labels.subject -}}
            {{- if query (printf `drift_stale{%s} == 0` $m) -}}
            {{- $group := printf "%s,group=%s" $m $s -}}
            {{- $unusable := query (printf `max by (role, feature) (drift_column_usable{%s} == 0)` $group) -}}
            {{- $bad := query (printf `max by (role, feature, kind) (drift_bad_values{%s} == 1)` $group) -}}
            {{- if or $unusable $bad -}}
            What moved, against the reference:
            {{- range $i, $_ := sortByLabel "feature" $unusable }}{{ if lt $i 5 }}
            • `{{ or (.Labels.feature | reReplaceAll "`" "'") "(empty)" }}` is gone, {{ if eq .Labels.role "other" }}unreadable, or NULL in every row{{ else }}or cannot be read as its type{{ end }}
            {{- end }}{{ end -}}
            {{- range $i, $_ := sortByLabel "feature" (sortByLabel "kind" $bad) }}{{ if lt $i 5 -}}
              {{- $column := printf "%s,role=%q,feature=%q" $m .Labels.role .Labels.feature }}{{ $kind := .Labels.kind }}
            • `{{ or (.Labels.feature | reReplaceAll "`" "'") "(empty)" }}`: {{ "" -}}
              {{ if eq $kind "missing" }}missing values{{ else if eq $kind "invalid" }}values that are not numbers
              {{- else if eq $kind "unseen" }}categories never seen before{{ else }}values out of range{{ end }} went
              {{- range query (printf `max(100 * drift_bad_values_reference_ratio{%s,kind=%q})` $column $kind) }} from {{ printf "%.3g%%" .Value }}{{ end }} {{ "" -}}
              to {{ range query (printf `max(100 * %s{%s})` (print "drift_" $kind "_ratio") $column) }}{{ printf "%.3g%%" .Value }}{{ end }} of rows
            {{- end }}{{ end -}}
            {{- if or (gt (len $unusable) 5) (gt (len $bad) 5) }}
            • and more
            {{- end }}
            {{- if $bad }}
            How sure: beyond chance on {{ range query (printf `max(drift_window_rows{%s})` $m) }}{{ printf "%.0f" .Value }}{{ end }} rows, and it has lasted.
            {{- end -}}
            {{- else }}The latest numbers no longer show it. The alert ends by itself if they stay so.{{ end -}}
            {{- else -}}
            No current numbers: the exporter cannot see this monitor. The alert was firing when it last could, and stands for six hours.
            {{- end -}}
          blind: |-
            {{- $m := printf "monitor=%q" $labels.monitor -}}
            {{- if not (query (printf `drift_stale{%s} == 0` $m)) }}true{{ end -}}
          quality: |-
            {{- $m := printf "monitor=%q" $labels.monitor -}}
            {{- if query (printf `drift_agreement_ratio{%s,window="main"}` $m) -}}
              {{- if query (printf `drift_finding{%s,finding="SLOBreach",subject=~"agreement|recall|precision"} == 1` $m) }}Under its objective, which pages. {{ "" -}}
              {{- else if query (printf `drift_agreement_lower_ratio{%s,window="main"} >= ignoring (window, slo) drift_slo_objective_ratio{slo="agreement"}` $m) }}Above its objective overall. {{ end -}}
              {{ range query (printf `max(100 * drift_agreement_ratio{%s,window="main"})` $m) }}{{ printf "%.3g%%" .Value }}{{ end }} of {{ "" -}}
              {{ range query (printf `max(drift_reviews{%s,window="main"})` $m) }}{{ printf "%.0f" .Value }}{{ end }} recent reviews agree with the model ({{ "" -}}
              likely {{ range query (printf `max(100 * drift_agreement_lower_ratio{%s,window="main"})` $m) }}{{ printf "%.3g%%" .Value }}{{ end }} to {{ "" -}}
              {{ range query (printf `max(100 * drift_agreement_upper_ratio{%s,window="main"})` $m) }}{{ printf "%.3g%%" .Value }}{{ end }}
              {{- range query (printf `max(drift_slo_objective_ratio{%s,slo="agreement"})` $m) }}; objective {{ humanizePercentage .Value }}{{ end }}).
              {{- range query (printf `max(round(drift_evidence_age_seconds{%s}, 60) > 0)` $m) }} Labels come late, so the newest labelled predictions are {{ humanizeDuration .Value | reReplaceAll "( 0[hms])+$" "" }} old.{{ end -}}
              {{- range query (printf `topk(1, drift_diagnosis{%s,state=~"weak_slice|answers_changed|slice_fell|unexplained"})` $m) }}{{ $state := .Labels.state }} {{ "" -}}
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
            {{- else if query (printf `drift_stale{%s} == 0` $m) -}}
              Unknown: there are no recent reviews.
            {{- end -}}
          action: |-
            Look for a schema change or a broken job upstream of these columns; `drift-exporter check` names any it cannot read. Repair the data before touching the model.
