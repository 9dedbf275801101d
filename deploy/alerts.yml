# Sample Prometheus rules for firn serve. They expect its scrape job to be named
# "firn". Add this file to rule_files, and adjust the thresholds.
groups:
  - name: firn
    rules:
      - alert: FirnDown
        expr: up{job="firn"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped. Check the server and the scrape's token."

      - alert: FirnCannotReserve
        expr: firn_reserve_failing == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot reserve for {{ $labels.space }}. Its log gives the cause."

      - alert: FirnHoldRunningOut
        expr: firn_hold_left_seconds < 300 and firn_reserve_failing == 1
        for: 30s
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot reserve, and stops issuing {{ $labels.space }} in {{ $value | humanizeDuration }}."

      - alert: FirnStoreWentBack
        expr: increase(firn_rewinds_total[1h]) > 0
        labels: {severity: critical}
        annotations:
          summary: "The store lost writes of {{ $labels.space }}, so IDs may have been repeated. Run firn status, which says what to do."

      - alert: FirnEraInDoubt
        expr: firn_era_state{state="in_doubt"} == 1
        labels: {severity: critical}
        annotations:
          summary: "The store of {{ $labels.instance }} was restored or lost minutes of writes, so counters refuse. Run firn recover --skip N, with more than any counter has issued since."

      - alert: FirnEraWaiting
        expr: firn_era_state{state="waiting"} == 1
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} still waits after a failover, which should take 15 s. Check that the store has one primary, and that it takes writes."

      - alert: FirnNewEra
        expr: delta(firn_era[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The store of {{ $labels.instance }} failed over or was restored, so counters skip. Check that the old primary is down."

      - alert: FirnStoreMoved
        expr: firn_era_state{state="moved"} == 1
        labels: {severity: critical}
        annotations:
          summary: "The store of {{ $labels.instance }} was moved. Restart it on the new one, which firn status names."

      - alert: FirnMoveUnfinished
        expr: firn_era_state{state="filling"} == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "A move to the store of {{ $labels.instance }} is unfinished. Run firn move again."

      - alert: FirnRequestsFailing
        expr: rate(firn_refusals_total{reason=~"unavailable|exhausted|rewound|moved|failed"}[5m]) > 0
        for: 6m
        labels: {severity: critical}
        annotations:
          summary: "Requests to {{ $labels.instance }} keep failing: {{ $labels.reason }}."

      - alert: FirnAtALimit
        expr: rate(firn_refusals_total{reason="busy"}[5m]) > 0
        for: 6m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps refusing at a limit of connections, spaces or large batches."

      - alert: FirnConnectionsNearLimit
        expr: firn_connections / firn_max_connections > 0.8
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has {{ $value | humanizePercentage }} of its connections."

      - alert: FirnAheadOfClock
        expr: firn_lead_seconds > 5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "IDs of {{ $labels.space }} carry a time {{ $value | humanizeDuration }} ahead of the clock of {{ $labels.instance }}."

      - alert: FirnClockSteps
        expr: increase(firn_clock_steps_total[1h]) > 3
        labels: {severity: warning}
        annotations:
          summary: "The clock of {{ $labels.instance }} keeps stepping. IDs stay unique, but their times are off."

      - alert: FirnLayoutEnding
        expr: firn_time_left_seconds < 365 * 86400
        labels: {severity: warning}
        annotations:
          summary: "The layout of {{ $labels.space }} runs out in {{ $value | humanizeDuration }}."

      # A dated counter's numbers need to last only until its count restarts.
      - alert: FirnCounterRunningOut
        expr: >
          firn_numbers_left{space!~".*[*]"} <= 30 * 86400 * rate(firn_issued_total[1d])
          unless firn_numbers_left >= firn_period_left_seconds * rate(firn_issued_total[1h])
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "At the rate of {{ $labels.instance }} alone, {{ $labels.space }} runs out within 30 days."

      # A family reports the open member that has the fewest left.
      - alert: FirnFamilyMemberRunningOut
        expr: >
          firn_numbers_left{space=~".*[*]"} <= 3600 * rate(firn_issued_total[15m])
          unless firn_numbers_left >= firn_period_left_seconds * rate(firn_issued_total[15m])
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A member of {{ $labels.space }} has {{ $value | humanize }} numbers left, fewer than its family issues in an hour."
