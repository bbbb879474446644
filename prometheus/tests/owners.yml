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
      - {series: 'drift_slo_window_seconds{monitor="m", window="slow", job="j", instance="a", pod="a"}', values: 600x5 stale}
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
              rules_version: "4"
              runbook_url: https://wiki.example.com/m
              monitor_url: https://drift.example.com/monitors/m
              dashboard_url: http://localhost:3000/d/drift-overview?var-monitor=m&var-slo=recall&from=-600000&to=now
              summary: "m: SLOBreach (recall)"
              description: "No current numbers: the exporter cannot see this monitor. The alert was firing when it last could, and stands for six hours."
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

  - name: an edit that has reached one replica of two is no recovery
    interval: 1m
    input_series:
      - {series: 'drift_up{monitor="m", instance="a"}', values: 1x20}
      - {series: 'drift_stale{monitor="m", instance="a"}', values: 0x20}
      - {series: 'drift_settings_info{monitor="m", hash="old", instance="a"}', values: 1x9 stale}
      - {series: 'drift_settings_info{monitor="m", hash="new", instance="a"}', values: &edited _x10 1x10}
      - {series: 'drift_settings_info{monitor="m", hash="old", instance="b"}', values: 1x20}
      - {series: 'drift_finding{monitor="m", finding="SLOBreach", subject="recall", instance="b"}', values: 1x20}
      - {series: 'drift_finding_labels{monitor="m", finding="SLOBreach", subject="recall", page="false", instance="a"}', values: *edited}
    promql_expr_test:
      - eval_time: 11m
        expr: *firing
        exp_samples: [{value: 1, labels: '{alertname="SLOBreach", monitor="m", subject="recall", page="false"}'}]
    alert_rule_test:
      - eval_time: 10m
        alertname: SLOBreach
        exp_alerts:
          - exp_labels: {monitor: m, subject: recall, tier: page, severity: critical}
            exp_annotations:
              ending: edited
              rules_version: "4"
              runbook_url: http://localhost:8025/runbooks#slobreach
              monitor_url: http://localhost:10187/monitors/m
              dashboard_url: http://localhost:3000/d/drift-overview?var-monitor=m&var-slo=recall
              summary: "m: SLOBreach (recall)"
              description: "No details: Prometheus has no drift_finding_info for this finding."
              quality: ""
              action: Run `drift-exporter report`.

  - name: at its last evaluation, an alert says why it is ending
    interval: 1m
    input_series:
      - {series: 'up{job="j", instance="a"}', values: 1x20}
      - {series: 'drift_up{monitor="recovered", job="j", instance="a"}', values: 1x20}
      - {series: 'drift_up{monitor="edited", job="j", instance="a"}', values: 1x20}
      - {series: 'drift_up{monitor="removed", job="j", instance="a"}', values: &until 1x9 stale}
      - {series: 'drift_stale{monitor="recovered", job="j", instance="a"}', values: 0x20}
      - {series: 'drift_stale{monitor="edited", job="j", instance="a"}', values: 0x20}
      - {series: 'drift_stale{monitor="removed", job="j", instance="a"}', values: 0x9 stale}
      - {series: 'drift_settings_info{monitor="recovered", hash="a"}', values: 1x20}
      - {series: 'drift_settings_info{monitor="edited", hash="a"}', values: *until}
      - {series: 'drift_settings_info{monitor="edited", hash="b"}', values: _x10 1x10}
      - {series: 'drift_settings_info{monitor="removed", hash="a"}', values: *until}
      - {series: 'drift_finding{monitor="recovered", finding="QualityAtRisk", subject="slow_burn"}', values: 1x10 0x9}
      - {series: 'drift_finding{monitor="edited", finding="QualityAtRisk", subject="slow_burn"}', values: 1x9 0x10}
      - {series: 'drift_finding{monitor="removed", finding="QualityAtRisk", subject="slow_burn"}', values: *until}
    promql_expr_test:
      - {eval_time: 11m, expr: 'ALERTS{alertname="QualityAtRisk"}'}
    alert_rule_test:
      - eval_time: 10m
        alertname: QualityAtRisk
        exp_alerts:
          - exp_labels: {monitor: recovered, subject: slow_burn, tier: investigate, severity: warning}
            exp_annotations:
              ending: ""
              summary: "recovered: QualityAtRisk (slow_burn)"
              description: "No details: Prometheus has no drift_finding_info for this finding."
              monitor_url: http://localhost:10187/monitors/recovered
              dashboard_url: http://localhost:3000/d/drift-quality?var-monitor=recovered
              <<: &rest {rules_version: "4", quality: "", action: Run `drift-exporter report`., runbook_url: "http://localhost:8025/runbooks#qualityatrisk"}
          - exp_labels: {monitor: edited, subject: slow_burn, tier: investigate, severity: warning}
            exp_annotations:
              ending: edited
              summary: "edited: QualityAtRisk (slow_burn)"
              description: "No current numbers: the config has just been edited, and this alert is about to end."
              monitor_url: http://localhost:10187/monitors/edited
              dashboard_url: http://localhost:3000/d/drift-quality?var-monitor=edited
              <<: *rest
          - exp_labels: {monitor: removed, subject: slow_burn, tier: investigate, severity: warning}
            exp_annotations:
              ending: removed
              summary: "removed: QualityAtRisk (slow_burn)"
              description: "No current numbers: the exporter cannot see this monitor. The alert was firing when it last could, and stands for six hours."
              monitor_url: http://localhost:10187/monitors/removed
              dashboard_url: http://localhost:3000/d/drift-quality?var-monitor=removed
              <<: *rest
