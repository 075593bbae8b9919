groups:
  - name: floodmark
    rules:
      - alert: FloodmarkDown
        expr: up{job="floodmark"} == 0
        for: 2m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} does not answer"}
      - alert: FloodmarkNotReady
        expr: floodmark_ready == 0 unless on (job, instance) floodmark_paused
        for: 5m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.instance }} is not relaying; /ready says why"}
      - alert: FloodmarkPaused
        expr: floodmark_paused == 1
        for: 1m
        labels: {severity: critical}
        annotations: {summary: "{{ $labels.topic }} is paused: {{ $labels.cause }}; the log has the cure"}
      - alert: FloodmarkBehind
        expr: max by (job, topic) (floodmark_lag_seconds) > 120
        for: 5m
        labels: {severity: warning}
        annotations: {summary: "the output of {{ $labels.topic }} is more than two minutes behind"}
      - alert: FloodmarkStartingOver
        expr: increase(floodmark_setbacks_total[15m]) > 5
        labels: {severity: warning}
        annotations: {summary: "{{ $labels.instance }} keeps losing transactions"}
      - alert: FloodmarkStateForgotten
        expr: increase(floodmark_forgotten_partitions_total[1h]) > 0
        labels: {severity: warning}
        annotations: {summary: "an input's log or offset has moved, so repeats may have passed"}
      - alert: FloodmarkRewind
        expr: increase(floodmark_rewinds_total[1h]) > 0
        labels: {severity: warning}
        annotations: {summary: "a database's positions have gone back, as after a failover or a restore"}
