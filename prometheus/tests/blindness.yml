# Run: promtool test rules prometheus/tests/*.yml
rule_files: [../rules/*.yml]
group_eval_order: [drift-exporter.blindness, drift-exporter.findings]
tests:
  - name: a slow first refresh, a restart and a few failed refreshes are quiet
    interval: 1m
    input_series:
      - {series: 'drift_up{monitor="m", job="drift-exporter", instance="a"}', values: 0x11 1x5 stale _ 0x8 1x5 0x2 1x10}
      - {series: 'drift_stale{monitor="m", job="drift-exporter", instance="a"}', values: 1x11 0x5 stale _ 1x8 0x19}
      - {series: 'drift_last_success_timestamp_seconds{monitor="m", job="drift-exporter", instance="a"}', values: _x12 1x5 stale _x10 1x19}
    promql_expr_test:
      - {eval_time: 45m, expr: &ever 'count by (monitor, subject) (last_over_time(ALERTS{alertname="MonitorBlind", alertstate="firing"}[1d]))'}

  - name: a dead database is one alert, through staleness and a restart, until it is back
    interval: 1m
    input_series:
      - {series: 'drift_up{monitor="m", job="drift-exporter", instance="a"}', values: 1x4 0x24 stale _x9 0x19 1x5}
      - {series: 'drift_stale{monitor="m", job="drift-exporter", instance="a"}', values: 0x14 1x14 stale _x9 1x19 0x5}
      - {series: 'drift_last_success_timestamp_seconds{monitor="m", job="drift-exporter", instance="a"}', values: 1x29 stale _x29 1x5}
    promql_expr_test:
      - {eval_time: 9m, expr: &now 'count by (monitor, subject) (ALERTS{alertname!="Watchdog", alertstate="firing"})'}
      - {eval_time: 10m, expr: *now, exp_samples: [{value: 1, labels: '{monitor="m", subject="refresh_failing"}'}]}
      - {eval_time: 35m, expr: *now, exp_samples: [{value: 1, labels: '{monitor="m", subject="refresh_failing"}'}]}
      - {eval_time: 59m, expr: *now, exp_samples: [{value: 1, labels: '{monitor="m", subject="refresh_failing"}'}]}
      - {eval_time: 60m, expr: *now}
      - {eval_time: 65m, expr: *ever, exp_samples: [{value: 1, labels: '{monitor="m", subject="refresh_failing"}'}]}

  - name: a refresh that hangs
    interval: 1m
    input_series:
      - {series: 'drift_up{monitor="m", job="drift-exporter", instance="a"}', values: 1x30}
      - {series: 'drift_stale{monitor="m", job="drift-exporter", instance="a"}', values: 0x9 1x20}
      - {series: 'drift_last_success_timestamp_seconds{monitor="m", job="drift-exporter", instance="a"}', values: 1x30}
    promql_expr_test:
      - {eval_time: 15m, expr: *now, exp_samples: [{value: 1, labels: '{monitor="m", subject="refresh_failing"}'}]}
      - {eval_time: 30m, expr: *ever, exp_samples: [{value: 1, labels: '{monitor="m", subject="refresh_failing"}'}]}

  - name: a dead exporter is one alert, until its first good refresh
    interval: 1m
    input_series:
      - {series: 'up{job="drift-exporter", instance="a"}', values: 1x4 0x24 1x20}
      - {series: 'drift_up{monitor="m", job="drift-exporter", instance="a"}', values: 1x4 stale _x24 0x4 1x15}
      - {series: 'drift_stale{monitor="m", job="drift-exporter", instance="a"}', values: 0x4 stale _x24 1x4 0x15}
      - {series: 'drift_last_success_timestamp_seconds{monitor="m", job="drift-exporter", instance="a"}', values: 1x4 stale _x29 1x15}
    promql_expr_test:
      - {eval_time: 9m, expr: *now}
      - {eval_time: 10m, expr: *now, exp_samples: [{value: 1, labels: '{monitor="m", subject="target_gone"}'}]}
      - {eval_time: 34m, expr: *now, exp_samples: [{value: 1, labels: '{monitor="m", subject="target_gone"}'}]}
      - {eval_time: 35m, expr: *now}
      - {eval_time: 50m, expr: *ever, exp_samples: [{value: 1, labels: '{monitor="m", subject="target_gone"}'}]}

  - name: a monitor that cannot start says why within two minutes, and only once
    interval: 1m
    input_series:
      - {series: 'drift_up{monitor="m", job="drift-exporter", instance="a"}', values: 0x19 1x2}
      - {series: 'drift_stale{monitor="m", job="drift-exporter", instance="a"}', values: 1x19 0x2}
      - {series: 'drift_fault_info{monitor="m", job="drift-exporter", instance="a", kind="refresh", cause="no such table: logs"}', values: 1x19 stale}
    promql_expr_test:
      - {eval_time: 1m, expr: *now}
      - {eval_time: 20m, expr: *now}
      - {eval_time: 21m, expr: *ever, exp_samples: [{value: 1, labels: '{monitor="m", subject="refresh_failing"}'}]}
    alert_rule_test:
      - eval_time: 2m
        alertname: MonitorBlind
        exp_alerts:
          - exp_labels: {monitor: m, subject: refresh_failing, tier: investigate, severity: warning}
            exp_annotations:
              rules_version: "5"
              runbook_url: http://localhost:8025/runbooks#monitorblind
              monitor_url: http://localhost:10187/monitors/m
              dashboard_url: http://localhost:3000/d/drift-overview?var-monitor=m
              summary: "m: not being watched, because the data cannot be read"
              description: "What happened: its refreshes fail with `no such table: logs`"
              ending: ""
              quality: Unknown. A model that goes wrong now will not page.
              action: Mend the cause, and the monitor resumes by itself. `drift-exporter check` tries at once.

  - name: a first refresh that never ends
    interval: 1m
    input_series:
      - {series: 'drift_up{monitor="m", job="drift-exporter", instance="a"}', values: 0x19 1x2}
      - {series: 'drift_stale{monitor="m", job="drift-exporter", instance="a"}', values: 1x19 0x2}
    promql_expr_test:
      - {eval_time: 14m, expr: *now}
      - {eval_time: 15m, expr: *now, exp_samples: [{value: 1, labels: '{monitor="m", subject="stale"}'}]}
      - {eval_time: 20m, expr: *now}

  - name: a crash loop
    interval: 1m
    input_series:
      - {series: 'drift_up{monitor="m", job="drift-exporter", instance="a"}', values: 1 stale _ 0 stale _ 0 stale _ 0 stale _ 0 stale _ 0 stale _ 0 stale _ 0 stale}
      - {series: 'drift_stale{monitor="m", job="drift-exporter", instance="a"}', values: 0 stale _ 1 stale _ 1 stale _ 1 stale _ 1 stale _ 1 stale _ 1 stale _ 1 stale}
    promql_expr_test:
      - {eval_time: 17m, expr: *now, exp_samples: [{value: 1, labels: '{monitor="m", subject="stale"}'}]}
      - {eval_time: 22m, expr: *ever, exp_samples: [{value: 1, labels: '{monitor="m", subject="stale"}'}]}

  - name: one healthy replica is enough
    interval: 1m
    input_series:
      - {series: 'up{job="drift-exporter", instance="a"}', values: 1x30}
      - {series: 'up{job="drift-exporter", instance="b"}', values: 1x30}
      - {series: 'up{job="drift-exporter", instance="c"}', values: 1 0x29}
      - {series: 'up{job="drift-exporter", instance="d"}', values: 0x30}
      - {series: 'drift_up{monitor="m", job="drift-exporter", instance="a"}', values: 1x30}
      - {series: 'drift_stale{monitor="m", job="drift-exporter", instance="a"}', values: 0x30}
      - {series: 'drift_last_success_timestamp_seconds{monitor="m", job="drift-exporter", instance="a"}', values: 1x30}
      - {series: 'drift_up{monitor="m", job="drift-exporter", instance="b"}', values: 1 0x29}
      - {series: 'drift_stale{monitor="m", job="drift-exporter", instance="b"}', values: 0 1x29}
      - {series: 'drift_last_success_timestamp_seconds{monitor="m", job="drift-exporter", instance="b"}', values: 1x30}
      - {series: 'drift_up{monitor="m", job="drift-exporter", instance="c"}', values: 1 stale}
      - {series: 'drift_stale{monitor="m", job="drift-exporter", instance="c"}', values: 0 stale}
      - {series: 'drift_last_success_timestamp_seconds{monitor="m", job="drift-exporter", instance="c"}', values: 1 stale}
    promql_expr_test:
      - {eval_time: 30m, expr: *ever}

  - name: a monitor that leaves the config takes its page along, and stays gone when the exporter dies
    interval: 1m
    input_series:
      - {series: 'up{job="drift-exporter", instance="a"}', values: 1x39 0x20}
      - {series: 'drift_up{monitor="m", job="drift-exporter", instance="a"}', values: 1x39 stale}
      - {series: 'drift_stale{monitor="m", job="drift-exporter", instance="a"}', values: 0x39 stale}
      - {series: 'drift_up{monitor="old", job="drift-exporter", instance="a"}', values: 1x34 stale}
      - {series: 'drift_stale{monitor="old", job="drift-exporter", instance="a"}', values: 0x34 stale}
      - {series: 'drift_finding{monitor="old", job="drift-exporter", instance="a", finding="SLOBreach", subject="agreement"}', values: 1x34 stale}
    promql_expr_test:
      - {eval_time: 34m, expr: *now, exp_samples: [{value: 1, labels: '{monitor="old", subject="agreement"}'}]}
      - {eval_time: 37m, expr: *now}
      - {eval_time: 60m, expr: *ever, exp_samples: [{value: 1, labels: '{monitor="m", subject="target_gone"}'}]}

  - name: a monitor that a rollout leaves behind is quiet too
    interval: 1m
    input_series:
      - {series: 'up{job="drift-exporter", instance="a"}', values: 1x39 stale}
      - {series: 'up{job="drift-exporter", instance="b"}', values: _x38 1x60}
      - {series: 'drift_up{monitor="old", job="drift-exporter", instance="a"}', values: 1x39 stale}
      - {series: 'drift_stale{monitor="old", job="drift-exporter", instance="a"}', values: 0x39 stale}
      - {series: 'drift_finding{monitor="old", job="drift-exporter", instance="a", finding="SLOBreach", subject="agreement"}', values: 1x39 stale}
      - {series: 'drift_up{monitor="m", job="drift-exporter", instance="b"}', values: _x38 1x60}
      - {series: 'drift_stale{monitor="m", job="drift-exporter", instance="b"}', values: _x38 0x60}
    promql_expr_test:
      - {eval_time: 42m, expr: *now}
      - {eval_time: 95m, expr: *ever}

  - name: an exporter that vanishes is missed, though another in its job lives on
    interval: 1m
    input_series:
      - {series: 'up{job="drift-exporter", instance="a"}', values: 1x39 stale}
      - {series: 'up{job="drift-exporter", instance="b"}', values: 1x60}
      - {series: 'drift_up{monitor="m", job="drift-exporter", instance="a"}', values: 1x39 stale}
      - {series: 'drift_stale{monitor="m", job="drift-exporter", instance="a"}', values: 0x39 stale}
      - {series: 'drift_finding{monitor="m", job="drift-exporter", instance="a", finding="SLOBreach", subject="agreement"}', values: 1x39 stale}
      - {series: 'drift_up{monitor="other", job="drift-exporter", instance="b"}', values: 1x60}
      - {series: 'drift_stale{monitor="other", job="drift-exporter", instance="b"}', values: 0x60}
    promql_expr_test:
      - {eval_time: 60m, expr: *now, exp_samples: [{value: 1, labels: '{monitor="m", subject="target_gone"}'}, {value: 1, labels: '{monitor="m", subject="agreement"}'}]}

  - name: an exporter that is never reached, beside one that is
    interval: 1m
    input_series:
      - {series: 'up{job="drift-exporter-fraud", instance="a"}', values: 0x9 1x2}
      - {series: 'drift_up{monitor="m", job="drift-exporter-fraud", instance="a"}', values: _x10 1x2}
      - {series: 'drift_stale{monitor="m", job="drift-exporter-fraud", instance="a"}', values: _x10 0x2}
      - {series: 'drift_up{monitor="other", job="drift-exporter", instance="b"}', values: 1x12}
      - {series: 'drift_stale{monitor="other", job="drift-exporter", instance="b"}', values: 0x12}
    promql_expr_test:
      - {eval_time: 4m, expr: *now}
      - {eval_time: 5m, expr: *now, exp_samples: [{value: 1, labels: '{subject="never_scraped"}'}]}
      - {eval_time: 10m, expr: *now}

  - name: no data at all, while the watchdog still fires
    interval: 1m
    promql_expr_test:
      - {eval_time: 5m, expr: *now, exp_samples: [{value: 1, labels: '{subject="never_scraped"}'}]}
      - eval_time: 5m
        expr: ALERTS{alertname="Watchdog"}
        exp_samples: [{value: 1, labels: 'ALERTS{alertname="Watchdog", alertstate="firing", tier="heartbeat", severity="none"}'}]

  - name: a rejected edit, unless it is mended at once
    interval: 1m
    input_series:
      - {series: 'drift_up{monitor="m", job="drift-exporter", instance="a"}', values: 1x12}
      - {series: 'drift_stale{monitor="m", job="drift-exporter", instance="a"}', values: 0x12}
      - {series: 'drift_config_reload_success{monitor="m"}', values: 1 0 1 0x4 1x4}
    promql_expr_test:
      - {eval_time: 4m, expr: *ever}
      - {eval_time: 5m, expr: *now, exp_samples: [{value: 1, labels: '{monitor="m", subject="reload_rejected"}'}]}
      - {eval_time: 8m, expr: *now}

  - name: a long first refresh says that it is loading
    interval: 1m
    input_series:
      - {series: 'drift_up{monitor="m", job="drift-exporter", instance="a"}', values: 0x20}
      - {series: 'drift_stale{monitor="m", job="drift-exporter", instance="a"}', values: 1x20}
      - {series: 'drift_loading_rows{monitor="m", job="drift-exporter", instance="a"}', values: 0+200000x20}
    alert_rule_test:
      - eval_time: 16m
        alertname: MonitorBlind
        exp_alerts:
          - exp_labels: {monitor: m, subject: stale, tier: investigate, severity: warning}
            exp_annotations:
              rules_version: "5"
              runbook_url: http://localhost:8025/runbooks#monitorblind
              monitor_url: http://localhost:10187/monitors/m
              dashboard_url: http://localhost:3000/d/drift-overview?var-monitor=m
              summary: "m: not being watched, because the exporter has no results"
              description: >-
                What happened: no refresh has succeeded for 15 minutes or more. The exporter has had none since it started, or it keeps restarting.
                It is still loading, and has read 2M rows in the last 10 minutes.
              ending: ""
              quality: Unknown. A model that goes wrong now will not page.
              action: Read the exporter's log, then run `drift-exporter check`.
