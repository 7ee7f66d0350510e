# promtool test rules placement.trends.test.yml
rule_files: [placement.rules.yml]
evaluation_interval: 1h
tests:
  # Each uses 24 more a day. After four days east has 240 left, and west 744: enough for 31 days.
  - interval: 1h
    input_series:
      - {series: 'placement_capacity{region="east",zone="az1",host="a",resource_class="VCPU"}', values: 336x96}
      - {series: 'placement_used{region="east",zone="az1",host="a",resource_class="VCPU"}', values: 0+1x96}
      - {series: 'placement_capacity{region="west",zone="az1",host="a",resource_class="VCPU"}', values: 840x96}
      - {series: 'placement_used{region="west",zone="az1",host="a",resource_class="VCPU"}', values: 0+1x96}
    alert_rule_test:
      # There is too little history yet.
      - {eval_time: 70h, alertname: PlacementZoneRunsOutSoon}
      - eval_time: 96h
        alertname: PlacementZoneRunsOutSoon
        exp_alerts:
          - exp_labels: {severity: warning, region: east, zone: az1, resource_class: VCPU}
            exp_annotations:
              summary: At this rate, zone "az1" runs out of VCPU in 10.0 days.

  # Usage that is flat or falls never runs out, however little is left.
  - interval: 1h
    input_series:
      - {series: 'placement_capacity{region="east",zone="flat",host="a",resource_class="VCPU"}', values: 100x96}
      - {series: 'placement_used{region="east",zone="flat",host="a",resource_class="VCPU"}', values: 99x96}
      - {series: 'placement_capacity{region="east",zone="full",host="b",resource_class="VCPU"}', values: 100x96}
      - {series: 'placement_used{region="east",zone="full",host="b",resource_class="VCPU"}', values: 100x96}
      - {series: 'placement_capacity{region="east",zone="falling",host="c",resource_class="VCPU"}', values: 100x96}
      - {series: 'placement_used{region="east",zone="falling",host="c",resource_class="VCPU"}', values: 100-1x96}
    alert_rule_test:
      - {eval_time: 96h, alertname: PlacementZoneRunsOutSoon}

  # A host is disabled. Its room no longer counts, but the loss of that room is no trend.
  - interval: 1h
    input_series:
      - {series: 'placement_capacity{region="east",zone="flat",host="a",resource_class="VCPU"}', values: 100x96}
      - {series: 'placement_used{region="east",zone="flat",host="a",resource_class="VCPU"}', values: 99x96}
      - {series: 'placement_capacity{region="east",zone="flat",host="b",resource_class="VCPU"}', values: 9000x96}
      - {series: 'placement_used{region="east",zone="flat",host="b",resource_class="VCPU"}', values: 0x96}
      - {series: 'placement_capacity{region="east",zone="rising",host="c",resource_class="VCPU"}', values: 216x96}
      - {series: 'placement_used{region="east",zone="rising",host="c",resource_class="VCPU"}', values: 0+1x96}
      - {series: 'placement_capacity{region="east",zone="rising",host="d",resource_class="VCPU"}', values: 9000x96}
      - {series: 'placement_used{region="east",zone="rising",host="d",resource_class="VCPU"}', values: 0x96}
      - {series: 'placement_host_offline{region="east",host="b"}', values: 0x89 1x6}
      - {series: 'placement_host_offline{region="east",host="d"}', values: 0x89 1x6}
    alert_rule_test:
      - {eval_time: 89h, alertname: PlacementZoneRunsOutSoon}
      - eval_time: 96h
        alertname: PlacementZoneRunsOutSoon
        exp_alerts:
          - exp_labels: {severity: warning, region: east, zone: rising, resource_class: VCPU}
            exp_annotations:
              summary: At this rate, zone "rising" runs out of VCPU in 5.0 days.

  # A host that holds more than its capacity takes no room from another.
  - interval: 1h
    input_series:
      - {series: 'placement_capacity{region="east",zone="az1",host="a",resource_class="VCPU"}', values: 144x96}
      - {series: 'placement_used{region="east",zone="az1",host="a",resource_class="VCPU"}', values: 0+1x96}
      - {series: 'placement_capacity{region="east",zone="az1",host="b",resource_class="VCPU"}', values: 100x96}
      - {series: 'placement_used{region="east",zone="az1",host="b",resource_class="VCPU"}', values: 200x96}
    alert_rule_test:
      - eval_time: 96h
        alertname: PlacementZoneRunsOutSoon
        exp_alerts:
          - exp_labels: {severity: warning, region: east, zone: az1, resource_class: VCPU}
            exp_annotations:
              summary: At this rate, zone "az1" runs out of VCPU in 2.0 days.
