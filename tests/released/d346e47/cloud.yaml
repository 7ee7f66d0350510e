format: 1
resource_classes:
- CUSTOM_BAREMETAL_LARGE
- CUSTOM_BAREMETAL_OLD
- CUSTOM_FPGA
traits:
- CUSTOM_0
- CUSTOM_GOLD
- CUSTOM_RAID1
- CUSTOM_RETIRED
providers:
- name: ""
  uuid: "0d000000-0000-4000-8000-000000000000"
  parent: null
  inventories: {}
  traits: []
  aggregates: []
- name: " a: b #c '\"\\"
  uuid: "0d000000-0000-4000-8000-000000000004"
  parent: null
  inventories: {}
  traits: []
  aggregates: []
- name: "00000000-0000-4000-8000-000000000001"
  uuid: "0d000000-0000-4000-8000-000000000006"
  parent: "0d000000-0000-4000-8000-000000000005"
  inventories: {}
  traits: []
  aggregates: []
- name: "010"
  uuid: "0d000000-0000-4000-8000-000000000002"
  parent: "0d000000-0000-4000-8000-000000000001"
  inventories: {}
  traits: []
  aggregates: []
- name: b3000000-0000-4000-8000-000000000001
  uuid: b3000000-0000-4000-8000-000000000001
  parent: null
  inventories:
    CUSTOM_BAREMETAL_LARGE:
      total: 1
      reserved: 1
      min_unit: 1
      max_unit: 1
      step_size: 1
      allocation_ratio: 1.0
  traits:
  - COMPUTE_NODE
  - CUSTOM_RAID1
  aggregates: []
- name: b3000000-0000-4000-8000-000000000002
  uuid: b3000000-0000-4000-8000-000000000002
  parent: null
  inventories:
    CUSTOM_BAREMETAL_LARGE:
      total: 1
      reserved: 0
      min_unit: 1
      max_unit: 1
      step_size: 1
      allocation_ratio: 1.0
  traits:
  - COMPUTE_NODE
  - CUSTOM_RAID1
  aggregates: []
- name: ceph-pool
  uuid: c0000000-0000-4000-8000-000000000007
  parent: null
  inventories:
    DISK_GB:
      total: 2000
      reserved: 0
      min_unit: 1
      max_unit: 2000
      step_size: 1
      allocation_ratio: 1.0
  traits:
  - MISC_SHARES_VIA_AGGREGATE
  aggregates:
  - a6000000-0000-4000-8000-000000000003
- name: cn-new
  uuid: c0000000-0000-4000-8000-000000000006
  parent: null
  inventories: {}
  traits: []
  aggregates: []
- name: cn1
  uuid: c0000000-0000-4000-8000-000000000001
  parent: null
  inventories:
    MEMORY_MB:
      total: 131072
      reserved: 4096
      min_unit: 1
      max_unit: 131072
      step_size: 1
      allocation_ratio: 1.0
    VCPU:
      total: 32
      reserved: 0
      min_unit: 1
      max_unit: 32
      step_size: 1
      allocation_ratio: 4.0
  traits:
  - COMPUTE_NODE
  - CUSTOM_GOLD
  - HW_CPU_X86_AVX2
  aggregates:
  - a6000000-0000-4000-8000-000000000001
  - a6000000-0000-4000-8000-000000000003
- name: cn2
  uuid: c0000000-0000-4000-8000-000000000002
  parent: null
  inventories:
    MEMORY_MB:
      total: 131072
      reserved: 4096
      min_unit: 1
      max_unit: 131072
      step_size: 1
      allocation_ratio: 1.0
    VCPU:
      total: 32
      reserved: 0
      min_unit: 1
      max_unit: 32
      step_size: 1
      allocation_ratio: 4.0
  traits:
  - COMPUTE_NODE
  - HW_CPU_X86_AVX2
  aggregates:
  - a6000000-0000-4000-8000-000000000001
  - a6000000-0000-4000-8000-000000000003
- name: cn3
  uuid: c0000000-0000-4000-8000-000000000003
  parent: null
  inventories:
    DISK_GB:
      total: 900
      reserved: 0
      min_unit: 1
      max_unit: 900
      step_size: 1
      allocation_ratio: 1.0
    MEMORY_MB:
      total: 65536
      reserved: 4096
      min_unit: 1
      max_unit: 65536
      step_size: 1
      allocation_ratio: 1.0
    VCPU:
      total: 16
      reserved: 0
      min_unit: 1
      max_unit: 16
      step_size: 1
      allocation_ratio: 4.0
  traits:
  - COMPUTE_NODE
  - HW_CPU_X86_AVX2
  - STORAGE_DISK_SSD
  aggregates:
  - a6000000-0000-4000-8000-000000000002
