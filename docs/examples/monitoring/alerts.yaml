groups:
  - name: kubefed
    rules:
      - alert: KubefedHubDown
        expr: absent(kubefed_objects)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No hub is syncing, or none can be scraped.
      - alert: KubefedMemberNotReady
        expr: kubefed_member_ready == 0 and kubefed_member_paused == 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.cluster }} is not ready. `kubefed status` says why."
      - alert: KubefedCopiesFailing
        expr: sum by (cluster, state) (kubefed_copies{state=~"Failed|Conflict|Unhealthy"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} copies in {{ $labels.cluster }} are {{ $labels.state }}."
      - alert: KubefedQueueNotDraining
        expr: kubefed_queue_depth > 100 and kubefed_member_paused == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} copies wait for {{ $labels.cluster }}."
      - alert: KubefedDeliverySlow
        expr: histogram_quantile(0.99, sum by (le) (rate(kubefed_delivery_duration_seconds_bucket[10m]))) > 30
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: One delivery in a hundred takes over 30 seconds.
      - alert: KubefedCredentialExpiring
        expr: kubefed_member_credential_expiry_timestamp_seconds - time() < 6 * 3600
        for: 30m
        labels: {severity: critical}
        annotations:
          summary: "The hub's credential for {{ $labels.cluster }} ends within six hours, and has not been renewed."
      - alert: KubefedRequestsFailing
        expr: sum(rate(kubefed_requests_total{code=~"5.."}[5m])) / sum(rate(kubefed_requests_total[5m])) > 0.05
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: The hub fails over 5% of requests.
