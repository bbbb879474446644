# The exporter decides and words each finding. These rules give it a tier, and only SLOBreach pages.
groups:
  - name: drift-exporter.findings
    rules:
      # Each finding that stands, once however many replicas publish it, with its monitor's alert_labels.
      # It is held for six hours while the exporter is blind. It is also held for a minute after any replica's
      # config is edited, since an alert that has ended keeps its last annotations, and those have to say why it ended.
      - record: finding:drift_alerting:info
        expr: |
          finding:drift_alerting:info and on (monitor) (
            drift_settings_info offset 1m unless on (monitor, hash) drift_settings_info
            or drift_settings_info and on (monitor) drift_settings_info offset 1m unless on (monitor, hash) drift_settings_info offset 1m
            or min_over_time(drift_stale[6h5m]) == 0 unless on (monitor) (drift_stale == 0 or monitor:drift_removed:info offset 1m)
          )
          or on (monitor, finding, subject) topk by (monitor, finding, subject) (1,
            group without (job, instance, pod, pod_template_hash, container, endpoint, node) (drift_finding_labels)
          )
          or on (monitor, finding, subject) max by (monitor, finding, subject) (drift_finding) == 1

      - alert: SLOBreach
        expr: finding:drift_alerting:info{finding="SLOBreach"}
        # An empty label is dropped. The annotations can still read it.
        labels: {tier: page, severity: critical, finding: ""}
        # Words are looked up only here, so two replicas that word a finding differently give one alert.
        # While the exporter is blind, words that hold no measurement are taken from their last sample.
        annotations: &words
          rules_version: "4"
          summary: |-
            {{ $labels.monitor }}: {{ with printf `drift_finding_info{monitor=%[1]q,finding=%[2]q,subject=%[3]q} or on () last_over_time(drift_finding_info{monitor=%[1]q,finding=%[2]q,subject=%[3]q}[7h])` $labels.monitor $labels.finding $labels.subject | query | sortByLabel "instance" }}
            {{- first . | label "summary" }}{{ else }}{{ $labels.finding }} ({{ $labels.subject }}){{ end }}
          description: |-
            {{ with printf `drift_finding_info{monitor=%q,finding=%q,subject=%q}` $labels.monitor $labels.finding $labels.subject | query | sortByLabel "instance" }}
            {{- first . | label "description" }}{{ with first . | label "more" }}{{ "\n" }}{{ . }}{{ end }}
            {{- else }}{{ if printf "drift_finding{monitor=%q,finding=%q,subject=%q} == 1" $labels.monitor $labels.finding $labels.subject | query }}No details: Prometheus has no drift_finding_info for this finding.
            {{- else if printf "drift_stale{monitor=%q} == 0" $labels.monitor | query }}No current numbers: the config has just been edited, and this alert is about to end.
            {{- else }}No current numbers: the exporter cannot see this monitor. The alert was firing when it last could, and stands for six hours.{{ end }}{{ end }}
          quality: |-
            {{ with printf `drift_finding_info{monitor=%q,finding=%q,subject=%q}` $labels.monitor $labels.finding $labels.subject | query | sortByLabel "instance" }}{{ first . | label "quality" }}{{ end }}
          action: |-
            {{ with printf `drift_finding_info{monitor=%[1]q,finding=%[2]q,subject=%[3]q} or on () last_over_time(drift_finding_info{monitor=%[1]q,finding=%[2]q,subject=%[3]q}[7h])` $labels.monitor $labels.finding $labels.subject | query | sortByLabel "instance" }}
            {{- first . | label "action" }}{{ else }}Run `drift-exporter report`.{{ end }}
          # If the alert ended now, this would be why. It is empty for a recovery.
          ending: |-
            {{ if printf "monitor:drift_removed:info{monitor=%q}" $labels.monitor | query }}removed
            {{- else if not (printf "drift_stale{monitor=%q} == 0" $labels.monitor | query) }}blind
            {{- else if printf `last_over_time(drift_settings_info{monitor=%[1]q}[5m]) unless on (monitor, hash) drift_settings_info
              or drift_settings_info{monitor=%[1]q} and on (monitor) drift_settings_info offset 1m unless on (monitor, hash) drift_settings_info offset 1m` $labels.monitor | query }}edited
            {{- else if printf `drift_finding{monitor=%q,finding=~"MonitorBlind|LabelsStalled",finding!=%q} == 1` $labels.monitor $labels.finding | query }}blind{{ end }}
          runbook_url: &runbook >-
            {{ $own := "" }}{{ range printf `drift_links_info{monitor=%[1]q} or last_over_time(drift_links_info{monitor=%[1]q}[1d]) unless on () drift_up{monitor=%[1]q}` $labels.monitor | query }}{{ $own = .Labels.runbook_url }}{{ end -}}
            {{ or $own (printf "%s#%s" (or $externalLabels.drift_runbook_url "http://localhost:8025/runbooks") (toLower $labels.finding)) }}
          monitor_url: &monitor >-
            {{ $own := "" }}{{ range printf `drift_links_info{monitor=%[1]q} or last_over_time(drift_links_info{monitor=%[1]q}[1d]) unless on () drift_up{monitor=%[1]q}` $labels.monitor | query }}{{ $own = .Labels.exporter_url }}{{ end -}}
            {{ or $own $externalLabels.drift_exporter_url "http://localhost:10187" }}/{{ with $labels.monitor }}monitors/{{ urlquery . | reReplaceAll "[+]" "%20" }}{{ end }}
          # It begins before the alert did: a slow window earlier for a page, and otherwise two windows.
          dashboard_url: |-
            {{ $grafana := or $externalLabels.drift_grafana_url "http://localhost:3000" }}{{ if ne $grafana "none" }}{{ $grafana -}}
            /d/drift-{{ if match "QualityAtRisk|ConceptDrift|VersionDiffers" $labels.finding }}quality{{ else }}overview{{ end }}?var-monitor={{ urlquery $labels.monitor }}
            {{- $before := printf "2 * max(last_over_time(drift_window_seconds{monitor=%q}[7h]))" $labels.monitor }}
            {{- if eq $labels.finding "SLOBreach" }}&var-slo={{ urlquery $labels.subject }}
            {{- $before = printf "max(last_over_time(drift_slo_window_seconds{monitor=%q}[7h]))" $labels.monitor }}{{ end }}
            {{- range printf "(min(ALERTS_FOR_STATE{monitor=%q,alertname=%q,subject=%q}) or vector(time())) - %s" $labels.monitor $labels.finding $labels.subject $before | query -}}
            &from={{ printf "%.0f000" .Value }}&to=now{{ end }}{{ end }}

      - alert: InputDrift
        expr: finding:drift_alerting:info{finding="InputDrift"}
        labels: {tier: investigate, severity: warning, finding: ""}
        annotations: *words

      - alert: OutputDrift
        expr: finding:drift_alerting:info{finding="OutputDrift"}
        labels: {tier: investigate, severity: warning, finding: ""}
        annotations: *words

      - alert: ShareShift
        expr: finding:drift_alerting:info{finding="ShareShift"}
        labels: {tier: investigate, severity: warning, finding: ""}
        annotations: *words

      - alert: VersionDiffers
        expr: finding:drift_alerting:info{finding="VersionDiffers"}
        labels: {tier: investigate, severity: warning, finding: ""}
        annotations: *words

      - alert: DataQuality
        expr: finding:drift_alerting:info{finding="DataQuality"}
        labels: {tier: investigate, severity: warning, finding: ""}
        annotations: *words

      - alert: QualityAtRisk
        expr: finding:drift_alerting:info{finding="QualityAtRisk"}
        labels: {tier: investigate, severity: warning, finding: ""}
        annotations: *words

      - alert: ConceptDrift
        expr: finding:drift_alerting:info{finding="ConceptDrift"}
        labels: {tier: investigate, severity: warning, finding: ""}
        annotations: *words

      - alert: RetrainCandidate
        expr: finding:drift_alerting:info{finding="RetrainCandidate"}
        labels: {tier: investigate, severity: warning, finding: ""}
        annotations: *words

      - alert: LabelsStalled
        expr: finding:drift_alerting:info{finding="LabelsStalled"}
        labels: {tier: investigate, severity: warning, finding: ""}
        annotations: *words

      # The exporter runs, and says itself what it cannot see. blindness.yml is for when it cannot speak.
      - alert: MonitorBlind
        expr: finding:drift_alerting:info{finding="MonitorBlind"}
        labels: {tier: investigate, severity: warning, finding: ""}
        annotations: *words

      - alert: FeatureDrift
        expr: finding:drift_alerting:info{finding="FeatureDrift"}
        labels: {tier: info, severity: info, finding: ""}
        annotations:
          rules_version: "4"
          runbook_url: *runbook
          monitor_url: *monitor
          dashboard_url: >-
            {{ $grafana := or $externalLabels.drift_grafana_url "http://localhost:3000" }}{{ if ne $grafana "none" -}}
            {{ $grafana }}/d/drift-feature?var-monitor={{ urlquery $labels.monitor }}&var-feature={{ urlquery $labels.subject }}{{ end }}
          summary: "{{ $labels.monitor }}: {{ $labels.subject }} differs from the reference"
          description: For dashboards only. A change that is large and lasts becomes InputDrift or OutputDrift.
          action: Nothing.

      - alert: TooLittleData
        expr: finding:drift_alerting:info{finding="TooLittleData"}
        labels: {tier: info, severity: info, finding: ""}
        annotations:
          rules_version: "4"
          runbook_url: *runbook
          monitor_url: *monitor
          dashboard_url: >-
            {{ $grafana := or $externalLabels.drift_grafana_url "http://localhost:3000" }}{{ if ne $grafana "none" -}}
            {{ $grafana }}/d/drift-overview?var-monitor={{ urlquery $labels.monitor }}{{ end }}
          summary: "{{ $labels.monitor }}: too few {{ $labels.subject }} to judge"
          description: >-
            {{ if eq $labels.subject "rows" }}The window has fewer rows than min_rows, so there are no drift scores.
            {{- else }}The slow window has fewer reviews than min_reviews, so quality cannot page.{{ end }}
          action: Nothing, unless it lasts. Then lengthen the window, or have more predictions reviewed.