- name: cn4
  uuid: c0000000-0000-4000-8000-000000000004
  parent: null
  inventories:
    DISK_GB:
      total: 1800
      reserved: 0
      min_unit: 1
      max_unit: 1800
      step_size: 1
      allocation_ratio: 1.0
    MEMORY_MB:
      total: 266240
      reserved: 4096
      min_unit: 1
      max_unit: 266240
      step_size: 1
      allocation_ratio: 1.0
    VCPU:
      total: 64
      reserved: 0
      min_unit: 1
      max_unit: 64
      step_size: 1
      allocation_ratio: 1.0
  traits:
  - COMPUTE_NODE
  - HW_CPU_X86_AVX2
  aggregates:
  - a6000000-0000-4000-8000-000000000002
- name: cn5
  uuid: c0000000-0000-4000-8000-000000000005
  parent: null
  inventories:
    DISK_GB:
      total: 900
      reserved: 0
      min_unit: 1
      max_unit: 900
      step_size: 1
      allocation_ratio: 1.0
    MEMORY_MB:
      total: 131072
      reserved: 4096
      min_unit: 1
      max_unit: 131072
      step_size: 1
      allocation_ratio: 1.0
    VCPU:
      total: 32
      reserved: 0
      min_unit: 1
      max_unit: 32
      step_size: 1
      allocation_ratio: 4.0
  traits:
  - COMPUTE_NODE
  - COMPUTE_STATUS_DISABLED
  - HW_CPU_X86_AVX2
  aggregates:
  - a6000000-0000-4000-8000-000000000002
- name: gpu1
  uuid: c0000000-0000-4000-8000-000000000008
  parent: null
  inventories:
    DISK_GB:
      total: 1800
      reserved: 0
      min_unit: 1
      max_unit: 1800
      step_size: 1
      allocation_ratio: 1.0
    MEMORY_MB:
      total: 262144
      reserved: 4096
      min_unit: 1
      max_unit: 262144
      step_size: 1
      allocation_ratio: 1.0
  traits:
  - COMPUTE_NODE
  - HW_CPU_X86_AVX2
  aggregates:
  - a6000000-0000-4000-8000-000000000002
- name: gpu1_gpu0
  uuid: c0000000-0000-4000-8000-000000000010
  parent: c0000000-0000-4000-8000-000000000009
  inventories:
    VGPU:
      total: 4
      reserved: 0
      min_unit: 1
      max_unit: 1
      step_size: 1
      allocation_ratio: 1.0
  traits: []
  aggregates: []
- name: gpu1_gpu1
  uuid: c0000000-0000-4000-8000-000000000012
  parent: c0000000-0000-4000-8000-000000000011
  inventories:
    VGPU:
      total: 4
      reserved: 0
      min_unit: 1
      max_unit: 1
      step_size: 1
      allocation_ratio: 1.0
  traits: []
  aggregates: []
- name: gpu1_numa0
  uuid: c0000000-0000-4000-8000-000000000009
  parent: c0000000-0000-4000-8000-000000000008
  inventories:
    VCPU:
      total: 24
      reserved: 0
      min_unit: 1
      max_unit: 24
      step_size: 1
      allocation_ratio: 2.0
  traits:
  - HW_NUMA_ROOT
  aggregates: []
- name: gpu1_numa1
  uuid: c0000000-0000-4000-8000-000000000011
  parent: c0000000-0000-4000-8000-000000000008
  inventories:
    VCPU:
      total: 24
      reserved: 0
      min_unit: 1
      max_unit: 24
      step_size: 1
      allocation_ratio: 2.0
  traits:
  - HW_NUMA_ROOT
  aggregates: []
- name: "no"
  uuid: "0d000000-0000-4000-8000-000000000001"
  parent: "0d000000-0000-4000-8000-000000000000"
  inventories: {}
  traits: []
  aggregates: []
- name: "null"
  uuid: "0d000000-0000-4000-8000-000000000003"
  parent: "0d000000-0000-4000-8000-000000000002"
  inventories: {}
  traits: []
  aggregates: []
