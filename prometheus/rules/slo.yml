# The only alert that pages. The exporter decides and words each finding; a rule gives it a tier.
#
# Every rule on a finding has these two parts: the finding and, while the exporter is blind, the alert itself for
# six hours. Holding the alert, and not the finding's last sample, cannot bring back what had ended.
# Words are looked up only in annotations, so two replicas that word a finding differently give one alert.
# While the exporter is blind, words that hold no measurement are taken from their last sample.
groups:
  - name: drift-exporter.slo
    rules:
      - alert: SLOBreach
        expr: |
          max by (monitor, subject) (drift_finding{finding="SLOBreach"}) == 1
          or max by (monitor, subject) (ALERTS{alertname="SLOBreach"}) and on (monitor) min_over_time(drift_stale[6h5m]) == 0
            unless on (monitor) (drift_stale == 0 or monitor:drift_removed:info)
        labels: {tier: page, severity: critical}
        annotations:
          rules_version: "2"
          runbook_url: '{{ or $externalLabels.drift_runbook_url "http://localhost:8025/runbooks" }}#slobreach'
          dashboard_url: '{{ or $externalLabels.drift_grafana_url "http://localhost:3000" }}/d/drift-{{ if eq $labels.subject "agreement" }}overview{{ else }}quality{{ end }}?var-monitor={{ urlquery $labels.monitor }}'
          summary: |-
            {{ $labels.monitor }}: {{ with printf `drift_finding_info{finding="SLOBreach",monitor=%[1]q,subject=%[2]q} or on () last_over_time(drift_finding_info{finding="SLOBreach",monitor=%[1]q,subject=%[2]q}[7h])` $labels.monitor $labels.subject | query | sortByLabel "instance" }}
            {{- first . | label "summary" }}{{ else }}an objective is breached ({{ $labels.subject }}){{ end }}
          description: |-
            {{ with printf `drift_finding_info{finding="SLOBreach",monitor=%q,subject=%q}` $labels.monitor $labels.subject | query | sortByLabel "instance" }}
            {{- first . | label "description" }}{{ with first . | label "more" }}{{ "\n" }}{{ . }}{{ end }}
            {{- else }}{{ if printf "drift_stale{monitor=%q} == 0" $labels.monitor | query }}No details: Prometheus has no drift_finding_info for this finding.
            {{- else }}No current numbers: the exporter cannot see this monitor. The alert was firing when it last could, and stands for six hours.{{ end }}{{ end }}
          action: |-
            {{ with printf `drift_finding_info{finding="SLOBreach",monitor=%[1]q,subject=%[2]q} or on () last_over_time(drift_finding_info{finding="SLOBreach",monitor=%[1]q,subject=%[2]q}[7h])` $labels.monitor $labels.subject | query | sortByLabel "instance" }}
            {{- first . | label "action" }}{{ else }}Run `drift-exporter report`.{{ end }}
          blind: &blind '{{ if not (printf "drift_stale{monitor=%q} == 0" $labels.monitor | query) }}true{{ end }}'
