# The exporter decides and words each finding. These rules give it a tier, and only SLOBreach pages.
# The value of each series that ends in :since is the time at which its finding began.
groups:
  - name: drift-exporter.findings
    rules:
      # Each finding that stands, once however many replicas publish it. It keeps the alert_labels that
      # it began with, unless `page` is edited. While the exporter is blind, it stands for six hours.
      - record: finding:drift_standing:since
        expr: |
          finding:drift_standing:since and on (monitor, finding, subject, page, incident) (drift_finding_labels or on (monitor, finding, subject) drift_finding == 1)
          or finding:drift_standing:since and on (monitor) min_over_time(drift_stale[6h5m]) == 0 unless on (monitor) (drift_stale == 0 or monitor:drift_removed:info)
          or on (monitor, finding, subject) time() * (
            topk by (monitor, finding, subject) (1, group without (job, instance, pod, pod_template_hash, container, endpoint, node) (drift_finding_labels))
            or on (monitor, finding, subject) max by (monitor, finding, subject) (drift_finding) == 1
          )

      # One incident gets one warning and one page. A finding that begins before this time joins one that has had its message.
      - record: incident:drift_open:until
        expr: |
          max by (monitor, incident) (finding:drift_announced:since or max by (monitor) (finding:drift_standing:since{finding="SLOBreach"}))
          + on (monitor) group_left () max by (monitor) (drift_window_seconds)

      # Of the findings that open an incident, the one that the exporter ranks highest is announced.
      # It stays open for those that joined it, until a day after it has ended itself.
      - record: finding:drift_announced:since
        expr: |
          finding:drift_announced:since and on (monitor, finding, subject, page) finding:drift_standing:since
          or finding:drift_standing:since and on (monitor, finding, subject) topk by (monitor, incident) (1,
            drift_finding_rank unless on (monitor, finding, subject)
            (finding:drift_announced:since or finding:drift_standing:since < on (monitor, incident) group_left () incident:drift_open:until)
          )
          or finding:drift_announced:since < on (monitor, incident, page) group_left () (
            max by (monitor, incident, page) (finding:drift_standing:since and on (monitor, finding, subject) finding:drift_alerting:since{same_incident="true"})
            + on (monitor) group_left () max by (monitor) (last_over_time(drift_window_seconds[7h]))
          ) and on (monitor, finding, subject) last_over_time(finding:drift_standing:since[1d])

      # The others fire with a label that sends them to nobody. Every alert outlasts its finding by one
      # evaluation, since it ends with its last annotations, and those have to say why it ended.
      - record: finding:drift_alerting:since
        expr: |
          finding:drift_announced:since
          or on (monitor, finding, subject) label_replace(
            finding:drift_standing:since and on (monitor, finding, subject) (drift_finding_rank or finding:drift_alerting:since{same_incident="true"}),
            "same_incident", "true", "", ""
          )
          or on (monitor, finding, subject) finding:drift_standing:since
          or on (monitor, finding, subject, page) finding:drift_alerting:since
            and on (monitor, finding, subject, page) (finding:drift_standing:since offset 1ms or finding:drift_announced:since offset 1ms)

      # One replica's words for each alert. Once the exporter has none, the last ones are kept, with the value 0.
      - record: finding:drift_words:info
        expr: |
          topk by (monitor, finding, subject) (1, drift_finding_info)
          or on (monitor, finding, subject) 0 * finding:drift_words:info and on (monitor, finding, subject) finding:drift_alerting:since

      # The links that a monitor last had. In another group, they could come after its first message.
      - record: monitor:drift_links:info
        expr: topk by (monitor) (1, drift_links_info or last_over_time(drift_links_info[1d]) unless on (monitor) drift_up)

      # The settings that a monitor last ran with, so that an edit shows across a restart too.
      - record: monitor:drift_settings:info
        expr: |
          group by (monitor, hash) (drift_settings_info)
          or on (monitor) monitor:drift_settings:info and on (monitor) last_over_time(drift_up[1d])

      - alert: SLOBreach
        expr: finding:drift_alerting:since{finding="SLOBreach"}
        # An empty label is dropped. The annotations can still read it.
        labels: {tier: page, severity: critical, finding: "", incident: ""}
        annotations: &words
          rules_version: "5"
          summary: |-
            {{ $labels.monitor }}: {{ with printf "finding:drift_words:info{monitor=%q,finding=%q,subject=%q}" $labels.monitor $labels.finding $labels.subject | query }}
            {{- first . | label "summary" }}{{ else }}{{ $labels.finding }} ({{ $labels.subject }}){{ end }}
          description: |-
            {{ with printf "finding:drift_words:info{monitor=%q,finding=%q,subject=%q} == 1" $labels.monitor $labels.finding $labels.subject | query }}
            {{- first . | label "description" }}{{ with first . | label "more" }}{{ "\n" }}{{ . }}{{ end }}
            {{- else }}{{ with printf "group by (finding) (drift_finding_info{monitor=%q})" $labels.monitor | query | sortByLabel "finding" }}
            {{- "Still open:" }}{{ range . }} {{ .Labels.finding }}.{{ end }} The monitor's page has the numbers.
            {{- else }}No current numbers: Prometheus has none from the exporter. While a monitor is blind, its alerts stand for six hours.{{ end }}{{ end }}
          quality: |-
            {{ with printf "finding:drift_words:info{monitor=%q,finding=%q,subject=%q} == 1" $labels.monitor $labels.finding $labels.subject | query }}
            {{- first . | label "quality" }}{{ end }}
          action: |-
            {{ with printf "finding:drift_words:info{monitor=%q,finding=%q,subject=%q}" $labels.monitor $labels.finding $labels.subject | query }}
            {{- first . | label "action" }}{{ else }}Run `drift-exporter report`.{{ end }}
          # If the alert ended now, this would be why. It is empty only for a recovery.
          ending: |-
            {{ if printf "monitor:drift_removed:info{monitor=%q}" $labels.monitor | query }}removed
            {{- else if not (printf "drift_stale{monitor=%q} == 0" $labels.monitor | query) }}blind
            {{- else if printf "count(last_over_time(monitor:drift_settings:info{monitor=%q}[5m])) > 1" $labels.monitor | query }}edited
            {{- else if printf `drift_finding{monitor=%[1]q,finding=%[2]q,subject=%[3]q} == 1 or drift_finding{monitor=%[1]q,finding=~"MonitorBlind|LabelsStalled"} == 1` $labels.monitor $labels.finding $labels.subject | query }}blind
            {{- else if printf "drift_finding_info{monitor=%q}" $labels.monitor | query }}partly{{ end }}
          runbook_url: &runbook |-
            {{ with printf `monitor:drift_links:info{monitor=%q,runbook_url!=""}` $labels.monitor | query }}{{ first . | label "runbook_url" }}
            {{- else }}{{ or $externalLabels.drift_runbook_url "http://localhost:8025/runbooks" }}#{{ toLower $labels.finding }}{{ end }}
          monitor_url: &monitor |-
            {{ with printf `monitor:drift_links:info{monitor=%q,exporter_url!=""}` $labels.monitor | query }}{{ first . | label "exporter_url" }}
            {{- else }}{{ or $externalLabels.drift_exporter_url "http://localhost:10187" }}{{ end }}/monitors/{{ urlquery $labels.monitor | reReplaceAll "[+]" "%20" }}
          dashboard_url: &dashboard |-
            {{ $grafana := or $externalLabels.drift_grafana_url "http://localhost:3000" }}{{ if ne $grafana "none" }}{{ $grafana }}/d/
            {{- with printf `finding:drift_words:info{monitor=%q,finding=%q,subject=%q,dashboard!=""}` $labels.monitor $labels.finding $labels.subject | query }}
            {{- first . | label "dashboard" }}&from={{ printf "%f - %s" $value (first . | label "lead_seconds") | query | first | value | printf "%.0f000" }}&to=now
            {{- else }}drift-overview?var-monitor={{ urlquery $labels.monitor }}{{ end }}{{ end }}

      - alert: InputDrift
        expr: finding:drift_alerting:since{finding="InputDrift"}
        labels: {tier: investigate, severity: warning, finding: ""}
        annotations: *words

      - alert: OutputDrift
        expr: finding:drift_alerting:since{finding="OutputDrift"}
        labels: {tier: investigate, severity: warning, finding: ""}
        annotations: *words

      - alert: ShareShift
        expr: finding:drift_alerting:since{finding="ShareShift"}
        labels: {tier: investigate, severity: warning, finding: ""}
        annotations: *words

      - alert: VersionDiffers
        expr: finding:drift_alerting:since{finding="VersionDiffers"}
        labels: {tier: investigate, severity: warning, finding: ""}
        annotations: *words

      - alert: DataQuality
        expr: finding:drift_alerting:since{finding="DataQuality"}
        labels: {tier: investigate, severity: warning, finding: ""}
        annotations: *words

      - alert: QualityAtRisk
        expr: finding:drift_alerting:since{finding="QualityAtRisk"}
        labels: {tier: investigate, severity: warning, finding: ""}
        annotations: *words

      - alert: ConceptDrift
        expr: finding:drift_alerting:since{finding="ConceptDrift"}
        labels: {tier: investigate, severity: warning, finding: ""}
        annotations: *words

      - alert: RetrainCandidate
        expr: finding:drift_alerting:since{finding="RetrainCandidate"}
        labels: {tier: investigate, severity: warning, finding: ""}
        annotations: *words

      - alert: LabelsStalled
        expr: finding:drift_alerting:since{finding="LabelsStalled"}
        labels: {tier: investigate, severity: warning, finding: ""}
        annotations: *words

      # The exporter runs, and says itself what it cannot see. blindness.yml is for when it cannot speak.
      - alert: MonitorBlind
        expr: finding:drift_alerting:since{finding="MonitorBlind"}
        labels: {tier: investigate, severity: warning, finding: ""}
        annotations: *words

      - alert: FeatureDrift
        expr: finding:drift_alerting:since{finding="FeatureDrift"}
        labels: {tier: info, severity: info, finding: ""}
        annotations:
          rules_version: "5"
          runbook_url: *runbook
          monitor_url: *monitor
          dashboard_url: >-
            {{ $grafana := or $externalLabels.drift_grafana_url "http://localhost:3000" }}{{ if ne $grafana "none" -}}
            {{ $grafana }}/d/drift-feature?var-monitor={{ urlquery $labels.monitor }}&var-feature={{ urlquery $labels.subject }}{{ end }}
          summary: "{{ $labels.monitor }}: {{ $labels.subject }} differs from the reference"
          description: For dashboards only. A change that is large and lasts becomes InputDrift or OutputDrift.
          action: Nothing.

      - alert: TooLittleData
        expr: finding:drift_alerting:since{finding="TooLittleData"}
        labels: {tier: info, severity: info, finding: ""}
        annotations:
          rules_version: "5"
          runbook_url: *runbook
          monitor_url: *monitor
          dashboard_url: *dashboard
          summary: "{{ $labels.monitor }}: too few {{ $labels.subject }} to judge"
          description: >-
            {{ if eq $labels.subject "rows" }}The window has fewer rows than min_rows, so there are no drift scores.
            {{- else }}The slow window has fewer reviews than min_reviews, so quality cannot page.{{ end }}
          action: Nothing, unless it lasts. Then lengthen the window, or have more predictions reviewed.