- name: over-full
  uuid: f0000000-0000-4000-8000-000000000001
  parent: null
  inventories:
    CUSTOM_FPGA:
      total: 2147483647
      reserved: 0
      min_unit: 1
      max_unit: 2147483647
      step_size: 1
      allocation_ratio: 1.0e-05
    VCPU:
      total: 8
      reserved: 1
      min_unit: 2
      max_unit: 4
      step_size: 2
      allocation_ratio: 1.15
  traits:
  - CUSTOM_0
  aggregates:
  - "60000000000040008000000000000001"
  - A6000000-0000-4000-8000-00000000000B
  - a6000000-0000-4000-8000-00000000000a
- name: "\xDCn\xEF \u4E3B\u673A\ntwo\N\e[31m."
  uuid: "0d000000-0000-4000-8000-000000000005"
  parent: "0d000000-0000-4000-8000-000000000004"
  inventories: {}
  traits: []
  aggregates: []
consumers:
- uuid: "5e000000-0000-4000-8000-000000000001"
  project_id: web
  user_id: deploy
  type: null
  allocations:
    c0000000-0000-4000-8000-000000000001:
      MEMORY_MB: 4096
      VCPU: 2
    c0000000-0000-4000-8000-000000000007:
      DISK_GB: 50
- uuid: "5e000000-0000-4000-8000-000000000002"
  project_id: web
  user_id: deploy
  type: null
  allocations:
    c0000000-0000-4000-8000-000000000001:
      MEMORY_MB: 32768
      VCPU: 8
    c0000000-0000-4000-8000-000000000007:
      DISK_GB: 200
- uuid: "5e000000-0000-4000-8000-000000000003"
  project_id: web
  user_id: deploy
  type: null
  allocations:
    c0000000-0000-4000-8000-000000000001:
      MEMORY_MB: 49152
      VCPU: 16
    c0000000-0000-4000-8000-000000000007:
      DISK_GB: 400
- uuid: "5e000000-0000-4000-8000-000000000004"
  project_id: web
  user_id: deploy
  type: null
  allocations:
    c0000000-0000-4000-8000-000000000002:
      MEMORY_MB: 16384
      VCPU: 4
    c0000000-0000-4000-8000-000000000007:
      DISK_GB: 100
- uuid: "5e000000-0000-4000-8000-000000000005"
  project_id: web
  user_id: deploy
  type: null
  allocations:
    c0000000-0000-4000-8000-000000000003:
      DISK_GB: 200
      MEMORY_MB: 24576
      VCPU: 8
- uuid: "5e000000-0000-4000-8000-000000000006"
  project_id: analytics
  user_id: deploy
  type: null
  allocations:
    c0000000-0000-4000-8000-000000000004:
      DISK_GB: 400
      MEMORY_MB: 131072
      VCPU: 32
- uuid: "5e000000-0000-4000-8000-000000000007"
  project_id: analytics
  user_id: deploy
  type: null
  allocations:
    c0000000-0000-4000-8000-000000000004:
      DISK_GB: 400
      MEMORY_MB: 65536
      VCPU: 16
- uuid: "5e000000-0000-4000-8000-000000000008"
  project_id: analytics
  user_id: deploy
  type: null
  allocations:
    c0000000-0000-4000-8000-000000000004:
      DISK_GB: 400
      MEMORY_MB: 65536
      VCPU: 16
- uuid: "5e000000-0000-4000-8000-000000000009"
  project_id: ml
  user_id: deploy
  type: null
  allocations:
    c0000000-0000-4000-8000-000000000008:
      DISK_GB: 200
      MEMORY_MB: 65536
    c0000000-0000-4000-8000-000000000009:
      VCPU: 12
    c0000000-0000-4000-8000-000000000010:
      VGPU: 1
- uuid: "5e000000-0000-4000-8000-000000000010"
  project_id: analytics
  user_id: deploy
  type: null
  allocations:
    b3000000-0000-4000-8000-000000000001:
      CUSTOM_BAREMETAL_LARGE: 1
- uuid: "5f000000-0000-4000-8000-000000000000"
  project_id: ops
  user_id: me
  type: INSTANCE
  allocations:
    f0000000-0000-4000-8000-000000000001:
      CUSTOM_FPGA: 1
      VCPU: 5
- uuid: "5f000000-0000-4000-8000-000000000001"
  project_id: ops
  user_id: "1e3"
  type: MIGRATION
  allocations:
    f0000000-0000-4000-8000-000000000001:
      CUSTOM_FPGA: 1
      VCPU: 5
- uuid: "5f000000-0000-4000-8000-000000000002"
  project_id: "pr\xF8ject"
  user_id: "null"
  type: null
  allocations:
    f0000000-0000-4000-8000-000000000001:
      CUSTOM_FPGA: 1
      VCPU: 5
