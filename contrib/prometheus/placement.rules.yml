# Alerts on the gauges of 'placement metrics'. The thresholds suit a run every 15 minutes.
# Each rule names the labels that it drops, so those of --label stay, and alert apart.
groups:
  - name: placement
    rules:
      - alert: PlacementMetricsStale
        expr: time() - placement_metrics_timestamp_seconds > 3600
        labels: {severity: warning}
        annotations:
          summary: placement metrics has not succeeded for over an hour.

      # Either no file is served, or one that was there within a day has gone and others remain.
      - alert: PlacementMetricsMissing
        expr: |
          absent(placement_metrics_timestamp_seconds) or (
            max_over_time(placement_metrics_timestamp_seconds[1d])
            unless placement_metrics_timestamp_seconds
            and on () placement_metrics_timestamp_seconds
          )
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: No node exporter serves the file of placement metrics.

      # What is free on a host that is disabled or down is of no use, so such hosts are left out.
      - alert: PlacementZoneNearlyFull
        expr: |
          sum without (host, provider) (
            placement_used{resource_class=~"VCPU|PCPU|MEMORY_MB|DISK_GB"}
            unless ignoring (provider, zone, resource_class) placement_host_offline == 1
          ) / sum without (host, provider) (
            placement_capacity
            unless ignoring (provider, zone, resource_class) placement_host_offline == 1
          ) > 0.9
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: >-
            Zone "{{ $labels.zone }}" uses {{ $value | humanizePercentage }} of its
            {{ $labels.resource_class }}.

      # A flavor that never fitted in a zone, such as one for GPUs, is no news.
      - alert: PlacementFlavorRanOut
        expr: placement_flavor_fits == 0 and max_over_time(placement_flavor_fits[7d]) > 0
        for: 30m
        labels: {severity: warning}
        annotations:
          summary: No more {{ $labels.flavor }} fits in zone "{{ $labels.zone }}".

      - alert: PlacementFailoverAtRisk
        expr: count without (host) (placement_failover_survives == 0)
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: For {{ $value }} of the hosts, a failure would leave servers with nowhere to go.

      - alert: PlacementAuditErrors
        expr: placement_audit_findings{severity="error"} > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: placement audit finds {{ $value }} of the kind {{ $labels.kind }}.

  # This reads two weeks of every provider's usage, so it runs less often.
  - name: placement-trends
    interval: 5m
    rules:
      # The room on running hosts, over the daily growth of usage. The trend is of usage and not
      # of room, so a host that is bought or disabled is no trend. It needs 72 hours of figures.
      - alert: PlacementZoneRunsOutSoon
        expr: |
          (
            sum without (host, provider) (
              clamp_min(placement_capacity - placement_used, 0)
              unless ignoring (provider, zone, resource_class) placement_host_offline == 1
            )
            / (deriv(sum without (host, provider) (placement_used)[14d:1h]) * 86400 > 0)
            and count_over_time(sum without (host, provider) (placement_used)[14d:1h]) >= 72
          ) < 30
        for: 2h
        labels: {severity: warning}
        annotations:
          summary: >-
            At this rate, zone "{{ $labels.zone }}" runs out of {{ $labels.resource_class }} in
            {{ $value | printf "%.1f" }} days.
