"""The scheduler's options, from nova.conf. No message quotes the file, which holds passwords."""

import json
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from osc_placement.api import InvalidInput
from osc_placement.model.ownership import DEFAULT_ZONE

DEFAULT_FILTERS = (
    "ComputeFilter",
    "ComputeCapabilitiesFilter",
    "ImagePropertiesFilter",
    "ServerGroupAntiAffinityFilter",
    "ServerGroupAffinityFilter",
)


@dataclass(frozen=True)
class Settings:
    """Each has Nova's default."""

    #: Whether they come from a file. Otherwise some are guessed from what the cloud holds.
    are_given: bool = False
    limits_tenants: bool = False
    requires_tenant_aggregate: bool = False
    isolates_aggregates: bool = False
    asks_image_type: bool = False
    asks_image_devices: bool = False
    asks_routed_networks: bool = False
    #: None is the default of the release.
    asks_zone: bool | None = None
    falls_back_to_vcpu: bool = True
    has_pci_in_placement: bool = False
    compares_versions: bool = True
    default_zone: str = DEFAULT_ZONE
    default_architecture: str = ""
    image_namespace: str = ""
    filters: tuple[str, ...] = DEFAULT_FILTERS
    #: Each alias's definitions, by its name.
    aliases: Mapping[str, list[Mapping[str, str]]] = field(default_factory=dict)


def read_settings(path: str) -> Settings:
    from oslo_config import types

    sections = _parse(path)

    def read(section: str, key: str, convert: Callable[[str], Any], default: Any) -> Any:
        try:
            given = sections.get(section, {}).get(key)
            return convert(given[-1]) if given else default
        except ValueError:
            raise InvalidInput(f"{path}: [{section}] {key} has no valid value.") from None

    def flag(section: str, key: str, default: bool | None = False) -> Any:
        return read(section, key, types.Boolean(), default)

    names, text = types.List(types.String(regex=r"^\w*\Z")), types.String()
    image_rule = "aggregate_image_properties_isolation"
    namespace = read("filter_scheduler", f"{image_rule}_namespace", text, "")
    separator = read("filter_scheduler", f"{image_rule}_separator", text, ".")
    return Settings(
        are_given=True,
        limits_tenants=flag("scheduler", "limit_tenants_to_placement_aggregate"),
        requires_tenant_aggregate=flag("scheduler", "placement_aggregate_required_for_tenants"),
        isolates_aggregates=flag("scheduler", "enable_isolated_aggregate_filtering"),
        asks_image_type=flag("scheduler", "query_placement_for_image_type_support"),
        asks_image_devices=flag("scheduler", "image_metadata_prefilter"),
        asks_routed_networks=flag("scheduler", "query_placement_for_routed_network_aggregates"),
        asks_zone=flag("scheduler", "query_placement_for_availability_zone", None),
        falls_back_to_vcpu=not flag("workarounds", "disable_fallback_pcpu_query"),
        has_pci_in_placement=flag("filter_scheduler", "pci_in_placement"),
        compares_versions=not flag("workarounds", "skip_hypervisor_version_check_on_lm"),
        default_zone=read("DEFAULT", "default_availability_zone", text, DEFAULT_ZONE),
        default_architecture=read(
            "filter_scheduler", "image_properties_default_architecture", text, ""
        ),
        image_namespace=namespace and namespace + separator,
        filters=(
            *filter(None, read("filter_scheduler", "enabled_filters", names, DEFAULT_FILTERS)),
        ),
        aliases=_aliases(path, sections.get("pci", {}).get("alias", [])),
    )


def _parse(path: str) -> dict[str, dict[str, list[str]]]:
    """Only the parser is used: a whole ConfigOpts would also follow the file to other sources."""
    from oslo_config import cfg, iniparser

    try:
        content = Path(path).read_bytes()
        lines = re.split(r"\r\n|\r|\n", content.decode(json.detect_encoding(content), "replace"))
        sections: dict[str, dict[str, list[str]]] = {}
        iniparser.BaseParser.parse(cfg.ConfigParser(path, sections), lines)
    except OSError as error:
        raise InvalidInput(f"Cannot read {path}: {error.strerror}.") from None
    except iniparser.ParseError as error:
        why = "it is not a [section], an 'option = value' within one, or a comment"
        raise InvalidInput(f"{path}, line {error.lineno}: {why}.") from None
    if not sections:
        raise InvalidInput(f"{path} has no section, so it is not a nova.conf.")
    merged: dict[str, dict[str, list[str]]] = {}
    for name, options in sections.items():
        section = merged.setdefault(name if name == "DEFAULT" else name.lower(), {})
        for key, given in options.items():
            section.setdefault(key, []).extend(given)
    return merged


def _aliases(path: str, lines: list[str]) -> dict[str, list[Mapping[str, str]]]:
    aliases: dict[str, list[Mapping[str, str]]] = {}
    for number, line in enumerate(filter(None, lines), start=1):
        try:
            alias = {key: str(value) for key, value in json.loads(line).items()}
            aliases.setdefault(alias["name"].strip(), []).append(alias)
        except (ValueError, KeyError, AttributeError, RecursionError):
            why = "is not a JSON object with a name"
            raise InvalidInput(f"{path}: [pci] alias number {number} {why}.") from None
    return aliases
