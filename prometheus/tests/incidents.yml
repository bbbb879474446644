# Run: promtool test rules prometheus/tests/*.yml
rule_files: [../rules/*.yml]
group_eval_order: [drift-exporter.blindness, drift-exporter.findings]
# The window is ten minutes.
tests:
  - name: the highest of the first warnings is announced, and stays until the last has ended
    interval: 1m
    input_series:
      - {series: 'drift_up{monitor="m"}', values: 1x40}
      - {series: 'drift_stale{monitor="m"}', values: 0x40}
      - {series: 'drift_window_seconds{monitor="m"}', values: 600x40}
      - {series: 'drift_finding{monitor="m", finding="InputDrift", subject="inputs"}', values: _ 1x19 stale}
      - {series: 'drift_warning_rank{monitor="m", finding="InputDrift", subject="inputs"}', values: _ 3x19 stale}
      - {series: 'drift_finding{monitor="m", finding="DataQuality", subject="inputs"}', values: _ 1x4 stale}
      - {series: 'drift_warning_rank{monitor="m", finding="DataQuality", subject="inputs"}', values: _ 6x4 stale}
      - {series: 'drift_finding{monitor="m", finding="VersionDiffers", subject="v2"}', values: _x9 1x4 stale}
      - {series: 'drift_warning_rank{monitor="m", finding="VersionDiffers", subject="v2"}', values: _x9 7x4 stale}
    promql_expr_test:
      - {eval_time: 1m, expr: &announced 'count by (alertname) (ALERTS{monitor="m", alertstate="firing", same_incident=""})', exp_samples: [{value: 1, labels: '{alertname="DataQuality"}'}]}
      - {eval_time: 10m, expr: &silent 'count by (alertname) (ALERTS{same_incident="true"})', exp_samples: [{value: 1, labels: '{alertname="InputDrift"}'}, {value: 1, labels: '{alertname="VersionDiffers"}'}]}
      - {eval_time: 20m, expr: *announced, exp_samples: [{value: 1, labels: '{alertname="DataQuality"}'}]}
      - {eval_time: 22m, expr: *announced}
      - {eval_time: 40m, expr: &ever 'count by (alertname) (last_over_time(ALERTS{monitor="m", alertstate="firing", same_incident=""}[1h]))', exp_samples: [{value: 1, labels: '{alertname="DataQuality"}'}]}

  - name: a warning that stands for long hides no new one, and does not hold it open
    interval: 1m
    input_series:
      - {series: 'drift_up{monitor="m"}', values: 1x40}
      - {series: 'drift_stale{monitor="m"}', values: 0x40}
      - {series: 'drift_window_seconds{monitor="m"}', values: 600x40}
      - {series: 'drift_finding{monitor="m", finding="InputDrift", subject="inputs"}', values: 1x40}
      - {series: 'drift_warning_rank{monitor="m", finding="InputDrift", subject="inputs"}', values: 3x40}
      - {series: 'drift_finding{monitor="m", finding="DataQuality", subject="inputs"}', values: _x12 1x9 stale}
      - {series: 'drift_warning_rank{monitor="m", finding="DataQuality", subject="inputs"}', values: _x12 6x9 stale}
      - {series: 'drift_finding{monitor="m", finding="ShareShift", subject="s"}', values: _x14 1x4 stale}
      - {series: 'drift_warning_rank{monitor="m", finding="ShareShift", subject="s"}', values: _x14 1x4 stale}
    promql_expr_test:
      - {eval_time: 15m, expr: *announced, exp_samples: [{value: 1, labels: '{alertname="InputDrift"}'}, {value: 1, labels: '{alertname="DataQuality"}'}]}
      - {eval_time: 23m, expr: *announced, exp_samples: [{value: 1, labels: '{alertname="InputDrift"}'}]}
      - {eval_time: 40m, expr: *ever, exp_samples: [{value: 1, labels: '{alertname="InputDrift"}'}, {value: 1, labels: '{alertname="DataQuality"}'}]}

  - name: no warning is announced beside a new page, but one that outlasts the page is
    interval: 1m
    input_series:
      - {series: 'drift_up{monitor="m"}', values: 1x40}
      - {series: 'drift_stale{monitor="m"}', values: 0x40}
      - {series: 'drift_window_seconds{monitor="m"}', values: 600x40}
      - {series: 'drift_finding{monitor="m", finding="SLOBreach", subject="recall"}', values: _ 1x19 stale}
      - {series: 'drift_finding{monitor="m", finding="QualityAtRisk", subject="slow_burn"}', values: _ 1x19 stale}
      - {series: 'drift_warning_rank{monitor="m", finding="QualityAtRisk", subject="slow_burn"}', values: _ 4x19 stale}
      - {series: 'drift_finding{monitor="m", finding="InputDrift", subject="inputs"}', values: _x3 1x37}
      - {series: 'drift_warning_rank{monitor="m", finding="InputDrift", subject="inputs"}', values: _x3 3x37}
    promql_expr_test:
      - {eval_time: 20m, expr: *announced, exp_samples: [{value: 1, labels: '{alertname="SLOBreach"}'}]}
      - {eval_time: 22m, expr: *announced, exp_samples: [{value: 1, labels: '{alertname="InputDrift"}'}]}
      - {eval_time: 40m, expr: *ever, exp_samples: [{value: 1, labels: '{alertname="SLOBreach"}'}, {value: 1, labels: '{alertname="InputDrift"}'}]}

  - name: blindness is always announced, and an outage announces no silent warning
    interval: 1m
    input_series:
      - {series: 'drift_up{monitor="m"}', values: 1x9 0x9 1x20}
      - {series: 'drift_stale{monitor="m"}', values: 0x9 1x9 0x20}
      - {series: 'drift_window_seconds{monitor="m"}', values: 600x9 stale _x9 600x20}
      - {series: 'drift_finding{monitor="m", finding="InputDrift", subject="inputs"}', values: 1x4 stale}
      - {series: 'drift_warning_rank{monitor="m", finding="InputDrift", subject="inputs"}', values: 3x4 stale}
      - {series: 'drift_finding{monitor="m", finding="ShareShift", subject="s"}', values: 1x9 stale _x9 1x20}
      - {series: 'drift_warning_rank{monitor="m", finding="ShareShift", subject="s"}', values: 1x9 stale _x9 1x20}
      - {series: 'drift_finding{monitor="m", finding="LabelsStalled", subject="labels"}', values: _x2 1x3 stale}
    promql_expr_test:
      - {eval_time: 15m, expr: *announced, exp_samples: [{value: 1, labels: '{alertname="InputDrift"}'}]}
      - {eval_time: 25m, expr: *announced, exp_samples: [{value: 1, labels: '{alertname="InputDrift"}'}]}
      - {eval_time: 40m, expr: *ever, exp_samples: [{value: 1, labels: '{alertname="InputDrift"}'}, {value: 1, labels: '{alertname="LabelsStalled"}'}]}
