"""Reads ``Settings`` from nova.conf. No message quotes the file, which holds passwords."""

import glob
import json
import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from osc_placement.api import InvalidInput
from osc_placement.model.ownership import DEFAULT_ZONE
from osc_placement.model.settings import DEFAULT_FILTERS, QuotaSettings, Settings


class _Value(NamedTuple):
    """What one line gives an option."""

    path: str
    text: str


#: Each option's values, in the order that they were read, by its section and its name.
_Options = dict[tuple[str, str], list[_Value]]


def read_settings(*paths: str) -> Settings:
    """A later file outranks an earlier one, and a folder is read as nova.conf.d is."""
    from oslo_config import types

    options = _layered(paths)

    def read(section: str, key: str, convert: Callable[[str], Any], default: Any) -> Any:
        if not (given := options.get((section, key))):
            return default
        try:
            return convert(given[-1].text)
        except (ValueError, TypeError):
            raise InvalidInput(f"{given[-1].path}: [{section}] {key} has no valid value.") from None

    def flag(section: str, key: str, default: bool | None = False) -> Any:
        return read(section, key, types.Boolean(), default)

    def limit(key: str, least: int, default: int) -> Any:
        given = read("filter_scheduler", key, types.Integer(min=least), None)
        return default if given is None else given

    names, text = types.List(types.String(regex=r"^\w*\Z")), types.String()
    image_rule = "aggregate_image_properties_isolation"
    namespace = read("filter_scheduler", f"{image_rule}_namespace", text, "")
    separator = read("filter_scheduler", f"{image_rule}_separator", text, ".")
    strategy = types.String(choices=("require", "ignore"))
    quotas = QuotaSettings(
        are_unified=read("quota", "driver", text, "") == "nova.quota.UnifiedLimitsDriver",
        requires_listed=read("quota", "unified_limits_resource_strategy", strategy, "") != "ignore",
        listed=(
            *read("quota", "unified_limits_resource_list", types.List(), QuotaSettings.listed),
        ),
        counts_pcpu_as_vcpu=flag("workarounds", "unified_limits_count_pcpu_as_vcpu"),
    )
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
        packs_numa_cells=flag("compute", "packing_host_numa_cells_allocation_strategy", None),
        compares_versions=not flag("workarounds", "skip_hypervisor_version_check_on_lm"),
        default_zone=read("DEFAULT", "default_availability_zone", text, DEFAULT_ZONE),
        schedule_zone=read("DEFAULT", "default_schedule_zone", text, None) or None,
        most_candidates=read("scheduler", "max_placement_results", types.Integer(min=1), None)
        or Settings.most_candidates,
        default_architecture=read(
            "filter_scheduler", "image_properties_default_architecture", text, ""
        ),
        image_namespace=namespace and namespace + separator,
        most_servers=limit("max_instances_per_host", 1, Settings.most_servers),
        most_io_operations=limit("max_io_ops_per_host", 0, Settings.most_io_operations),
        isolated_images=frozenset(read("filter_scheduler", "isolated_images", types.List(), ())),
        isolated_hosts=frozenset(read("filter_scheduler", "isolated_hosts", types.List(), ())),
        restricts_isolated_hosts=flag(
            "filter_scheduler", "restrict_isolated_hosts_to_isolated_images", True
        ),
        filters=(
            *filter(None, read("filter_scheduler", "enabled_filters", names, DEFAULT_FILTERS)),
        ),
        aliases=_aliases(options),
        resizes_on_same_host=flag("DEFAULT", "allow_resize_to_same_host"),
        quotas=quotas,
    )


def _layered(paths: Iterable[str]) -> _Options:
    options: _Options = {}
    for path in paths:
        has_section = False
        for file in _files(path):
            for name, lines in _parse(file).items():
                has_section = True
                section = name if name == "DEFAULT" else name.lower()
                for key, texts in lines.items():
                    options.setdefault((section, key), []).extend(_Value(file, t) for t in texts)
        if not has_section:
            raise InvalidInput(f"{path} has no section, so it is not a nova.conf.")
    return options


def _files(path: str) -> list[str]:
    if not os.path.isdir(path):
        return [path]
    if not (found := sorted(glob.glob(os.path.join(glob.escape(path), "*.conf")))):
        raise InvalidInput(f"The folder {path} has no readable file whose name ends in .conf.")
    return found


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
    return sections


def _aliases(options: _Options) -> dict[str, list[Mapping[str, str]]]:
    aliases: dict[str, list[Mapping[str, str]]] = {}
    # Nova takes the lines of the option's old name too.
    for section, key in (("DEFAULT", "pci_alias"), ("pci", "alias")):
        numbers = Counter[str]()
        for path, text in options.get((section, key), ()):
            if not text:
                continue
            numbers[path] += 1
            try:
                alias = {name: str(value) for name, value in json.loads(text).items()}
                aliases.setdefault(alias["name"].strip(), []).append(alias)
            except (ValueError, KeyError, AttributeError, RecursionError):
                which = f"[{section}] {key} number {numbers[path]}"
                raise InvalidInput(f"{path}: {which} is not a JSON object with a name.") from None
    return aliases
