# For Jira Service Management, which has Opsgenie's protocol. Put this in the place of drift-pager in alertmanager.yml.
  - name: drift-pager
    opsgenie_configs:
      - api_key_file: /run/secrets/pager_key
        # Opsgenie ends on 5 April 2027. Until then it is at https://api.opsgenie.com/, or https://api.eu.opsgenie.com/.
        api_url: https://api.atlassian.com/jsm/ops/integration/
        send_resolved: true
        priority: P1
        source: drift-exporter
        entity: '{{ .CommonLabels.monitor }}'
        message: '{{ (index .Alerts 0).Annotations.summary }}'
        # It reads HTML here.
        description: '{{ define "drift.markup" }}{{ template "drift.text" (reReplaceAll "`([^`]*)`" "“$1”" .) }}{{ end }}{{ template "drift.body" . }}{{ template "drift.plain.links" . }}'
