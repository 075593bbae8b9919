rule_files: [alerts.yml]
tests:
  - name: a sound relay raises nothing, and each fault raises its own alert
    interval: 1m
    input_series:
      - {series: 'up{job="floodmark", instance="a"}', values: 1x20 0x10}
      - {series: 'floodmark_ready{job="floodmark", instance="a"}', values: 1x10 0x20}
      - {series: 'floodmark_paused{job="floodmark", instance="a", topic="t", cause="refused"}', values: _x10 1x9 stale}
      - {series: 'floodmark_lag_seconds{job="floodmark", instance="a", topic="t"}', values: 0x10 0+60x20}
      - {series: 'floodmark_setbacks_total{job="floodmark", instance="a"}', values: 0x20 1+1x10}
      - {series: 'floodmark_forgotten_partitions_total{job="floodmark", instance="a"}', values: 0x20 1x10}
      - {series: 'floodmark_rewinds_total{job="floodmark", instance="a"}', values: 0x20 1x10}
    promql_expr_test:
      - {expr: ALERTS, eval_time: 9m, exp_samples: []}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 19m
        exp_samples:
          - {labels: '{alertname="FloodmarkBehind"}', value: 1}
          - {labels: '{alertname="FloodmarkPaused"}', value: 1}
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - {labels: '{alertname="FloodmarkBehind"}', value: 1}
          - {labels: '{alertname="FloodmarkDown"}', value: 1}
          - {labels: '{alertname="FloodmarkNotReady"}', value: 1}
          - {labels: '{alertname="FloodmarkRewind"}', value: 1}
          - {labels: '{alertname="FloodmarkStartingOver"}', value: 1}
          - {labels: '{alertname="FloodmarkStateForgotten"}', value: 1}
