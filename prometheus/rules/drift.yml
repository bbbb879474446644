# Did the inputs or the decisions change? These are built as slo.yml explains, and none of them pages.
groups:
  - name: drift-exporter.drift
    rules:
      - alert: InputDrift
        expr: |
          max by (monitor, subject) (drift_finding{finding="InputDrift"}) == 1
          or max by (monitor, subject) (ALERTS{alertname="InputDrift"}) and on (monitor) min_over_time(drift_stale[6h5m]) == 0
            unless on (monitor) (drift_stale == 0 or monitor:drift_removed:info)
        labels: {tier: investigate, severity: warning}
        annotations:
          rules_version: "2"
          runbook_url: '{{ or $externalLabels.drift_runbook_url "http://localhost:8025/runbooks" }}#inputdrift'
          dashboard_url: '{{ or $externalLabels.drift_grafana_url "http://localhost:3000" }}/d/drift-overview?var-monitor={{ urlquery $labels.monitor }}'
          summary: |-
            {{ $labels.monitor }}: {{ with printf `drift_finding_info{finding="InputDrift",monitor=%[1]q,subject=%[2]q} or on () last_over_time(drift_finding_info{finding="InputDrift",monitor=%[1]q,subject=%[2]q}[7h])` $labels.monitor $labels.subject | query | sortByLabel "instance" }}
            {{- first . | label "summary" }}{{ else }}the inputs changed ({{ $labels.subject }}){{ end }}
          description: |-
            {{ with printf `drift_finding_info{finding="InputDrift",monitor=%q,subject=%q}` $labels.monitor $labels.subject | query | sortByLabel "instance" }}
            {{- first . | label "description" }}{{ with first . | label "more" }}{{ "\n" }}{{ . }}{{ end }}
            {{- else }}{{ if printf "drift_stale{monitor=%q} == 0" $labels.monitor | query }}No details: Prometheus has no drift_finding_info for this finding.
            {{- else }}No current numbers: the exporter cannot see this monitor. The alert was firing when it last could, and stands for six hours.{{ end }}{{ end }}
          quality: |-
            {{ with printf `drift_finding_info{finding="InputDrift",monitor=%q,subject=%q}` $labels.monitor $labels.subject | query | sortByLabel "instance" }}{{ first . | label "quality" }}{{ end }}
          action: |-
            {{ with printf `drift_finding_info{finding="InputDrift",monitor=%[1]q,subject=%[2]q} or on () last_over_time(drift_finding_info{finding="InputDrift",monitor=%[1]q,subject=%[2]q}[7h])` $labels.monitor $labels.subject | query | sortByLabel "instance" }}
            {{- first . | label "action" }}{{ else }}Run `drift-exporter report`.{{ end }}
          blind: &blind '{{ if not (printf "drift_stale{monitor=%q} == 0" $labels.monitor | query) }}true{{ end }}'

      - alert: OutputDrift
        expr: |
          max by (monitor, subject) (drift_finding{finding="OutputDrift"}) == 1
          or max by (monitor, subject) (ALERTS{alertname="OutputDrift"}) and on (monitor) min_over_time(drift_stale[6h5m]) == 0
            unless on (monitor) (drift_stale == 0 or monitor:drift_removed:info)
        labels: {tier: investigate, severity: warning}
        annotations:
          rules_version: "2"
          runbook_url: '{{ or $externalLabels.drift_runbook_url "http://localhost:8025/runbooks" }}#outputdrift'
          dashboard_url: '{{ or $externalLabels.drift_grafana_url "http://localhost:3000" }}/d/drift-overview?var-monitor={{ urlquery $labels.monitor }}'
          summary: |-
            {{ $labels.monitor }}: {{ with printf `drift_finding_info{finding="OutputDrift",monitor=%[1]q,subject=%[2]q} or on () last_over_time(drift_finding_info{finding="OutputDrift",monitor=%[1]q,subject=%[2]q}[7h])` $labels.monitor $labels.subject | query | sortByLabel "instance" }}
            {{- first . | label "summary" }}{{ else }}the model's answers changed ({{ $labels.subject }}){{ end }}
          description: |-
            {{ with printf `drift_finding_info{finding="OutputDrift",monitor=%q,subject=%q}` $labels.monitor $labels.subject | query | sortByLabel "instance" }}
            {{- first . | label "description" }}{{ with first . | label "more" }}{{ "\n" }}{{ . }}{{ end }}
            {{- else }}{{ if printf "drift_stale{monitor=%q} == 0" $labels.monitor | query }}No details: Prometheus has no drift_finding_info for this finding.
            {{- else }}No current numbers: the exporter cannot see this monitor. The alert was firing when it last could, and stands for six hours.{{ end }}{{ end }}
          quality: |-
            {{ with printf `drift_finding_info{finding="OutputDrift",monitor=%q,subject=%q}` $labels.monitor $labels.subject | query | sortByLabel "instance" }}{{ first . | label "quality" }}{{ end }}
          action: |-
            {{ with printf `drift_finding_info{finding="OutputDrift",monitor=%[1]q,subject=%[2]q} or on () last_over_time(drift_finding_info{finding="OutputDrift",monitor=%[1]q,subject=%[2]q}[7h])` $labels.monitor $labels.subject | query | sortByLabel "instance" }}
            {{- first . | label "action" }}{{ else }}Run `drift-exporter report`.{{ end }}
          blind: *blind

      - alert: ShareShift
        expr: |
          max by (monitor, subject) (drift_finding{finding="ShareShift"}) == 1
          or max by (monitor, subject) (ALERTS{alertname="ShareShift"}) and on (monitor) min_over_time(drift_stale[6h5m]) == 0
            unless on (monitor) (drift_stale == 0 or monitor:drift_removed:info)
        labels: {tier: investigate, severity: warning}
        annotations:
          rules_version: "2"
          runbook_url: '{{ or $externalLabels.drift_runbook_url "http://localhost:8025/runbooks" }}#shareshift'
          dashboard_url: '{{ or $externalLabels.drift_grafana_url "http://localhost:3000" }}/d/drift-overview?var-monitor={{ urlquery $labels.monitor }}'
          summary: |-
            {{ $labels.monitor }}: {{ with printf `drift_finding_info{finding="ShareShift",monitor=%q,subject=%q}` $labels.monitor $labels.subject | query | sortByLabel "instance" }}
            {{- first . | label "summary" }}{{ else }}the share of {{ $labels.subject }} shifted{{ end }}
          description: |-
            {{ with printf `drift_finding_info{finding="ShareShift",monitor=%q,subject=%q}` $labels.monitor $labels.subject | query | sortByLabel "instance" }}
            {{- first . | label "description" }}{{ with first . | label "more" }}{{ "\n" }}{{ . }}{{ end }}
            {{- else }}{{ if printf "drift_stale{monitor=%q} == 0" $labels.monitor | query }}No details: Prometheus has no drift_finding_info for this finding.
            {{- else }}No current numbers: the exporter cannot see this monitor. The alert was firing when it last could, and stands for six hours.{{ end }}{{ end }}
          quality: |-
            {{ with printf `drift_finding_info{finding="ShareShift",monitor=%q,subject=%q}` $labels.monitor $labels.subject | query | sortByLabel "instance" }}{{ first . | label "quality" }}{{ end }}
          action: |-
            {{ with printf `drift_finding_info{finding="ShareShift",monitor=%[1]q,subject=%[2]q} or on () last_over_time(drift_finding_info{finding="ShareShift",monitor=%[1]q,subject=%[2]q}[7h])` $labels.monitor $labels.subject | query | sortByLabel "instance" }}
            {{- first . | label "action" }}{{ else }}Run `drift-exporter report`.{{ end }}
          blind: *blind

      - alert: DataQuality
        expr: |
          max by (monitor, subject) (drift_finding{finding="DataQuality"}) == 1
          or max by (monitor, subject) (ALERTS{alertname="DataQuality"}) and on (monitor) min_over_time(drift_stale[6h5m]) == 0
            unless on (monitor) (drift_stale == 0 or monitor:drift_removed:info)
        labels: {tier: investigate, severity: warning}
        annotations:
          rules_version: "2"
          runbook_url: '{{ or $externalLabels.drift_runbook_url "http://localhost:8025/runbooks" }}#dataquality'
          dashboard_url: '{{ or $externalLabels.drift_grafana_url "http://localhost:3000" }}/d/drift-overview?var-monitor={{ urlquery $labels.monitor }}'
          summary: |-
            {{ $labels.monitor }}: {{ with printf `drift_finding_info{finding="DataQuality",monitor=%[1]q,subject=%[2]q} or on () last_over_time(drift_finding_info{finding="DataQuality",monitor=%[1]q,subject=%[2]q}[7h])` $labels.monitor $labels.subject | query | sortByLabel "instance" }}
            {{- first . | label "summary" }}{{ else }}bad values in the data ({{ $labels.subject }}){{ end }}
          description: |-
            {{ with printf `drift_finding_info{finding="DataQuality",monitor=%q,subject=%q}` $labels.monitor $labels.subject | query | sortByLabel "instance" }}
            {{- first . | label "description" }}{{ with first . | label "more" }}{{ "\n" }}{{ . }}{{ end }}
            {{- else }}{{ if printf "drift_stale{monitor=%q} == 0" $labels.monitor | query }}No details: Prometheus has no drift_finding_info for this finding.
            {{- else }}No current numbers: the exporter cannot see this monitor. The alert was firing when it last could, and stands for six hours.{{ end }}{{ end }}
          quality: |-
            {{ with printf `drift_finding_info{finding="DataQuality",monitor=%q,subject=%q}` $labels.monitor $labels.subject | query | sortByLabel "instance" }}{{ first . | label "quality" }}{{ end }}
          action: |-
            {{ with printf `drift_finding_info{finding="DataQuality",monitor=%[1]q,subject=%[2]q} or on () last_over_time(drift_finding_info{finding="DataQuality",monitor=%[1]q,subject=%[2]q}[7h])` $labels.monitor $labels.subject | query | sortByLabel "instance" }}
            {{- first . | label "action" }}{{ else }}Run `drift-exporter check`.{{ end }}
          blind: *blind

      - alert: FeatureDrift
        expr: |
          max by (monitor, subject) (drift_finding{finding="FeatureDrift"}) == 1
          or max by (monitor, subject) (ALERTS{alertname="FeatureDrift"}) and on (monitor) min_over_time(drift_stale[6h5m]) == 0
            unless on (monitor) (drift_stale == 0 or monitor:drift_removed:info)
        labels: {tier: info, severity: info}
        annotations:
          rules_version: "2"
          runbook_url: '{{ or $externalLabels.drift_runbook_url "http://localhost:8025/runbooks" }}#featuredrift'
          dashboard_url: '{{ or $externalLabels.drift_grafana_url "http://localhost:3000" }}/d/drift-feature?var-monitor={{ urlquery $labels.monitor }}&var-feature={{ urlquery $labels.subject }}'
          summary: "{{ $labels.monitor }}: {{ $labels.subject }} differs from the reference"
          description: For dashboards only. A change that is large and lasts becomes InputDrift or OutputDrift.
          action: Nothing.
