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
      - {series: 'drift_finding_rank{monitor="m", finding="InputDrift", subject="inputs"}', values: _ 3x19 stale}
      - {series: 'drift_finding{monitor="m", finding="DataQuality", subject="inputs"}', values: _ 1x4 stale}
      - {series: 'drift_finding_rank{monitor="m", finding="DataQuality", subject="inputs"}', values: _ 6x4 stale}
      - {series: 'drift_finding{monitor="m", finding="VersionDiffers", subject="v2"}', values: _x9 1x4 stale}
      - {series: 'drift_finding_rank{monitor="m", finding="VersionDiffers", subject="v2"}', values: _x9 7x4 stale}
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
      - {series: 'drift_finding_rank{monitor="m", finding="InputDrift", subject="inputs"}', values: 3x40}
      - {series: 'drift_finding{monitor="m", finding="DataQuality", subject="inputs"}', values: _x12 1x9 stale}
      - {series: 'drift_finding_rank{monitor="m", finding="DataQuality", subject="inputs"}', values: _x12 6x9 stale}
      - {series: 'drift_finding{monitor="m", finding="ShareShift", subject="s"}', values: _x14 1x4 stale}
      - {series: 'drift_finding_rank{monitor="m", finding="ShareShift", subject="s"}', values: _x14 1x4 stale}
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
      - {series: 'drift_finding_rank{monitor="m", finding="QualityAtRisk", subject="slow_burn"}', values: _ 4x19 stale}
      - {series: 'drift_finding{monitor="m", finding="InputDrift", subject="inputs"}', values: _x3 1x37}
      - {series: 'drift_finding_rank{monitor="m", finding="InputDrift", subject="inputs"}', values: _x3 3x37}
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
      - {series: 'drift_finding_rank{monitor="m", finding="InputDrift", subject="inputs"}', values: 3x4 stale}
      - {series: 'drift_finding{monitor="m", finding="ShareShift", subject="s"}', values: 1x9 stale _x9 1x20}
      - {series: 'drift_finding_rank{monitor="m", finding="ShareShift", subject="s"}', values: 1x9 stale _x9 1x20}
      - {series: 'drift_finding{monitor="m", finding="LabelsStalled", subject="labels"}', values: _x2 1x3 stale}
    promql_expr_test:
      - {eval_time: 15m, expr: *announced, exp_samples: [{value: 1, labels: '{alertname="InputDrift"}'}]}
      - {eval_time: 25m, expr: *announced, exp_samples: [{value: 1, labels: '{alertname="InputDrift"}'}]}
      - {eval_time: 40m, expr: *ever, exp_samples: [{value: 1, labels: '{alertname="InputDrift"}'}, {value: 1, labels: '{alertname="LabelsStalled"}'}]}

  - name: beside an old warning, a new incident is one warning to its end
    interval: 1m
    input_series:
      - {series: 'drift_up{monitor="m"}', values: 1x40}
      - {series: 'drift_stale{monitor="m"}', values: 0x40}
      - {series: 'drift_window_seconds{monitor="m"}', values: 600x40}
      - {series: 'drift_finding{monitor="m", finding="InputDrift", subject="inputs"}', values: 1x40}
      - {series: 'drift_finding_rank{monitor="m", finding="InputDrift", subject="inputs"}', values: 1x40}
      - {series: 'drift_finding{monitor="m", finding="DataQuality", subject="inputs"}', values: _x20 1x4 stale}
      - {series: 'drift_finding_rank{monitor="m", finding="DataQuality", subject="inputs"}', values: _x20 4x4 stale}
      - {series: 'drift_finding{monitor="m", finding="OutputDrift", subject="outputs"}', values: _x20 1x9 stale}
      - {series: 'drift_finding_rank{monitor="m", finding="OutputDrift", subject="outputs"}', values: _x20 3x9 stale}
      - {series: 'drift_finding{monitor="m", finding="ShareShift", subject="s"}', values: _x20 1x14 stale}
      - {series: 'drift_finding_rank{monitor="m", finding="ShareShift", subject="s"}', values: _x20 2x14 stale}
    promql_expr_test:
      - {eval_time: 33m, expr: *announced, exp_samples: [{value: 1, labels: '{alertname="InputDrift"}'}, {value: 1, labels: '{alertname="DataQuality"}'}]}
      - {eval_time: 37m, expr: *announced, exp_samples: [{value: 1, labels: '{alertname="InputDrift"}'}]}
      - {eval_time: 40m, expr: *ever, exp_samples: [{value: 1, labels: '{alertname="InputDrift"}'}, {value: 1, labels: '{alertname="DataQuality"}'}]}

  - name: an older incident's silent warning holds no later one open
    interval: 1m
    input_series:
      - {series: 'drift_up{monitor="m"}', values: 1x40}
      - {series: 'drift_stale{monitor="m"}', values: 0x40}
      - {series: 'drift_window_seconds{monitor="m"}', values: 600x40}
      - {series: 'drift_finding{monitor="m", finding="InputDrift", subject="inputs"}', values: 1x40}
      - {series: 'drift_finding_rank{monitor="m", finding="InputDrift", subject="inputs"}', values: 2x40}
      - {series: 'drift_finding{monitor="m", finding="ShareShift", subject="s"}', values: 1x40}
      - {series: 'drift_finding_rank{monitor="m", finding="ShareShift", subject="s"}', values: 1x40}
      - {series: 'drift_finding{monitor="m", finding="DataQuality", subject="inputs"}', values: _x20 1x4 stale}
      - {series: 'drift_finding_rank{monitor="m", finding="DataQuality", subject="inputs"}', values: _x20 3x4 stale}
    promql_expr_test:
      - {eval_time: 22m, expr: *announced, exp_samples: [{value: 1, labels: '{alertname="InputDrift"}'}, {value: 1, labels: '{alertname="DataQuality"}'}]}
      - {eval_time: 27m, expr: *announced, exp_samples: [{value: 1, labels: '{alertname="InputDrift"}'}]}

  - name: a silent warning that outlasts the announced one by a day is announced itself
    interval: 4m
    input_series:
      - {series: 'drift_up{monitor="m"}', values: 1x400}
      - {series: 'drift_stale{monitor="m"}', values: 0x400}
      - {series: 'drift_window_seconds{monitor="m"}', values: 600x400}
      - {series: 'drift_finding{monitor="m", finding="ShareShift", subject="s"}', values: 1x2 stale}
      - {series: 'drift_finding_rank{monitor="m", finding="ShareShift", subject="s"}', values: 1x2 stale}
      - {series: 'drift_finding{monitor="m", finding="DataQuality", subject="volume"}', values: _x2 1x398}
      - {series: 'drift_finding_rank{monitor="m", finding="DataQuality", subject="volume"}', values: _x2 2x398}
    promql_expr_test:
      - {eval_time: 24h, expr: *announced, exp_samples: [{value: 1, labels: '{alertname="ShareShift"}'}]}
      - {eval_time: 25h, expr: *announced, exp_samples: [{value: 1, labels: '{alertname="DataQuality"}'}]}

  - name: objectives on the same reviews are one page, unless one is breached a window later
    interval: 1m
    input_series:
      - {series: 'drift_up{monitor="m"}', values: 1x40}
      - {series: 'drift_stale{monitor="m"}', values: 0x40}
      - {series: 'drift_window_seconds{monitor="m"}', values: 600x40}
      - {series: 'drift_finding{monitor="m", finding="SLOBreach", subject="agreement"}', values: 1x14 stale}
      - {series: 'drift_finding_rank{monitor="m", finding="SLOBreach", subject="agreement", incident="labels"}', values: 3x14 stale}
      - {series: 'drift_finding_labels{monitor="m", finding="SLOBreach", subject="agreement", incident="labels"}', values: 1x14 stale}
      - {series: 'drift_finding{monitor="m", finding="SLOBreach", subject="recall"}', values: _x3 1x16 stale}
      - {series: 'drift_finding_rank{monitor="m", finding="SLOBreach", subject="recall", incident="labels"}', values: _x3 2x16 stale}
      - {series: 'drift_finding_labels{monitor="m", finding="SLOBreach", subject="recall", incident="labels"}', values: _x3 1x16 stale}
      - {series: 'drift_finding{monitor="m", finding="SLOBreach", subject="precision"}', values: _x12 1x28}
      - {series: 'drift_finding_rank{monitor="m", finding="SLOBreach", subject="precision", incident="labels"}', values: _x12 1x28}
      - {series: 'drift_finding_labels{monitor="m", finding="SLOBreach", subject="precision", incident="labels"}', values: _x12 1x28}
      - {series: 'drift_finding{monitor="m", finding="SLOBreach", subject="latency"}', values: _x5 1x3 stale}
    promql_expr_test:
      - {eval_time: 6m, expr: &pages 'count by (subject) (ALERTS{alertname="SLOBreach", same_incident="", incident=""})', exp_samples: [{value: 1, labels: '{subject="agreement"}'}, {value: 1, labels: '{subject="latency"}'}]}
      - {eval_time: 18m, expr: *pages, exp_samples: [{value: 1, labels: '{subject="agreement"}'}, {value: 1, labels: '{subject="precision"}'}]}
      - {eval_time: 22m, expr: *pages, exp_samples: [{value: 1, labels: '{subject="precision"}'}]}

  - name: such a page reaches the pager once `page` is turned on
    interval: 1m
    input_series:
      - {series: 'drift_up{monitor="m"}', values: 1x40}
      - {series: 'drift_stale{monitor="m"}', values: 0x40}
      - {series: 'drift_window_seconds{monitor="m"}', values: 600x40}
      - {series: 'drift_finding{monitor="m", finding="SLOBreach", subject="agreement"}', values: 1x40}
      - {series: 'drift_finding_rank{monitor="m", finding="SLOBreach", subject="agreement", incident="labels"}', values: 2x40}
      - {series: 'drift_finding_labels{monitor="m", finding="SLOBreach", subject="agreement", incident="labels", page="false"}', values: 1x4 stale}
      - {series: 'drift_finding_labels{monitor="m", finding="SLOBreach", subject="agreement", incident="labels"}', values: _x5 1x35}
      - {series: 'drift_finding{monitor="m", finding="SLOBreach", subject="recall"}', values: 1x40}
      - {series: 'drift_finding_rank{monitor="m", finding="SLOBreach", subject="recall", incident="labels"}', values: 1x40}
      - {series: 'drift_finding_labels{monitor="m", finding="SLOBreach", subject="recall", incident="labels", page="false"}', values: 1x4 stale}
      - {series: 'drift_finding_labels{monitor="m", finding="SLOBreach", subject="recall", incident="labels"}', values: _x5 1x35}
    promql_expr_test:
      - eval_time: 7m
        expr: count by (subject, page) (ALERTS{alertname="SLOBreach", same_incident=""})
        exp_samples: [{value: 1, labels: '{subject="agreement"}'}]

  - name: a page stays one when an edit adds a second objective
    interval: 1m
    input_series:
      - {series: 'drift_stale{monitor="m"}', values: 0x40}
      - {series: 'drift_window_seconds{monitor="m"}', values: 600x40}
      - {series: 'drift_finding{monitor="m", finding="SLOBreach", subject="agreement"}', values: 1x40}
      - {series: 'drift_finding_rank{monitor="m", finding="SLOBreach", subject="agreement", incident="labels"}', values: _x5 1x35}
      - {series: 'drift_finding_labels{monitor="m", finding="SLOBreach", subject="agreement", incident="labels"}', values: _x5 1x35}
    promql_expr_test:
      - eval_time: 9m
        expr: count by (subject, same_incident) (last_over_time(ALERTS{alertname="SLOBreach"}[1h]))
        exp_samples: [{value: 1, labels: '{subject="agreement"}'}]
