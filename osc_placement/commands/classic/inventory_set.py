"""The command resource provider inventory set."""

import dataclasses
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from osc_placement.api import Client, InvalidInput, Inventory, Provider, RequestGroup, Since
from osc_placement.commands.base import DRY_RUN, Args, Lister, Parser, Table, needs
from osc_placement.commands.classic.inventories import warnings_after_write
from osc_placement.commands.options import names, values
from osc_placement.commands.options.positionals import add_provider, on_provider
from osc_placement.commands.options.selection import add_parallel
from osc_placement.commands.options.values import INVENTORY_FIELDS
from osc_placement.commands.output.cells import Row
from osc_placement.model.inventories import (
    over_capacity,
    refuse_dropping_used,
    refuse_invalid,
    refuse_unknown_classes,
)

Classes = Mapping[str, Mapping[str, Any]]

_COLUMNS = ("resource_class", *INVENTORY_FIELDS)


@dataclass(frozen=True)
class _Stored:
    """A provider's classes after the write, and warnings about them."""

    classes: Classes
    warnings: Sequence[str]

    def rows(self) -> list[Row]:
        return [
            (name, *(fields.get(field, "") for field in INVENTORY_FIELDS))
            for name, fields in self.classes.items()
        ]


class SetInventory(Lister):
    """Replace a provider's whole inventory, or with --amend change a part of it.

    Without --amend, classes that are left out are removed and fields that are left out return
    to their defaults. With it, an edit that meets another writer's is redone on the new state.
    """

    examples = (
        "resource provider inventory set cn-new --resource VCPU=16 --resource MEMORY_MB=65536",
        "resource provider inventory set cn1 --amend --resource VCPU:allocation_ratio=4 --dry-run",
    )

    def add_arguments(self, parser: Parser) -> None:
        add_provider(
            parser, help="Name or UUID of the provider; with --aggregate, an aggregate's UUID."
        )
        parser.add_argument(
            "--resource",
            metavar="<resource_class>[:<field>]=<value>",
            action="append",
            default=[],
            help=(
                "One field of one class; repeat for more. The field is total (the default), "
                "reserved, allocation_ratio, min_unit, max_unit or step_size."
            ),
        )
        parser.add_argument(
            "--aggregate",
            action="store_true",
            help=(
                "Apply it to every member of the aggregate. One that fails does not stop the "
                f"others. {needs(Since.PROVIDERS_BY_AGGREGATE)}"
            ),
        )
        parser.add_argument(
            "--amend", action="store_true", help="Keep the classes and fields that are not given."
        )
        parser.add_argument(
            "--dry-run", action="store_true", help="Check and show the result; write nothing."
        )
        # One at a time, as scripts for the reference expect.
        add_parallel(parser, default=1)

    def take_action(self, args: Args) -> Table:
        from osc_placement.changes.names import known_classes

        api = self.connect()
        if args.aggregate:
            uuids = tuple(map(names.aggregates(self), args.uuid.split(",")))
            providers = api.providers.list(RequestGroup(member_of=(uuids,)))
            if not providers:
                raise InvalidInput(
                    f"No resource providers found in aggregate with uuid {args.uuid}."
                )
        else:
            providers = [on_provider(self, args.uuid, api.providers.get)]
        given = values.inventory_fields(args.resource)
        columns = ("resource_provider", *_COLUMNS) if args.aggregate else _COLUMNS
        self.check_columns(args, columns)
        known = known_classes(api) if args.dry_run else None
        if args.dry_run:
            self.remark(DRY_RUN)

        def set_one(provider: Provider) -> _Stored:
            if args.dry_run:
                return self._rehearse(api, provider, given, known, amend=args.amend)
            return self._write(api, provider, given, amend=args.amend)

        if not args.aggregate:
            result = set_one(providers[0])
            self._warn_of(providers[0], result)
            return columns, result.rows()

        rows: list[Row] = []
        failures = 0
        for done in self.runner(api, args.parallel).write("Setting inventory", providers, set_one):
            uuid = done.item.uuid
            if done.value is None:
                failures += 1
                self.warn(f"Failed to set inventory for resource provider {uuid}: {done.error}.")
            else:
                self._warn_of(done.item, done.value)
                rows += [(uuid, *row) for row in done.value.rows()]
        if failures:
            raise InvalidInput(
                f"Failed to set inventory for {failures} of {len(providers)} resource providers."
            )
        return columns, rows

    def _write(self, api: Client, provider: Provider, given: Classes, *, amend: bool) -> _Stored:
        uuid = provider.uuid
        if amend:
            stored = api.inventories.edit(
                uuid, lambda current: _amended(current, given), write_unchanged=True
            ).after
        else:
            stored = api.inventories.replace(uuid, given, provider.generation).value
        warnings = warnings_after_write(api, uuid, stored) if self.on_terminal else []
        return _Stored(_amended(stored, {}), warnings)

    def _rehearse(
        self,
        api: Client,
        provider: Provider,
        given: Classes,
        known: Collection[str] | None,
        *,
        amend: bool,
    ) -> _Stored:
        classes = _amended(api.inventories.list(provider.uuid).value, given) if amend else given
        whole = {name: Inventory(**fields) for name, fields in classes.items() if "total" in fields}
        usages = api.usages.of_provider(provider.uuid).value
        refuse_unknown_classes(classes, known)
        refuse_invalid(api.version, whole)
        refuse_dropping_used(classes, usages)
        warnings = over_capacity(whole, usages)
        if self.on_terminal:
            lacking = [name for name in classes if name not in whole]
            warnings += [f"{name} has no total, so the real write would fail" for name in lacking]
        return _Stored(classes, warnings)

    def _warn_of(self, provider: Provider, result: _Stored) -> None:
        self.warn_all(f"on {provider.name}, {warning}" for warning in result.warnings)


def _amended(current: Mapping[str, Inventory], given: Classes) -> Classes:
    classes = {name: dataclasses.asdict(inventory) for name, inventory in current.items()}
    for name, fields in given.items():
        classes.setdefault(name, {}).update(fields)
    return classes
