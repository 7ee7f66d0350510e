"""Describes the installed code's commands, options and library as plain values."""

import argparse
import dataclasses
import inspect

from keystoneauth1.session import Session

from osc_placement import api, ask, plugin
from osc_placement.audit.findings import Kind
from osc_placement.sandbox.cli import build_parser
from osc_placement.shell.app import Program
from tests.support.catalogue import command_classes, make_command

_ANY = "any"
_COUNTS = {None: (1, 1), "?": (0, 1), "*": (0, _ANY), "+": (1, _ANY), "...": (0, _ANY)}
# Reachable from a Client, but docs/library.md does not offer it.
_PRIVATE = ("Client.transport",)
# Of these classes, only the members that docs/python-questions.md names are public.
_IN_ASK = {
    "Questions": "explain fit capacity drain rebalance waves after failover headroom usage audit",
    "Explanation": "hosts matching summary constraints blocking nearest usable filters query "
    "assumed unjudged flavor fault failed_action asked fits quota possible",
    "FailedAction": "action time hosts message request_id",
    "Quota": "allows limited_by",
    "MovePlan": "possible exact moves stuck limited_by assumed unjudged zone_changes",
    "RebalancePlan": "possible exact moves stuck limited_by assumed unjudged zone_changes before "
    "after bound empty_hosts",
    "WavePlan": "possible exact bound waves stuck assumed unjudged zone_changes",
    "PlanWave": "hosts moves command",
    "PlanMove": "consumer server from_ to allocations command way",
    "StuckConsumer": "consumer server from_ reason code",
    "Rows": "assumed unjudged",
    "FailoverRow": "name uuid servers survives stuck limited_by detail",
    "HeadroomRow": "flavor name uuid fits exact limited_by",
    "UsageRow": "project_id project resource_class used",
    "AuditRow": "kind severity name uuid consumer detail remedy",
    "Tally": "constraint alone without",
    "NearHost": "provider name uuid reasons",
    "Reason": "code constraint detail remedy consumers",
    "Remedy": "advice argv",
    "Fit": "fits exact limited_by hosts service_may_find_fewer overload assumed unjudged flavor "
    "quota",
    "HostFit": "provider name uuid fits",
    "ClassUsage": "provider name uuid resource_class capacity used free percent",
}


def describe():
    classes = command_classes()
    program = Program()
    parsers = {
        "openstack": plugin.build_option_parser(argparse.ArgumentParser(add_help=False)),
        "placement": program.parser,
        "placement-sandbox": build_parser(),
        **{f"openstack {name}": make_command(c).get_parser(name) for name, c in classes.items()},
    }
    in_openstack = {command_class: name for name, command_class in classes.items()}
    same_as = {}
    for name in sorted({*classes, *program.command_manager.commands}):
        command_class, _, _ = program.command_manager.find_command(name.split())
        if command_class in in_openstack:
            same_as[f"placement {name}"] = f"openstack {in_openstack[command_class]}"
        else:
            parsers[f"placement {name}"] = command_class(program, None).get_parser(name)
    return {
        "parsers": {name: _parser(parser) for name, parser in parsers.items()},
        "same_as": same_as,
        "finding_kinds": [kind.value for kind in Kind],
        "library": dict(sorted([*_library(), *_questions()])),
    }


def _parser(parser):
    positionals = (action for action in parser._actions if not action.option_strings)
    return {
        "positionals": [{"name": a.metavar or a.dest, **_values(a)} for a in positionals],
        "options": {
            flag: _option(parser, action)
            for flag, action in sorted(parser._option_string_actions.items())
        },
    }


def _values(action):
    least, most = _COUNTS.get(action.nargs, (action.nargs, action.nargs))
    # Choices of any other type are looked up among whatever plugins are installed.
    listed = isinstance(action.choices, list | tuple | set | frozenset | dict)
    choices = {"choices": sorted(map(str, action.choices))} if listed else {}
    return {"least": least, "most": most, **choices}


def _option(parser, action):
    groups = [g for g in parser._mutually_exclusive_groups if action in g._group_actions]
    rivals = (other for group in groups for other in group._group_actions if other is not action)
    excludes = sorted(flag for other in rivals for flag in other.option_strings)
    return {
        **_values(action),
        "required": action.required or any(group.required for group in groups),
        **({"excludes": excludes} if excludes else {}),
    }


def _library():
    for name in api.__all__:
        found = getattr(api, name)
        if inspect.isclass(found):
            yield name, {"bases": _bases(found), **_call(found)}
            yield from _members(name, _sample(found))
        else:
            yield name, _call(found) if callable(found) else {}


def _questions():
    for name in ask.__all__:
        found, place = getattr(ask, name), f"ask.{name}"
        if not inspect.isclass(found):
            yield place, _call(found)
            continue
        yield place, {}
        public = {f"{place}.{member}" for member in _IN_ASK[name].split()}
        yield from (pair for pair in _members(place, found) if pair[0] in public)


def _sample(cls):
    """An instance where ``__init__`` sets attributes. A pinned Client sends nothing."""
    if cls is api.Client:
        return cls(Session(), "http://127.0.0.1", version="1.0")
    return cls(400, "message") if issubclass(cls, api.HTTPError) else cls


def _members(path, owner, within=()):
    fields = dataclasses.fields(owner) if dataclasses.is_dataclass(owner) else ()
    names = {*dir(owner), *(field.name for field in fields)}
    cls = owner if inspect.isclass(owner) else type(owner)
    builtin = {name for c in cls.__mro__ if c.__module__ == "builtins" for name in vars(c)}
    for name in names - builtin:
        place = f"{path}.{name}"
        if name.startswith("_") or place in _PRIVATE:
            continue
        member = inspect.getattr_static(owner, name, None)
        if inspect.isfunction(member) or isinstance(member, classmethod | staticmethod):
            yield place, _call(getattr(owner, name))
        elif owner is api.Since:
            yield place, {"value": str(member)}
        else:
            yield place, {}
            value = getattr(owner, name, None)
            # allocations.verbatim has a verbatim of its own, and so on for ever.
            if _is_internal(type(value)) and name not in within:
                yield from _members(place, value, (*within, name))


def _is_internal(cls):
    return cls.__module__.startswith("osc_placement") and cls.__name__ not in api.__all__


def _bases(cls):
    """The package's own go without their modules, which may change."""
    return [
        base.__name__
        if base.__name__ in api.__all__ and base.__module__.startswith("osc_placement")
        else f"{base.__module__}.{base.__name__}"
        for base in cls.__mro__[1:-1]
        if not _is_internal(base)
    ]


def _call(function):
    try:
        parameters = inspect.signature(function).parameters.values()
    except ValueError:
        # An exception that keeps the built-in constructor.
        return {"parameters": [{"name": "args", "kind": "var_positional"}]}
    return {
        "parameters": [
            {
                "name": found.name,
                "kind": found.kind.name.lower(),
                **({} if found.default is found.empty else {"default": repr(found.default)}),
            }
            for found in parameters
            if found.name != "self"
        ]
    }
