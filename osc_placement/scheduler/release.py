"""Which Nova a cloud runs, as far as its highest microversion tells."""

from dataclasses import dataclass

from osc_placement.api import Version

# The last number of each release's highest microversion, from Nova 18 (Rocky) on.
_FIRST = 18
_HIGHEST = (65, 72, 79, 87, 87, 88, 90, 90, 93, 95, 95, 96, 96, 100, 100, 103, 104)

#: The release that began to ask for each of these traits by itself.
TRAIT_SINCE = {
    "COMPUTE_ACCELERATORS": 21,
    "COMPUTE_SECURITY_TPM_1_2": 22,
    "COMPUTE_SECURITY_TPM_2_0": 22,
    "COMPUTE_SECURITY_UEFI_SECURE_BOOT": 23,
    "COMPUTE_SOCKET_PCI_NUMA_AFFINITY": 23,
    **{f"COMPUTE_EPHEMERAL_ENCRYPTION{end}": 26 for end in ("", "_PLAIN", "_LUKS", "_LUKSV2")},
    "COMPUTE_ADDRESS_SPACE_EMULATED": 29,
    "COMPUTE_ADDRESS_SPACE_PASSTHROUGH": 29,
    "COMPUTE_NET_VIRTIO_PACKED": 29,
    "COMPUTE_SECURITY_STATELESS_FIRMWARE": 30,
    "COMPUTE_SECURITY_TPM_CRB": 30,
    "COMPUTE_SECURITY_TPM_TIS": 30,
    "COMPUTE_SOUND_MODEL_VIRTIO": 32,
    "HW_CPU_X86_AMD_SEV": 32,
    "HW_CPU_X86_AMD_SEV_ES": 32,
    **{f"COMPUTE_SECURITY_TPM_SECRET_SECURITY_{k}": 33 for k in ("USER", "HOST", "DEPLOYMENT")},
    "OWNER_NOVA": 34,
}


@dataclass(frozen=True)
class Release:
    """A range of Nova's releases, since some releases have the same highest microversion."""

    least: int = 0
    most: int = 999

    @classmethod
    def of(cls, microversion: str | None) -> "Release":
        if microversion is None:
            return cls()
        minor = Version.parse(microversion).minor
        releases = list(enumerate(_HIGHEST, start=_FIRST))
        least = min((release for release, top in releases if top >= minor), default=releases[-1][0])
        most = max((release for release, top in releases if top == minor), default=least)
        return cls(least, most)

    def has(self, since: int) -> bool | None:
        """Whether it has what came with that release. None if that can't be told."""
        if self.least >= since:
            return True
        return False if self.most < since else None
