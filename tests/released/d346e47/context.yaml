format: 2
resource_classes:
- CUSTOM_BAREMETAL_LARGE
- CUSTOM_BAREMETAL_OLD
traits:
- CUSTOM_GOLD
- CUSTOM_RAID1
- CUSTOM_RETIRED
providers:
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
context:
  nova_version: "2.103"
  flavors:
  - name: m1.small
    vcpus: 2
    ram_mb: 4096
    root_gb: 50
    ephemeral_gb: 10
    swap_mb: 512
    id: "1"
  - name: m1.medium
    vcpus: 4
    ram_mb: 16384
    root_gb: 100
    id: "2"
  - name: c1.large
    vcpus: 8
    ram_mb: 24576
    root_gb: 200
    id: "3"
  - name: m1.large
    vcpus: 8
    ram_mb: 32768
    root_gb: 200
    id: "4"
  - name: m1.xlarge
    vcpus: 16
    ram_mb: 49152
    root_gb: 400
    id: "5"
  - name: r1.large
    vcpus: 16
    ram_mb: 65536
    root_gb: 400
    id: "6"
  - name: r1.xlarge
    vcpus: 32
    ram_mb: 131072
    root_gb: 400
    id: "7"
  - name: g1.large
    vcpus: 12
    ram_mb: 65536
    root_gb: 200
    extra_specs:
      "resources:VGPU": "1"
    id: "8"
  - name: bm.large
    vcpus: 64
    ram_mb: 524288
    root_gb: 900
    extra_specs:
      "resources:CUSTOM_BAREMETAL_LARGE": "1"
      "resources:DISK_GB": "0"
      "resources:MEMORY_MB": "0"
      "resources:VCPU": "0"
    id: "9"
  hypervisors:
  - uuid: b3000000-0000-4000-8000-000000000001
    name: b3000000-0000-4000-8000-000000000001
    host: ironic1
    bare_metal: true
    driver: ironic
    version: 8002000
  - uuid: b3000000-0000-4000-8000-000000000002
    name: b3000000-0000-4000-8000-000000000002
    host: ironic1
    bare_metal: true
    driver: ironic
  - uuid: c0000000-0000-4000-8000-000000000001
    name: cn1
    host: cn1
    driver: QEMU
  - uuid: c0000000-0000-4000-8000-000000000002
    name: cn2
    host: cn2
    driver: QEMU
  - uuid: c0000000-0000-4000-8000-000000000003
    name: cn3
    host: cn3
    driver: QEMU
  - uuid: c0000000-0000-4000-8000-000000000004
    name: cn4
    host: cn4
    driver: QEMU
  - uuid: c0000000-0000-4000-8000-000000000005
    name: cn5
    host: cn5
    up: false
    enabled: false
    driver: QEMU
  - uuid: c0000000-0000-4000-8000-000000000008
    name: gpu1
    host: gpu1
    driver: QEMU
  aggregates:
  - uuid: a6000000-0000-4000-8000-000000000001
    name: rack1
    hosts:
    - cn1
    - cn2
    id: 1
  - uuid: a6000000-0000-4000-8000-000000000002
    name: rack2
    hosts:
    - cn3
    - cn4
    - cn5
    - gpu1
    id: 2
    zone: az2
    metadata:
      availability_zone: az2
  - uuid: a6000000-0000-4000-8000-000000000003
    name: ceph
    hosts:
    - cn1
    - cn2
    id: 3
    zone: az1
    metadata:
      availability_zone: az1
  groups:
  - uuid: "9a000000-0000-4000-8000-000000000001"
    name: web-tier
    policy: anti-affinity
    members:
    - "5e000000-0000-4000-8000-000000000001"
    - "5e000000-0000-4000-8000-000000000004"
    - "5e000000-0000-4000-8000-000000000011"
  - uuid: "9a000000-0000-4000-8000-000000000002"
    name: pairs
    policy: anti-affinity
    most_per_host: 2
  servers:
  - uuid: "5d000000-0000-4000-8000-000000000001"
    status: UNKNOWN
    unreachable: true
  - uuid: "5e000000-0000-4000-8000-000000000001"
    status: ACTIVE
    project_id: web
    user_id: deploy
    host: cn1
    node: cn1
    flavor:
      name: m1.small
      vcpus: 2
      ram_mb: 4096
      root_gb: 50
    image: "1a000000-0000-4000-8000-000000000001"
    name: web-1
    hints:
      group:
      - "9a000000-0000-4000-8000-000000000001"
    groups:
    - "9a000000-0000-4000-8000-000000000001"
  - uuid: "5e000000-0000-4000-8000-000000000002"
    status: ACTIVE
    project_id: web
    user_id: deploy
    host: cn1
    node: cn1
    flavor:
      name: m1.large
      vcpus: 8
      ram_mb: 32768
      root_gb: 200
    image: "1a000000-0000-4000-8000-000000000001"
    has_volumes: true
    name: db-1
    zone: az1
    zone_is_sure: false
    hints: {}
  - uuid: "5e000000-0000-4000-8000-000000000003"
    status: ACTIVE
    project_id: web
    user_id: deploy
    host: cn1
    node: cn1
    task: image_uploading
    flavor:
      name: m1.xlarge
      vcpus: 16
      ram_mb: 49152
      root_gb: 400
    image: "1a000000-0000-4000-8000-000000000001"
    name: db-2
    image_properties:
      hw_disk_bus: scsi
    hints: {}
  - uuid: "5e000000-0000-4000-8000-000000000004"
    status: ACTIVE
    project_id: web
    user_id: deploy
    host: cn2
    node: cn2
    flavor:
      name: m1.medium
      vcpus: 4
      ram_mb: 16384
      root_gb: 100
    image: "1a000000-0000-4000-8000-000000000001"
    name: web-2
    hints: {}
  - uuid: "5e000000-0000-4000-8000-000000000005"
    status: ACTIVE
    project_id: web
    user_id: deploy
    host: cn3
    node: cn3
    flavor:
      name: c1.large
      vcpus: 8
      ram_mb: 24576
      root_gb: 200
    image: "1a000000-0000-4000-8000-000000000001"
    name: cache-1
    hints: {}
  - uuid: "5e000000-0000-4000-8000-000000000006"
    status: ACTIVE
    project_id: analytics
    user_id: deploy
    host: cn4
    node: cn4
    flavor:
      name: r1.xlarge
      vcpus: 32
      ram_mb: 131072
      root_gb: 400
    image: "1a000000-0000-4000-8000-000000000001"
    name: spark-1
    hints: {}
  - uuid: "5e000000-0000-4000-8000-000000000007"
    status: ACTIVE
    project_id: analytics
    user_id: deploy
    host: cn4
    node: cn4
    flavor:
      name: r1.large
      vcpus: 16
      ram_mb: 65536
      root_gb: 400
    image: "1a000000-0000-4000-8000-000000000001"
    name: spark-2
    hints: {}
  - uuid: "5e000000-0000-4000-8000-000000000008"
    status: ACTIVE
    project_id: analytics
    user_id: deploy
    host: cn4
    node: cn4
    flavor:
      name: r1.large
      vcpus: 16
      ram_mb: 65536
      root_gb: 400
    image: "1a000000-0000-4000-8000-000000000001"
    name: spark-3
    hints: {}
  - uuid: "5e000000-0000-4000-8000-000000000009"
    status: ACTIVE
    project_id: ml
    user_id: deploy
    host: gpu1
    node: gpu1
    flavor:
      name: g1.large
      vcpus: 12
      ram_mb: 65536
      root_gb: 200
      extra_specs:
        "resources:VGPU": "1"
    image: "1a000000-0000-4000-8000-000000000001"
    name: train-1
    hints: {}
  - uuid: "5e000000-0000-4000-8000-000000000010"
    status: ACTIVE
    project_id: analytics
    user_id: deploy
    host: ironic1
    node: b3000000-0000-4000-8000-000000000001
    flavor:
      name: bm.large
      vcpus: 64
      ram_mb: 524288
      root_gb: 900
      extra_specs:
        "resources:CUSTOM_BAREMETAL_LARGE": "1"
        "resources:DISK_GB": "0"
        "resources:MEMORY_MB": "0"
        "resources:VCPU": "0"
    image: "1a000000-0000-4000-8000-000000000001"
    name: archive-1
    hints: {}
  - uuid: "5e000000-0000-4000-8000-000000000011"
    status: ERROR
    project_id: web
    user_id: deploy
    flavor:
      name: m1.medium
      vcpus: 4
      ram_mb: 16384
      root_gb: 100
    image: "1a000000-0000-4000-8000-000000000001"
    name: web-3
    zone: az1
    hints: {}
    found_no_host: true
  migrations:
  - uuid: "31000000-0000-4000-8000-000000000001"
    server: "5d000000-0000-4000-8000-000000000001"
    status: running
    kind: live-migration
  images:
  - id: "1a000000-0000-4000-8000-000000000001"
    name: ubuntu-24.04
    disk_format: qcow2
  - id: "1a000000-0000-4000-8000-000000000002"
    name: gold-appliance
    disk_format: raw
    properties:
      "trait:CUSTOM_GOLD": required
  projects:
    analytics: analytics
    ml: ml
    web: web
  nodes:
    b3000000-0000-4000-8000-000000000001: metal1
    b3000000-0000-4000-8000-000000000002: metal2
