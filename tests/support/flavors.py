"""Flavors as Nova's API shows them: one by one, or drawn at random."""

import random

CUSTOM_CLASSES = ("CUSTOM_BAREMETAL_LARGE", "CUSTOM_LICENSE")
PMEM_CLASSES = ("CUSTOM_PMEM_NAMESPACE_SMALL", "CUSTOM_PMEM_NAMESPACE_4_GB")
CUSTOM_TRAITS = ("CUSTOM_GOLD", "CUSTOM_RAID1")
_CLASSES = ("VCPU", "PCPU", "MEMORY_MB", "DISK_GB", "VGPU", "VGPU", "FPGA", *CUSTOM_CLASSES)
_TRAITS = ("HW_CPU_X86_AVX2", "STORAGE_DISK_SSD", "HW_CPU_HYPERTHREADING", *CUSTOM_TRAITS)
_FLAGS = ("true", "True", " YES ", "1", "on", "t", "y", "false", "0", "maybe", "")
_MALFORMED = (
    ("resources:VGPU", "many"),
    ("resources:VCPU", "-1"),
    ("resources:DISK_GB", "1.5"),
    ("resources:MEMORY_MB", ""),
    ("resources:GPU", "1"),
    ("resources:vcpu", "1"),
    ("resources:", "1"),
    ("resources7:NOTHING", "1"),
    ("resources.a:VGPU", "1"),
    (f"resources{'x' * 65}:VGPU", "1"),
    ("trait:CUSTOM_GOLD", "preferred"),
    ("trait:CUSTOM_RAID1", "Required"),
    ("trait8:CUSTOM_GOLD", ""),
    ("group_policy", "apart"),
)
_UNJUDGED = (
    ("hw:numa_nodes", "1"),
    ("hw:mem_page_size", "large"),
    ("quota:disk_read_iops_sec", "100"),
    ("aggregate_instance_extra_specs:ssd", "true"),
    ("resources", "1"),
    ("Resources:VGPU", "1"),
)


def flavor_body(name="small", specs=(), *, vcpus=2, ram=2048, disk=20, ephemeral=0, swap=0, **more):
    """With ``specs=None`` they are hidden."""
    shown = {} if specs is None else {"extra_specs": dict(specs)}
    return {
        "id": f"id-of-{name}",
        "name": name,
        "vcpus": vcpus,
        "ram": ram,
        "disk": disk,
        "OS-FLV-EXT-DATA:ephemeral": ephemeral,
        "swap": swap or "",
        **shown,
        **more,
    }


def random_flavors(seed, count):
    """Most can be booted. Each also has the key ``boot_from_volume``."""
    rng = random.Random(seed)
    return [_flavor(rng, f"flavor-{number}") for number in range(count)]


def _flavor(rng, name):
    vcpus = rng.choice((1, 2, 4, 4, 8, 32))
    specs = {}
    for chance, part in (
        (0.5, _cpu_policy(rng, vcpus)),
        (0.4, _groups(rng)),
        (0.08, _bare_metal(rng)),
        (0.7, _features(rng)),
        (0.25, dict(rng.sample(_MALFORMED, 2))),
        (0.25, dict(rng.sample(_UNJUDGED, 2))),
    ):
        if rng.random() < chance:
            specs |= part
    return flavor_body(
        name,
        rng.sample(sorted(specs.items()), len(specs)),
        vcpus=vcpus,
        ram=rng.choice((512, 2048, 65536)),
        disk=rng.choice((0, 1, 40)),
        ephemeral=rng.choice((0, 0, 10)),
        swap=rng.choice((0, 0, 1, 512, 1023, 1024, 1025, 4096)),
        boot_from_volume=rng.random() < 0.3,
    )


def _pick(rng, *values):
    return rng.choice((*values * 12, "", "nonsense"))


def _some(rng, chance, specs):
    return {key: value for key, value in specs.items() if rng.random() < chance}


