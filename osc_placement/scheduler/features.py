"""Extra specs that switch on a feature, and the classes and traits that each then needs."""

import re
from collections import Counter
from collections.abc import Mapping

from osc_placement.scheduler.draft import Rejected, RequestDraft, Specs

#: These add a trait, yet most of what they ask for is settled outside Placement.
PARTLY_JUDGED = frozenset({"accel:device_profile", "hw:pci_numa_affinity_policy"})

#: For each spec, every value that Nova allows, with the trait that it needs, if any.
_TRAIT_BY_VALUE: dict[str, dict[str, str | None]] = {
    "hw:pci_numa_affinity_policy": {
        "required": None,
        "preferred": None,
        "legacy": None,
        "socket": "COMPUTE_SOCKET_PCI_NUMA_AFFINITY",
    },
    "os:secure_boot": {
        "required": "COMPUTE_SECURITY_UEFI_SECURE_BOOT",
        "optional": None,
        "disabled": None,
    },
    "hw:maxphysaddr_mode": {
        "passthrough": "COMPUTE_ADDRESS_SPACE_PASSTHROUGH",
        "emulate": "COMPUTE_ADDRESS_SPACE_EMULATED",
    },
}
_MEMORY_ENCRYPTION_TRAITS = {
    "amd-sev": "HW_CPU_X86_AMD_SEV",
    "amd-sev-es": "HW_CPU_X86_AMD_SEV_ES",
    "amd-sev-snp": "HW_CPU_X86_AMD_SEV_SNP",
    "intel-tdx": "HW_CPU_X86_INTEL_TDX",
}
_SOUND_MODELS = ("sb16", "es1370", "pcspk", "ac97", "ich6", "ich9", "usb", "virtio")


def add_features(draft: RequestDraft, specs: Specs, image: Mapping[str, str]) -> None:
    is_uefi = image.get("hw_firmware_type") == "uefi"
    if is_uefi and Specs(image).flag("hw_firmware_stateless"):
        draft.main.required.add("COMPUTE_SECURITY_STATELESS_FIRMWARE")
    for key, traits in _TRAIT_BY_VALUE.items():
        if trait := traits.get(specs.choice(key, traits)):
            draft.main.required.add(trait)
    _add_memory_encryption(draft, specs, is_uefi)
    _add_persistent_memory(draft, specs)
    _add_tpm(draft, specs)
    _add_driver_abilities(draft, specs)


def _add_memory_encryption(draft: RequestDraft, specs: Specs, is_uefi: bool) -> None:
    if specs.flag("hw:mem_encryption"):
        model = specs.choice("hw:mem_encryption_model", _MEMORY_ENCRYPTION_TRAITS) or "amd-sev"
        draft.main.resources["MEM_ENCRYPTION_CONTEXT"] = 1
        draft.main.required.add(_MEMORY_ENCRYPTION_TRAITS[model])
        if not is_uefi:
            draft.image_needs.append("hw_firmware_type=uefi (for hw:mem_encryption)")


def _add_persistent_memory(draft: RequestDraft, specs: Specs) -> None:
    labels = filter(None, map(str.strip, specs.text("hw:pmem").split(",")))
    names = (re.sub("[^0-9A-Za-z]+", "_", f"CUSTOM_PMEM_NAMESPACE_{label}") for label in labels)
    draft.main.resources.update(Counter(name.upper() for name in names))


def _add_tpm(draft: RequestDraft, specs: Specs) -> None:
    version = specs.choice("hw:tpm_version", ("1.2", "2.0"))
    if not version:
        return
    model = specs.choice("hw:tpm_model", ("tpm-tis", "tpm-crb")) or "tpm-tis"
    if model == "tpm-crb" and version != "2.0":
        raise Rejected("hw:tpm_model=tpm-crb needs hw:tpm_version=2.0")
    keeper = specs.choice("hw:tpm_secret_security", ("user", "host", "deployment")) or "user"
    draft.main.required.add(f"COMPUTE_SECURITY_TPM_{version.replace('.', '_')}")
    draft.main.required.add(f"COMPUTE_SECURITY_TPM_{model.removeprefix('tpm-').upper()}")
    draft.root_required.add(f"COMPUTE_SECURITY_TPM_SECRET_SECURITY_{keeper.upper()}")


def _add_driver_abilities(draft: RequestDraft, specs: Specs) -> None:
    if specs.text("accel:device_profile"):
        draft.root_required.add("COMPUTE_ACCELERATORS")
    if specs.flag("hw:virtio_packed_ring"):
        draft.root_required.add("COMPUTE_NET_VIRTIO_PACKED")
    if specs.choice("hw:sound_model", _SOUND_MODELS) == "virtio":
        draft.root_required.add("COMPUTE_SOUND_MODEL_VIRTIO")
    if specs.flag("hw:ephemeral_encryption"):
        draft.root_required.add("COMPUTE_EPHEMERAL_ENCRYPTION")
        if kind := specs.choice("hw:ephemeral_encryption_format", ("plain", "luks", "luksv2")):
            draft.root_required.add(f"COMPUTE_EPHEMERAL_ENCRYPTION_{kind.upper()}")
