# Alerts on the gauges of 'placement metrics'. The thresholds suit a run every 15 minutes.
groups:
  - name: placement
    rules:
      - alert: PlacementMetricsStale
        expr: time() - placement_metrics_timestamp_seconds > 3600
        labels: {severity: warning}
        annotations:
          summary: placement metrics has not succeeded for over an hour.

      - alert: PlacementMetricsMissing
        expr: absent(placement_metrics_timestamp_seconds)
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: No node exporter serves the file of placement metrics.

      # What is free on a host that is disabled or down is of no use, so such hosts are left out.
      - alert: PlacementZoneNearlyFull
        expr: |
          sum by (instance, zone, resource_class) (
            placement_used{resource_class=~"VCPU|PCPU|MEMORY_MB|DISK_GB"}
            unless on (instance, host) placement_host_offline == 1
          ) / sum by (instance, zone, resource_class) (
            placement_capacity unless on (instance, host) placement_host_offline == 1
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
        expr: count by (instance) (placement_failover_survives == 0)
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
