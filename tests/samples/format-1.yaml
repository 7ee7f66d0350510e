# Format 1 is promised for good: never edit this file to make a test pass.
format: 1
resource_classes: [CUSTOM_FPGA]
traits: [CUSTOM_GOLD, CUSTOM_SPARE]
providers:
  - name: cn1
    uuid: c0000000-0000-4000-8000-000000000001
    parent: null
    inventories:
      VCPU: {total: 64, reserved: 2, min_unit: 1, max_unit: 32, step_size: 1, allocation_ratio: 4.0}
      MEMORY_MB: 262144
    traits: [COMPUTE_NODE, CUSTOM_GOLD]
    aggregates: [a6000000-0000-4000-8000-000000000001]
  - name: cn1_fpga
    parent: cn1
    inventories:
      CUSTOM_FPGA: 2
  - name: pool
    uuid: c0000000-0000-4000-8000-000000000002
    inventories:
      DISK_GB: {total: 2000}
    traits: [MISC_SHARES_VIA_AGGREGATE]
    aggregates: [a6000000-0000-4000-8000-000000000001]
consumers:
  - uuid: 5e000000-0000-4000-8000-000000000001
    project_id: web
    user_id: deploy
    type: null
    allocations:
      cn1: {VCPU: 2}
      c0000000-0000-4000-8000-000000000002: {DISK_GB: 20}
  - uuid: 5e000000-0000-4000-8000-000000000002
    project_id: ml
    user_id: deploy
    type: INSTANCE
    allocations: {cn1: {MEMORY_MB: 4096}, cn1_fpga: {CUSTOM_FPGA: 1}}
