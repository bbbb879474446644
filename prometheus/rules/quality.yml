# Generated from scripts/rules/quality.yml.j2 by `python -m scripts.build_rules`.
# Is the model wrong? Signs that open an investigation; the page is in slo.yml.
groups:
  - name: drift-exporter.quality
    rules:
      - alert: QualityAtRisk
        expr: |
          max by (monitor, subject) (drift_finding{finding="QualityAtRisk"}) == 1
          or (
            # While the exporter is blind, what was firing stands for six hours.
            max by (monitor, subject) (ALERTS{alertname="QualityAtRisk"})
            and on (monitor) min_over_time(drift_stale[6h5m]) == 0
            unless on (monitor) (drift_stale == 0 or monitor:drift_removed:info)
          )
        labels:
          tier: investigate
          severity: warning
        annotations:
          rules_version: "2"
          runbook_url: >-
            {{ or $externalLabels.drift_runbook_url "http://localhost:8025/runbooks" }}#qualityatrisk
          dashboard_url: >-
            {{ or $externalLabels.drift_grafana_url "http://localhost:3000" -}}
            /d/drift-quality?var-monitor={{ urlquery $labels.monitor }}
          summary: |-
            {{ $labels.monitor }}: {{ if eq $labels.subject "slow_burn" }}quality is slipping under its objective
            {{- else if eq $labels.subject "expected" }}the model is less sure of its answers
            {{- else if eq $labels.subject "roc_auc" }}the model's scores separate cases less well
            {{- else if eq $labels.subject "error_rate" }}the error rate stepped up
            {{- else if match "^version=" $labels.subject }}one version is wrong too often
            {{- else }}the model is wrong too often in one slice{{ end }}
          description: |-
            {{- $m := printf "monitor=%q" $labels.monitor -}}
            {{- if query (printf `drift_stale{%s} == 0` $m) -}}
            {{- if eq $labels.subject "slow_burn" -}}
              What moved:
              {{- range query (printf `max by (slo) (drift_slo_ratio{%s,window="slow",slo=~"agreement|recall|precision"} < ignoring (window) drift_slo_objective_ratio)` $m) -}}
                {{- $slo := printf "%s,slo=%q" $m .Labels.slo }} {{ .Labels.slo }} is {{ "" -}}
                {{ range query (printf `max(100 * drift_slo_ratio{%s,window="slow"})` $slo) }}{{ printf "%.3g%%" .Value }}{{ end }} over the slow window, {{ "" -}}
                against an objective of {{ range query (printf `max(100 * drift_slo_objective_ratio{%s})` $slo) }}{{ printf "%.3g%%" .Value }}{{ end }} {{ "" -}}
                (likely {{ range query (printf `max(100 * drift_slo_lower_ratio{%s,window="slow"})` $slo) }}{{ printf "%.3g%%" .Value }}{{ end }} to {{ "" -}}
                {{ range query (printf `max(100 * drift_slo_upper_ratio{%s,window="slow"})` $slo) }}{{ printf "%.3g%%" .Value }}{{ end }}).
              {{- else }} quality was under its objective over the slow window. The latest numbers no longer show it. The alert ends by itself if they stay so.{{ end }}
            How sure: not sure enough to page.
            {{- else if eq $labels.subject "expected" -}}
            What moved: the model's own scores predict {{ range query (printf `max(100 * drift_expected_agreement_ratio{%s})` $m) }}{{ printf "%.3g%%" .Value }}{{ end }} agreement, {{ "" -}}
            against {{ range query (printf `max(100 * drift_agreement_reference_ratio{%s})` $m) }}{{ printf "%.3g%%" .Value }}{{ end }} in the reference {{ "" -}}
            and an objective of {{ range query (printf `max(100 * drift_slo_objective_ratio{%s,slo="agreement"})` $m) }}{{ printf "%.3g%%" .Value }}{{ end }}.
            How sure: this is a forecast. Only reviews can confirm it.
            {{- else if eq $labels.subject "roc_auc" -}}
            What moved: ROC AUC went from {{ range query (printf `max(drift_quality{%s,measure="roc_auc",period="reference"})` $m) }}{{ printf "%.3f" .Value }}{{ end }} {{ "" -}}
            to {{ range query (printf `max(drift_quality{%s,measure="roc_auc",period="current"})` $m) }}{{ printf "%.3f" .Value }}{{ end }}.
            How sure: the fall is beyond chance, and it has lasted.
            {{- else if eq $labels.subject "error_rate" -}}
            What moved: reviews began to disagree more often
            {{- range query (printf `max(drift_detector_last_event_timestamp_seconds{%s,detector=~"(?i)adwin"})` $m) }}, as noticed on {{ (toTime .Value).Format "Mon 2 Jan 15:04" }} UTC{{ end }}.
            {{- range query (printf `max(100 * drift_agreement_reference_ratio{%s})` $m) }} Agreement slipped from the reference's {{ printf "%.3g%%" .Value }}.{{ end }}
            How sure: the step is beyond chance (ADWIN), but no objective is breached.
            {{- else -}}
              {{- $name := reReplaceAll "=.*" "" $labels.subject }}{{ $text := reReplaceAll "^[^=]*=" "" $labels.subject -}}
              {{- $slice := printf "%s,slice=%q,value=%q" $m $name $text -}}
              What moved: where `{{ or ($name | reReplaceAll "`" "'") "(empty)" }}` is `{{ or ($text | reReplaceAll "`" "'") "(empty)" }}`, {{ "" -}}
              {{- range query (printf `bottomk(1, drift_slice_agreement_upper_ratio{%s})` $slice) -}}
                {{- $in := printf "%s,window=%q" $slice .Labels.window -}}
                {{ range query (printf `max(100 * drift_slice_agreement_ratio{%s})` $in) }}{{ printf "%.3g%%" .Value }}{{ end }} of {{ range query (printf `max(drift_slice_reviews{%s})` $in) }}{{ printf "%.0f" .Value }}{{ end }} reviews agree with the model. {{ "" -}}
                The objective is {{ range query (printf `max(100 * drift_slo_objective_ratio{%s,slo="agreement"})` $m) }}{{ printf "%.3g%%" .Value }}{{ end }}.
            How sure: the true share is between {{ range query (printf `max(100 * drift_slice_agreement_lower_ratio{%s})` $in) }}{{ printf "%.3g%%" .Value }}{{ end }} {{ "" -}}
                and {{ range query (printf `max(100 * drift_slice_agreement_upper_ratio{%s})` $in) }}{{ printf "%.3g%%" .Value }}{{ end }} ({{ range query (printf `max(100 * drift_threshold{%s,name="confidence"})` $m) }}{{ printf "%.3g%%" .Value }}{{ end }} confidence).
              {{- else }}agreement was surely under the objective.{{ end -}}
            {{- end -}}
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
            {{- if eq $labels.subject "expected" -}}
            Have recent predictions reviewed now: `drift-exporter sample -m {{ printf "%q" $labels.monitor }}` lists the ids.
            {{- else if match "^version=" $labels.subject -}}
            Read a few of that version's wrong answers. If it is still serving, ask its owner about rolling it back.
            {{- else if match "=" $labels.subject -}}
            Read a few wrong answers from that slice, and consider sending its cases to a person for now.
            {{- else -}}
            Run `drift-exporter report` for the weakest slices, and read a few recent wrong answers.
            {{- end -}}

      - alert: ConceptDrift
        expr: |
          max by (monitor, subject) (drift_finding{finding="ConceptDrift"}) == 1
          or (
            # While the exporter is blind, what was firing stands for six hours.
            max by (monitor, subject) (ALERTS{alertname="ConceptDrift"})
            and on (monitor) min_over_time(drift_stale[6h5m]) == 0
            unless on (monitor) (drift_stale == 0 or monitor:drift_removed:info)
          )
        labels:
          tier: investigate
          severity: warning
        annotations:
          rules_version: "2"
          runbook_url: >-
            {{ or $externalLabels.drift_runbook_url "http://localhost:8025/runbooks" }}#conceptdrift
          dashboard_url: >-
            {{ or $externalLabels.drift_grafana_url "http://localhost:3000" -}}
            /d/drift-quality?var-monitor={{ urlquery $labels.monitor }}
          summary: "{{ $labels.monitor }}: the right answers have changed"
          description: |-
            {{- $m := printf "monitor=%q" $labels.monitor -}}
            {{- if query (printf `drift_stale{%s} == 0` $m) -}}
            What moved: reviewers now answer differently than in the reference, for the same kind of input.
            {{- range query (printf `max(100 * drift_agreement_reference_ratio{%s})` $m) }} Agreement slipped from the reference's {{ printf "%.3g%%" .Value }}.{{ end }}
            {{- range $i, $_ := query (printf `sort(bottomk(1, max by (role, feature) (drift_p_value{%s,test="concept"})))` $m) }}
            How sure: clearest within the values of `{{ or (.Labels.feature | reReplaceAll "`" "'") "(empty)" }}` ({{ "" -}}
              {{ if lt .Value 0.001 }}p under 0.001{{ else }}p = {{ printf "%.2g" .Value }}{{ end }}
              {{- range query (printf `max(drift_distance{%s,feature=%q,measure="concept"})` $m .Labels.feature) }}, distance {{ printf "%.2g" .Value }}{{ end }}).
            {{- end -}}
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
            Ask the reviewers whether a policy or their instructions changed. If so, the model or its prompt needs the new rule.

      - alert: RetrainCandidate
        expr: |
          max by (monitor, subject) (label_replace(
            max by (monitor) (drift_finding{finding="InputDrift"}) == 1
            and max by (monitor) (drift_finding{finding="OutputDrift"}) == 1
            and max by (monitor) (drift_finding{finding="SLOBreach", subject=~"agreement|recall|precision"}) == 1,
            "subject", "model", "", ""
          ))
          or (
            # While the exporter is blind, what was firing stands for six hours.
            max by (monitor, subject) (ALERTS{alertname="RetrainCandidate"})
            and on (monitor) min_over_time(drift_stale[6h5m]) == 0
            unless on (monitor) (drift_stale == 0 or monitor:drift_removed:info)
          )
        labels:
          tier: investigate
          severity: warning
        annotations:
          rules_version: "2"
          runbook_url: >-
            {{ or $externalLabels.drift_runbook_url "http://localhost:8025/runbooks" }}#retraincandidate
          dashboard_url: >-
            {{ or $externalLabels.drift_grafana_url "http://localhost:3000" -}}
            /d/drift-overview?var-monitor={{ urlquery $labels.monitor }}
          summary: "{{ $labels.monitor }}: retraining may help"
          description: |-
            {{- $m := printf "monitor=%q" $labels.monitor -}}
            {{- if query (printf `drift_stale{%s} == 0` $m) -}}
            {{- $large := $m -}}
            What moved: the inputs and the model's answers both changed, and quality is under its objective.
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
            How sure: this is a suggestion. Nothing has been retrained or rolled back.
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
            Deal with the page, and rule out broken data and a bad release. If the new traffic is here to stay, plan to retrain on it.
