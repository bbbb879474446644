# Run: promtool test rules prometheus/tests/*.yml
rule_files: [../rules/*.yml]
group_eval_order: [drift-exporter.blindness, drift-exporter.findings]
tests:
  - name: each finding is quiet, fires, resolves, fires again and stands while the data is missing
    interval: 1m
    input_series:
      - {series: 'drift_up{monitor="m"}', values: 1x8 0x5}
      - {series: 'drift_stale{monitor="m"}', values: 0x8 1x5}
      - {series: 'drift_finding{monitor="m", finding="FeatureDrift", subject="language"}', values: &life 0 0 1 1 0 0 1 1 1 stale}
      - {series: 'drift_finding{monitor="m", finding="TooLittleData", subject="rows"}', values: *life}
      - {series: 'drift_finding{monitor="m", finding="InputDrift", subject="inputs"}', values: *life}
      - {series: 'drift_finding{monitor="m", finding="OutputDrift", subject="outputs"}', values: *life}
      - {series: 'drift_finding{monitor="m", finding="ShareShift", subject="needs_human"}', values: *life}
      - {series: 'drift_finding{monitor="m", finding="DataQuality", subject="inputs"}', values: *life}
      - {series: 'drift_finding{monitor="m", finding="QualityAtRisk", subject="slow_burn"}', values: *life}
      - {series: 'drift_finding{monitor="m", finding="ConceptDrift", subject="labels"}', values: *life}
      - {series: 'drift_finding{monitor="m", finding="VersionDiffers", subject="v8"}', values: *life}
      - {series: 'drift_finding{monitor="m", finding="LabelsStalled", subject="labels"}', values: *life}
      - {series: 'drift_finding{monitor="m", finding="MonitorBlind", subject="no_rows"}', values: *life}
      - {series: 'drift_finding{monitor="m", finding="SLOBreach", subject="agreement"}', values: *life}
      # This series exists only while its finding stands.
      - {series: 'drift_finding{monitor="m", finding="RetrainCandidate", subject="model"}', values: _ _ 1 1 stale _ 1 1 1 stale}
    promql_expr_test:
      - {eval_time: 1m, expr: &firing 'max without (alertstate) (ALERTS{alertstate="firing", monitor!=""})'}
      - eval_time: 2m
        expr: *firing
        exp_samples: &all
          - {value: 1, labels: '{alertname="FeatureDrift", monitor="m", subject="language", tier="info", severity="info"}'}
          - {value: 1, labels: '{alertname="TooLittleData", monitor="m", subject="rows", tier="info", severity="info"}'}
          - {value: 1, labels: '{alertname="InputDrift", monitor="m", subject="inputs", tier="investigate", severity="warning"}'}
          - {value: 1, labels: '{alertname="OutputDrift", monitor="m", subject="outputs", tier="investigate", severity="warning"}'}
          - {value: 1, labels: '{alertname="ShareShift", monitor="m", subject="needs_human", tier="investigate", severity="warning"}'}
          - {value: 1, labels: '{alertname="DataQuality", monitor="m", subject="inputs", tier="investigate", severity="warning"}'}
          - {value: 1, labels: '{alertname="QualityAtRisk", monitor="m", subject="slow_burn", tier="investigate", severity="warning"}'}
          - {value: 1, labels: '{alertname="ConceptDrift", monitor="m", subject="labels", tier="investigate", severity="warning"}'}
          - {value: 1, labels: '{alertname="VersionDiffers", monitor="m", subject="v8", tier="investigate", severity="warning"}'}
          - {value: 1, labels: '{alertname="LabelsStalled", monitor="m", subject="labels", tier="investigate", severity="warning"}'}
          - {value: 1, labels: '{alertname="MonitorBlind", monitor="m", subject="no_rows", tier="investigate", severity="warning"}'}
          - {value: 1, labels: '{alertname="RetrainCandidate", monitor="m", subject="model", tier="investigate", severity="warning"}'}
          - {value: 1, labels: '{alertname="SLOBreach", monitor="m", subject="agreement", tier="page", severity="critical"}'}
      - {eval_time: 5m, expr: *firing}
      - {eval_time: 6m, expr: *firing, exp_samples: *all}
      - {eval_time: 12m, expr: *firing, exp_samples: *all}

  - name: a page outlives six hours of a dead exporter or database, and no longer
    interval: 1m
    input_series:
      - {series: 'up{job="a", instance="a"}', values: 1x5 0x400}
      - {series: 'drift_up{monitor="dead_exporter", job="a", instance="a"}', values: 1x5 stale}
      - {series: 'drift_stale{monitor="dead_exporter", job="a", instance="a"}', values: 0x5 stale}
      - {series: 'drift_finding{monitor="dead_exporter", job="a", instance="a", finding="SLOBreach", subject="agreement"}', values: 0x4 1 stale}
      - {series: 'drift_up{monitor="dead_database", job="b", instance="b"}', values: 1x5 0x400}
      - {series: 'drift_stale{monitor="dead_database", job="b", instance="b"}', values: 0x5 1x400}
      - {series: 'drift_finding{monitor="dead_database", job="b", instance="b", finding="SLOBreach", subject="agreement"}', values: 0x4 1 stale}
      - {series: 'drift_finding_info{monitor="dead_database", job="b", instance="b", finding="SLOBreach", subject="agreement", summary="its summary", description="its numbers", action="its action", dashboard="drift-overview?var-monitor=dead_database&var-slo=agreement", lead_seconds="60"}', values: _x5 1 stale}
    # The summary and the action outlast the numbers. Of the other monitor, Prometheus never had any words.
    alert_rule_test:
      - eval_time: 6h6m
        alertname: SLOBreach
        exp_alerts:
          - exp_labels: {monitor: dead_database, subject: agreement, tier: page, severity: critical}
            exp_annotations:
              rules_version: "5"
              runbook_url: http://localhost:8025/runbooks#slobreach
              monitor_url: http://localhost:10187/monitors/dead_database
              dashboard_url: http://localhost:3000/d/drift-overview?var-monitor=dead_database&var-slo=agreement&from=240000&to=now
              quality: ""
              summary: "dead_database: its summary"
              description: &no_numbers "No current numbers: Prometheus has none from the exporter. While a monitor is blind, its alerts stand for six hours."
              action: its action
              ending: blind
          - exp_labels: {monitor: dead_exporter, subject: agreement, tier: page, severity: critical}
            exp_annotations:
              rules_version: "5"
              runbook_url: http://localhost:8025/runbooks#slobreach
              monitor_url: http://localhost:10187/monitors/dead_exporter
              dashboard_url: http://localhost:3000/d/drift-overview?var-monitor=dead_exporter
              quality: ""
              summary: "dead_exporter: SLOBreach (agreement)"
              description: *no_numbers
              action: Run `drift-exporter report`.
              ending: blind
    promql_expr_test:
      - eval_time: 6h6m
        expr: &pages 'count by (monitor) (ALERTS{alertname="SLOBreach"})'
        exp_samples: [{value: 1, labels: '{monitor="dead_exporter"}'}, {value: 1, labels: '{monitor="dead_database"}'}]
      - {eval_time: 6h15m, expr: *pages}

  - name: the live value wins as soon as the exporter sees again
    interval: 1m
    input_series:
      - {series: 'drift_up{monitor="m"}', values: 1 1 0 0 1 1}
      - {series: 'drift_stale{monitor="m"}', values: 0 0 1 1 0 0}
      - {series: 'drift_finding{monitor="m", finding="SLOBreach", subject="agreement"}', values: 1 1 stale _ 0}
    promql_expr_test:
      - {eval_time: 3m, expr: *pages, exp_samples: &one_page [{value: 1, labels: '{monitor="m"}'}]}
      - {eval_time: 5m, expr: *pages}

  - name: two replicas and a replacement give one unbroken alert, which blindness does not bring back
    interval: 1m
    input_series:
      - {series: 'drift_stale{monitor="m", instance="a"}', values: 0 0 0 stale}
      - {series: 'drift_stale{monitor="m", instance="b"}', values: 0 0 0 stale}
      - {series: 'drift_stale{monitor="m", instance="c"}', values: _ _ _ _ 1 0 0 0 1 1}
      - {series: 'drift_finding{monitor="m", instance="a", finding="SLOBreach", subject="agreement"}', values: 1 1 1 stale}
      - {series: 'drift_finding{monitor="m", instance="b", finding="SLOBreach", subject="agreement"}', values: 1 1 1 stale}
      - {series: 'drift_finding{monitor="m", instance="c", finding="SLOBreach", subject="agreement"}', values: _ _ _ _ _ 1 1 0 stale}
    promql_expr_test:
      - {eval_time: 1m, expr: *pages, exp_samples: *one_page}
      - eval_time: 6m
        expr: 'count by (monitor) (ALERTS_FOR_STATE{alertname="SLOBreach"} == 0)'
        exp_samples: *one_page
      - {eval_time: 9m, expr: *pages}

  - name: a slice that recovered does not come back in an outage
    interval: 1m
    input_series:
      - {series: 'drift_stale{monitor="m"}', values: 0 0 0 0 1 1}
      - {series: 'drift_finding{monitor="m", finding="QualityAtRisk", subject="language=fr"}', values: 1 1 stale}
    promql_expr_test:
      - eval_time: 1m
        expr: &risks 'count by (subject) (ALERTS{alertname="QualityAtRisk"})'
        exp_samples: [{value: 1, labels: '{subject="language=fr"}'}]
      - {eval_time: 3m, expr: *risks}
      - {eval_time: 5m, expr: *risks}

  - name: words pass through as text and in full, from one replica, and new words start no new alert
    interval: 1m
    input_series:
      - {series: 'drift_stale{monitor="m", instance="a"}', values: 0x3 1}
      - {series: 'drift_stale{monitor="m", instance="b"}', values: 0x3 1}
      - {series: 'drift_finding{monitor="m", instance="a", finding="LabelsStalled", subject="labels"}', values: 1x3 stale}
      - {series: 'drift_finding{monitor="m", instance="b", finding="LabelsStalled", subject="labels"}', values: 1 1 1 0 stale}
      - {series: 'drift_finding_info{monitor="m", instance="a", finding="LabelsStalled", subject="labels", summary="{{ 1 }} %s", description="earlier", quality="<b>", action="act"}', values: 1 stale}
      - {series: 'drift_finding_info{monitor="m", instance="a", finding="LabelsStalled", subject="labels", summary="{{ 1 }} %s", description="one\ntwo", more="three", quality="<b>", action="act"}', values: _ 1 1 1 stale}
      - {series: 'drift_finding_info{monitor="m", instance="b", finding="LabelsStalled", subject="labels", summary="other", description="other", quality="other", action="other"}', values: 1 1 stale}
    promql_expr_test:
      - eval_time: 4m
        expr: 'count by (monitor) (ALERTS_FOR_STATE{alertname="LabelsStalled"} == 0)'
        exp_samples: [{value: 1, labels: '{monitor="m"}'}]
    alert_rule_test:
      - eval_time: 2m
        alertname: LabelsStalled
        exp_alerts:
          - exp_labels: &stalled {monitor: m, subject: labels, tier: investigate, severity: warning}
            exp_annotations:
              rules_version: "5"
              runbook_url: http://localhost:8025/runbooks#labelsstalled
              monitor_url: http://localhost:10187/monitors/m
              dashboard_url: http://localhost:3000/d/drift-overview?var-monitor=m
              summary: "m: {{ 1 }} %s"
              description: "one\ntwo\nthree"
              quality: <b>
              action: act
              ending: blind
      - eval_time: 4m
        alertname: LabelsStalled
        exp_alerts:
          - exp_labels: *stalled
            exp_annotations:
              rules_version: "5"
              runbook_url: http://localhost:8025/runbooks#labelsstalled
              monitor_url: http://localhost:10187/monitors/m
              dashboard_url: http://localhost:3000/d/drift-overview?var-monitor=m
              summary: "m: {{ 1 }} %s"
              description: *no_numbers
              quality: ""
              action: act
              ending: blind
