# promtool test rules placement.rules.test.yml
rule_files: [placement.rules.yml]
evaluation_interval: 5m
tests:
  - interval: 5m
    input_series:
      - {series: placement_metrics_timestamp_seconds, values: 0+300x6 1800x20}
    alert_rule_test:
      - {eval_time: 85m, alertname: PlacementMetricsStale}
      - {eval_time: 2h, alertname: PlacementMetricsMissing}
      - eval_time: 95m
        alertname: PlacementMetricsStale
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: placement metrics has not succeeded for over an hour.}

  - interval: 5m
    input_series:
      - {series: 'placement_capacity{host="a",zone="az1",resource_class="VCPU"}', values: 100x20}
      - {series: 'placement_used{host="a",zone="az1",resource_class="VCPU"}', values: 95x20}
      - {series: 'placement_capacity{host="b",zone="az1",resource_class="VCPU"}', values: 100x20}
      - {series: 'placement_used{host="b",zone="az1",resource_class="VCPU"}', values: 0x20}
      - {series: 'placement_host_offline{host="b"}', values: 0x7 1x12}
      - {series: 'placement_flavor_fits{flavor="large",zone="az1"}', values: 3 0x19}
      - {series: 'placement_flavor_fits{flavor="gpu",zone="az1"}', values: 0x20}
      - {series: 'placement_failover_survives{host="a"}', values: 0x20}
      - {series: 'placement_failover_survives{host="b"}', values: 1x20}
      - {series: 'placement_audit_findings{kind="name_drift",severity="error"}', values: 2x20}
      - {series: 'placement_audit_findings{kind="host_down",severity="info"}', values: 1x20}
    alert_rule_test:
      - {eval_time: 35m, alertname: PlacementZoneNearlyFull}
      - eval_time: 75m
        alertname: PlacementZoneNearlyFull
        exp_alerts:
          - exp_labels: {severity: warning, zone: az1, resource_class: VCPU}
            exp_annotations: {summary: Zone "az1" uses 95% of its VCPU.}
      - eval_time: 75m
        alertname: PlacementFlavorRanOut
        exp_alerts:
          - exp_labels: {severity: warning, zone: az1, flavor: large}
            exp_annotations: {summary: No more large fits in zone "az1".}
      - eval_time: 75m
        alertname: PlacementFailoverAtRisk
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: For 1 of the hosts, a failure would leave servers with nowhere to go.
      - eval_time: 75m
        alertname: PlacementAuditErrors
        exp_alerts:
          - exp_labels: {severity: warning, kind: name_drift}
            exp_annotations: {summary: placement audit finds 2 of the kind name_drift.}
      - eval_time: 75m
        alertname: PlacementMetricsMissing
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: No node exporter serves the file of placement metrics.}

  # Both regions have a host a in a zone az1. Together they use only half of their CPUs.
  - interval: 5m
    input_series:
      - {series: 'placement_capacity{region="east",host="a",provider="a",zone="az1",resource_class="VCPU"}', values: 100x20}
      - {series: 'placement_used{region="east",host="a",provider="a",zone="az1",resource_class="VCPU"}', values: 95x20}
      - {series: 'placement_capacity{region="west",host="a",provider="a",zone="az1",resource_class="VCPU"}', values: 100x20}
      - {series: 'placement_used{region="west",host="a",provider="a",zone="az1",resource_class="VCPU"}', values: 5x20}
      - {series: 'placement_host_offline{region="east",host="a"}', values: 0x20}
      - {series: 'placement_host_offline{region="west",host="a"}', values: 0x9 1x10}
      - {series: 'placement_failover_survives{region="east",host="a"}', values: 0x20}
      - {series: 'placement_failover_survives{region="west",host="a"}', values: 0x20}
      - {series: 'placement_metrics_timestamp_seconds{region="east"}', values: 0+300x20}
      - {series: 'placement_metrics_timestamp_seconds{region="west"}', values: 0 stale}
    alert_rule_test:
      - eval_time: 75m
        alertname: PlacementZoneNearlyFull
        exp_alerts:
          - exp_labels: {severity: warning, region: east, zone: az1, resource_class: VCPU}
            exp_annotations: {summary: Zone "az1" uses 95% of its VCPU.}
      - eval_time: 75m
        alertname: PlacementFailoverAtRisk
        exp_alerts:
          - exp_labels: {severity: warning, region: east}
            exp_annotations: &one_host
              summary: For 1 of the hosts, a failure would leave servers with nowhere to go.
          - exp_labels: {severity: warning, region: west}
            exp_annotations: *one_host
      - eval_time: 75m
        alertname: PlacementMetricsMissing
        exp_alerts:
          - exp_labels: {severity: warning, region: west}
            exp_annotations: {summary: No node exporter serves the file of placement metrics.}

  # The only file goes, which is one alert and not two.
  - interval: 5m
    input_series:
      - {series: 'placement_metrics_timestamp_seconds{region="east"}', values: 0 stale}
    alert_rule_test:
      - eval_time: 75m
        alertname: PlacementMetricsMissing
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: No node exporter serves the file of placement metrics.}
