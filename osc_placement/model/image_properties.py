"""The properties of an image that Nova knows, and the values that it makes of them."""

from collections.abc import Mapping

# Any other property is the owner's own business, and may hold anything.
_PREFIXES = ("hw_", "img_hv_", "trait:")
_FLAGS = frozenset(
    {
        *("hw_boot_menu", "hw_ephemeral_encryption", "hw_firmware_stateless", "hw_ipxe_boot"),
        *("hw_locked_memory", "hw_mem_encryption", "hw_pmu", "hw_qemu_guest_agent", "hw_time_hpet"),
        *("hw_vif_multiqueue_enabled", "hw_virtio_packed_ring", "img_bdm_v2", "img_bittorrent"),
        *("img_cache_in_nova", "img_hide_hypervisor_id", "img_linked_clone", "img_use_agent"),
        *("os_require_quiesce", "os_skip_agent_inject_files_at_boot", "os_skip_agent_inject_ssh"),
    }
)
_NUMBERS = frozenset(
    {
        *("hw_cpu_cores", "hw_cpu_sockets", "hw_cpu_threads", "hw_cpu_max_cores"),
        *("hw_cpu_max_sockets", "hw_cpu_max_threads", "hw_device_id", "hw_maxphysaddr_bits"),
        *("hw_numa_nodes", "hw_redirected_usb_ports", "hw_serial_port_count", "hw_video_ram"),
        *("img_compression_level", "img_version"),
    }
)
_TEXTS = frozenset(
    {
        *("img_config_drive", "img_owner_id", "img_root_device_name"),
        *("os_admin_user", "os_distro", "os_secure_boot", "os_type"),
    }
)
_OLD_NAMES = {
    "architecture": "hw_architecture",
    "auto_disk_config": "hw_auto_disk_config",
    "cache_in_nova": "img_cache_in_nova",
    "hypervisor_type": "img_hv_type",
    "hypervisor_version_requires": "img_hv_requested_version",
    "ipxe_boot": "hw_ipxe_boot",
    "vm_mode": "hw_vm_mode",
    "vmware_disktype": "hw_disk_type",
    "vmware_linked_clone": "img_linked_clone",
    "vmware_ostype": "os_distro",
}
_ARCHITECTURES = {
    "amd64": "x86_64",
    **dict.fromkeys(("i386", "i486", "i586", "x86_32", "x86_32p"), "i686"),
}
#: Nova puts these in lower case, and has other words for some of their values.
_SYNONYMS: Mapping[str, Mapping[str, str]] = {
    "os_type": {},
    "hw_architecture": _ARCHITECTURES,
    "hw_emulation_architecture": _ARCHITECTURES,
    "img_hv_type": {"xapi": "xen"},
    "hw_vm_mode": {"pv": "xen", "hv": "hvm", "baremetal": "hvm"},
    "hw_scsi_model": {"lsilogicsas": "lsisas1068", "paravirtual": "vmpvscsi"},
    "hw_vif_model": {
        "virtuale1000": "e1000",
        "virtuale1000e": "e1000e",
        "virtualpcnet32": "pcnet",
        "virtualsriovethernetcard": "sriov",
        "virtualvmxnet": "vmxnet",
        "virtualvmxnet3": "vmxnet3",
    },
}


def scheduling_properties(body: Mapping[str, object]) -> dict[str, str]:
    """Those that can bear on scheduling, under today's names, which outrank the old ones."""
    renamed = {new: body[old] for old, new in _OLD_NAMES.items() if old in body}
    known = _FLAGS | _NUMBERS | _TEXTS
    return {
        key: str(value)
        for key, value in {**renamed, **body}.items()
        if (key.startswith(_PREFIXES) or key in known) and value is not None
    }


def as_nova_compares(key: str, value: str) -> str:
    """The text that must be in an aggregate's metadata. Nova skips a property that gives none."""
    if key in _FLAGS:
        return "True" if is_true(value) else ""
    if key in _NUMBERS and value.strip().isdecimal():
        return value.strip().lstrip("0")
    if key in _SYNONYMS:
        return _SYNONYMS[key].get(value.lower(), value.lower())
    return value


def is_true(text: str) -> bool:
    """Whether Nova reads an extra spec, an image's property or an alias's tag as a yes."""
    return text.strip().lower() in ("1", "t", "true", "on", "y", "yes")
