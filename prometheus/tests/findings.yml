# Run: promtool test rules prometheus/tests/*.yml
rule_files: [../rules/*.yml]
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
      - {series: 'drift_finding{monitor="m", finding="LabelsStalled", subject="labels"}', values: *life}
      - {series: 'drift_finding{monitor="m", finding="MonitorBlind", subject="no_rows"}', values: *life}
      - {series: 'drift_finding{monitor="m", finding="SLOBreach", subject="agreement"}', values: *life}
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
          - {value: 1, labels: '{alertname="LabelsStalled", monitor="m", subject="labels", tier="investigate", severity="warning"}'}
          - {value: 1, labels: '{alertname="MonitorBlind", monitor="m", subject="no_rows", tier="investigate", severity="warning"}'}
          - {value: 1, labels: '{alertname="RetrainCandidate", monitor="m", subject="model", tier="investigate", severity="warning"}'}
          - {value: 1, labels: '{alertname="SLOBreach", monitor="m", subject="agreement", tier="page", severity="critical"}'}
      - {eval_time: 4m, expr: *firing}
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
    promql_expr_test:
      - eval_time: 6h6m
        expr: &pages 'count by (monitor) (ALERTS{alertname="SLOBreach"})'
        exp_samples: [{value: 1, labels: '{monitor="dead_exporter"}'}, {value: 1, labels: '{monitor="dead_database"}'}]
      - {eval_time: 6h15m, expr: *pages}

  - name: the live value wins as soon as the exporter sees again
    interval: 1m
    input_series:
      - {series: 'drift_up{monitor="m"}', values: 1 1 0 0 1}
      - {series: 'drift_stale{monitor="m"}', values: 0 0 1 1 0}
      - {series: 'drift_finding{monitor="m", finding="SLOBreach", subject="agreement"}', values: 1 1 stale _ 0}
    promql_expr_test:
      - {eval_time: 3m, expr: *pages, exp_samples: &one_page [{value: 1, labels: '{monitor="m"}'}]}
      - {eval_time: 4m, expr: *pages}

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
      - {eval_time: 2m, expr: *risks}
      - {eval_time: 5m, expr: *risks}

  - name: retraining is suggested only for drift on both sides and a quality breach, in one monitor
    interval: 1m
    input_series:
      - {series: 'drift_finding{monitor="slow", finding="InputDrift", subject="inputs"}', values: "1"}
      - {series: 'drift_finding{monitor="slow", finding="OutputDrift", subject="outputs"}', values: "1"}
      - {series: 'drift_finding{monitor="slow", finding="SLOBreach", subject="latency"}', values: "1"}
      - {series: 'drift_finding{monitor="half", finding="InputDrift", subject="inputs"}', values: "1"}
      - {series: 'drift_finding{monitor="half", finding="OutputDrift", subject="outputs"}', values: "0"}
      - {series: 'drift_finding{monitor="half", finding="SLOBreach", subject="agreement"}', values: "1"}
      - {series: 'drift_finding{monitor="all", finding="InputDrift", subject="intake"}', values: "1"}
      - {series: 'drift_finding{monitor="all", finding="InputDrift", subject="orders"}', values: "1"}
      - {series: 'drift_finding{monitor="all", finding="OutputDrift", subject="outputs"}', values: "1"}
      - {series: 'drift_finding{monitor="all", finding="SLOBreach", subject="recall"}', values: "1"}
    promql_expr_test:
      - eval_time: 1m
        expr: 'count by (monitor) (ALERTS{alertname="RetrainCandidate"})'
        exp_samples: [{value: 1, labels: '{monitor="all"}'}]
