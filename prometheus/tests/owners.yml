# Run: promtool test rules prometheus/tests/*.yml
rule_files: [../rules/*.yml]
group_eval_order: [drift-exporter.blindness, drift-exporter.findings]
tests:
  - name: a monitor's labels are on each of its alerts, through two replicas and after both are gone
    interval: 1m
    input_series:
      - {series: 'up{job="j", instance="a", pod="a"}', values: 1x5 0x30}
      - {series: 'drift_up{monitor="m", job="j", instance="a", pod="a"}', values: &briefly 1x5 stale}
      - {series: 'drift_up{monitor="m", job="j", instance="b", pod="b"}', values: *briefly}
      - {series: 'drift_stale{monitor="m", job="j", instance="a", pod="a"}', values: 0x5 stale}
      - {series: 'drift_monitor_labels{monitor="m", squad="x", page="false", job="j", instance="a", pod="a"}', values: *briefly}
      - {series: 'drift_monitor_labels{monitor="m", squad="x", page="false", job="j", instance="b", pod="b"}', values: *briefly}
      - {series: 'drift_links_info{monitor="m", runbook_url="https://wiki.example.com/m", exporter_url="https://drift.example.com", job="j", instance="a", pod="a"}', values: *briefly}
      - {series: 'drift_finding{monitor="m", finding="SLOBreach", subject="recall", job="j", instance="a", pod="a"}', values: *briefly}
      - {series: 'drift_finding_labels{monitor="m", finding="SLOBreach", subject="recall", squad="x", page="false", job="j", instance="a", pod="a"}', values: *briefly}
      - {series: 'drift_finding_labels{monitor="m", finding="SLOBreach", subject="recall", squad="x", page="false", job="j", instance="b", pod="b"}', values: *briefly}
    promql_expr_test:
      - eval_time: 2m
        expr: &firing 'max without (alertstate, tier, severity) (ALERTS{alertstate="firing", monitor!=""})'
        exp_samples: [&page {value: 1, labels: '{alertname="SLOBreach", monitor="m", subject="recall", squad="x", page="false"}'}]
      - eval_time: 30m
        expr: *firing
        exp_samples:
          - *page
          - {value: 1, labels: '{alertname="MonitorBlind", monitor="m", subject="target_gone", squad="x", page="false"}'}
    alert_rule_test:
      - eval_time: 30m
        alertname: SLOBreach
        exp_alerts:
          - exp_labels: {monitor: m, subject: recall, tier: page, severity: critical, squad: x, page: "false"}
            exp_annotations:
              rules_version: "5"
              runbook_url: https://wiki.example.com/m
              monitor_url: https://drift.example.com/monitors/m
              dashboard_url: http://localhost:3000/d/drift-overview?var-monitor=m
              summary: "m: SLOBreach (recall)"
              description: "No current numbers: Prometheus has none from the exporter. While a monitor is blind, its alerts stand for six hours."
              quality: ""
              action: Run `drift-exporter report`.
              ending: blind

  - name: a monitor that never had a refresh has its labels too, and an edit to them does not end the outage
    interval: 1m
    input_series:
      - {series: 'drift_up{monitor="m"}', values: 0x29 1x2 0x20}
      - {series: 'drift_stale{monitor="m"}', values: 1x29 0x2 1x20}
      - {series: 'drift_monitor_labels{monitor="m", team="support"}', values: 1x20 stale}
    promql_expr_test:
      - eval_time: 20m
        expr: *firing
        exp_samples: &outage [{value: 1, labels: '{alertname="MonitorBlind", monitor="m", subject="stale", team="support"}'}]
      - {eval_time: 23m, expr: *firing, exp_samples: *outage}
      - {eval_time: 29m, expr: *firing, exp_samples: *outage}
      - eval_time: 50m
        expr: *firing
        exp_samples: [{value: 1, labels: '{alertname="MonitorBlind", monitor="m", subject="stale"}'}]

  - name: a breach keeps the labels that it began with, but follows an edit of `page` at once
    interval: 1m
    input_series:
      - {series: 'drift_up{monitor="m"}', values: 1x20}
      - {series: 'drift_stale{monitor="m"}', values: 0x20}
      - {series: 'drift_finding{monitor="m", finding="SLOBreach", subject="recall"}', values: 1x20}
      - {series: 'drift_monitor_labels{monitor="m", team="a", page="false"}', values: &first 1x4 stale}
      - {series: 'drift_monitor_labels{monitor="m", team="b", page="false"}', values: &second _x5 1x4 stale}
      - {series: 'drift_monitor_labels{monitor="m", team="b"}', values: &third _x10 1x10}
      - {series: 'drift_finding_labels{monitor="m", finding="SLOBreach", subject="recall", team="a", page="false"}', values: *first}
      - {series: 'drift_finding_labels{monitor="m", finding="SLOBreach", subject="recall", team="b", page="false"}', values: *second}
      - {series: 'drift_finding_labels{monitor="m", finding="SLOBreach", subject="recall", team="b"}', values: *third}
    promql_expr_test:
      - eval_time: 9m
        expr: *firing
        exp_samples: [{value: 1, labels: '{alertname="SLOBreach", monitor="m", subject="recall", team="a", page="false"}'}]
      - eval_time: 11m
        expr: *firing
        exp_samples: [{value: 1, labels: '{alertname="SLOBreach", monitor="m", subject="recall", team="b"}'}]

  - name: at its last evaluation, an alert says why it is ending
    interval: 1m
    input_series:
      - {series: 'up{job="j", instance="a"}', values: 1x30}
      - {series: 'drift_up{monitor="recovered", job="j", instance="a"}', values: 1x30}
      - {series: 'drift_up{monitor="muted", job="j", instance="a"}', values: 1x9 0x9 1x10}
      - {series: 'drift_up{monitor="removed", job="j", instance="a"}', values: &until 1x19 stale}
      - {series: 'drift_up{monitor="paging", job="j", instance="a"}', values: 1x30}
      - {series: 'drift_stale{monitor="recovered"}', values: 0x30}
      - {series: 'drift_stale{monitor="muted"}', values: 0x9 1x9 0x10}
      - {series: 'drift_stale{monitor="removed"}', values: 0x19 stale}
      - {series: 'drift_stale{monitor="paging"}', values: 0x30}
      - {series: 'drift_settings_info{monitor="recovered", hash="a"}', values: 1x30}
      # It is restarted with a mute, and takes ten minutes to load.
      - {series: 'drift_settings_info{monitor="muted", hash="a"}', values: 1x9 stale}
      - {series: 'drift_settings_info{monitor="muted", hash="b"}', values: _x20 1x10}
      - {series: 'drift_finding{monitor="recovered", finding="ShareShift", subject="s"}', values: &ends 1x19 0x10}
      - {series: 'drift_finding{monitor="muted", finding="ShareShift", subject="s"}', values: 1x9 stale _x9 0x10}
      - {series: 'drift_finding{monitor="removed", finding="ShareShift", subject="s"}', values: *until}
      - {series: 'drift_finding{monitor="paging", finding="ShareShift", subject="s"}', values: *ends}
      - {series: 'drift_finding_info{monitor="paging", finding="SLOBreach", subject="recall"}', values: 1x30}
    promql_expr_test:
      - {eval_time: 21m, expr: 'ALERTS{alertname="ShareShift"}'}
    alert_rule_test:
      - eval_time: 20m
        alertname: ShareShift
        exp_alerts:
          - exp_labels: {monitor: recovered, subject: s, tier: investigate, severity: warning}
            exp_annotations:
              ending: ""
              summary: "recovered: ShareShift (s)"
              description: &no_numbers "No current numbers: Prometheus has none from the exporter. While a monitor is blind, its alerts stand for six hours."
              monitor_url: http://localhost:10187/monitors/recovered
              dashboard_url: http://localhost:3000/d/drift-overview?var-monitor=recovered
              <<: &rest {rules_version: "5", quality: "", action: Run `drift-exporter report`., runbook_url: "http://localhost:8025/runbooks#shareshift"}
          - exp_labels: {monitor: muted, subject: s, tier: investigate, severity: warning}
            exp_annotations:
              ending: edited
              summary: "muted: ShareShift (s)"
              description: *no_numbers
              monitor_url: http://localhost:10187/monitors/muted
              dashboard_url: http://localhost:3000/d/drift-overview?var-monitor=muted
              <<: *rest
          - exp_labels: {monitor: removed, subject: s, tier: investigate, severity: warning}
            exp_annotations:
              ending: removed
              summary: "removed: ShareShift (s)"
              description: *no_numbers
              monitor_url: http://localhost:10187/monitors/removed
              dashboard_url: http://localhost:3000/d/drift-overview?var-monitor=removed
              <<: *rest
          - exp_labels: {monitor: paging, subject: s, tier: investigate, severity: warning}
            exp_annotations:
              ending: partly
              summary: "paging: ShareShift (s)"
              description: "Still open: SLOBreach. The monitor's page has the numbers."
              monitor_url: http://localhost:10187/monitors/paging
              dashboard_url: http://localhost:3000/d/drift-overview?var-monitor=paging
              <<: *rest