def _mask(rng, vcpus):
    low, high = sorted(rng.randrange(vcpus) for _ in range(2))
    plain = (f"{low}", f"^{low}", f"{low}-{high}", f" ^{low}-{high}", f"{high}, {low},")
    mixed = (f"0-{vcpus - 1},^{high}", f"0-{vcpus + 3},^{high}-{vcpus + 3}", f"^{vcpus},^0")
    broken = (f"{vcpus}", f"{high + 1}-{low}", "-1", "a", "1-", "^", "0,^0")
    return rng.choice((*plain * 4, *mixed * 3, *broken))


def _cpu_policy(rng, vcpus):
    realtime = {"hw:cpu_realtime": "yes"} | _some(
        rng, 0.8, {"hw:cpu_realtime_mask": _mask(rng, vcpus)}
    )
    masked = {"hw:cpu_dedicated_mask": _mask(rng, vcpus)}
    emulator = {"hw:emulator_threads_policy": _pick(rng, "isolate", "share")}
    threads = {"hw:cpu_thread_policy": _pick(rng, "isolate", "require", "prefer")}
    dedicated, mixed = {"hw:cpu_policy": "dedicated"}, {"hw:cpu_policy": "mixed"}
    anything = {"hw:cpu_policy": _pick(rng, "shared", "dedicated", "mixed")} | realtime | masked
    policy = rng.choice(
        (
            dedicated,
            dedicated | realtime,
            mixed | masked,
            mixed | realtime,
            {"resources:PCPU": str(vcpus + rng.randrange(2))},
            _some(rng, 0.5, anything),
        )
    )
    return policy | _some(rng, 0.4, emulator | threads)


def _groups(rng):
    specs = _some(rng, 0.85, {"group_policy": rng.choice(("none", "isolate"))})
    for suffix in rng.sample(("", "", "1", "2", "10", "_gpu", "-A", "0"), rng.randint(1, 3)):
        for name in rng.sample(_CLASSES, rng.choice((0, 1, 1, 1, 1, 1, 2, 2))):
            specs[f"resources{suffix}:{name}"] = rng.choice(("0", "1", "1", "2", " 4", "+8", "016"))
        for name in rng.sample(_TRAITS, rng.choice((0, 0, 1, 2))):
            specs[f"trait{suffix}:{name}"] = rng.choice(("required", "forbidden"))
    return specs


def _bare_metal(rng):
    zeros = {f"resources:{name}": "0" for name in ("VCPU", "MEMORY_MB", "DISK_GB")}
    return zeros | _some(rng, 0.9, {"resources:CUSTOM_BAREMETAL_LARGE": "1"})


def _features(rng):
    features = (
        {
            "hw:mem_encryption": rng.choice(_FLAGS),
            "hw:mem_encryption_model": _pick(
                rng, "amd-sev", "amd-sev-es", "amd-sev-snp", "intel-tdx"
            ),
        },
        {
            "hw:tpm_version": _pick(rng, "1.2", "2.0", "2.0"),
            "hw:tpm_model": _pick(rng, "tpm-tis", "tpm-crb"),
            "hw:tpm_secret_security": _pick(rng, "user", "host", "deployment"),
        },
        {
            "hw:ephemeral_encryption": rng.choice(_FLAGS),
            "hw:ephemeral_encryption_format": _pick(rng, "plain", "luks", "luksv2"),
        },
        {"hw:pmem": rng.choice(("SMALL", "small, SMALL", "4-GB,,SMALL,4 _gb", " , "))},
        {"hw:pci_numa_affinity_policy": _pick(rng, "socket", "required", "preferred", "legacy")},
        {"os:secure_boot": _pick(rng, "required", "optional", "disabled")},
        {"hw:maxphysaddr_mode": _pick(rng, "passthrough", "emulate")},
        {"hw:sound_model": _pick(rng, "virtio", "virtio", "ich9", "usb")},
        {"hw:virtio_packed_ring": rng.choice(_FLAGS)},
        {"accel:device_profile": rng.choice(("fpga", "fpga", ""))},
    )
    chosen = rng.sample(features, rng.randint(1, 3))
    return _some(rng, 0.8, {key: value for feature in chosen for key, value in feature.items()})
