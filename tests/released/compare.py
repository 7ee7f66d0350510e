"""The rules. Each function yields a line for whatever ``now`` breaks of ``kept``."""

import math

_BY_POSITION = ("positional_only", "positional_or_keyword")
_BY_KEYWORD = ("positional_or_keyword", "keyword_only")
_ROWS = "$[]"


def commands(kept, now):
    for name in (*kept["parsers"], *kept["same_as"]):
        old, new = (_parser_of(side, name) for side in (kept, now))
        if new is None:
            yield f"{name} is gone"
        else:
            faults = (
                *_positionals(old["positionals"], new["positionals"]),
                *_options(old["options"], new["options"]),
            )
            yield from (f"{name}: {fault}" for fault in faults)


def _parser_of(interface, name):
    return interface["parsers"].get(interface["same_as"].get(name, name))


def _positionals(kept, now):
    for old, new in zip(kept, now, strict=False):
        # Any but the last would take its neighbour's value.
        yield from _values(old["name"], old, new, may_grow=old is kept[-1])
    yield from (f"{old['name']} is gone" for old in kept[len(now) :])
    yield from (f"{new['name']} is new and required" for new in now[len(kept) :] if new["least"])


def _options(kept, now):
    yield from (f"{flag} is gone" for flag in kept if flag not in now)
    for flag, new in now.items():
        old = kept.get(flag, {})
        if new["required"] and not old.get("required"):
            yield f"{flag} has become required"
        if old:
            # With more values it would swallow a positional that follows it.
            yield from _values(flag, old, new, may_grow=False)
            for rival in new.get("excludes", ()):
                if rival in kept and rival not in old.get("excludes", ()):
                    yield f"{flag} no longer goes with {rival}"


def _values(name, old, new, *, may_grow):
    was, most = (math.inf if side["most"] == "any" else side["most"] for side in (old, new))
    if new["least"] > old["least"] or most < was or (most > was and not may_grow):
        yield f"{name} took {old['least']} to {was} values, and takes {new['least']} to {most}"
    if "choices" in new and not ("choices" in old and {*old["choices"]} <= {*new["choices"]}):
        yield f"{name} takes only {new['choices']}"


def finding_kinds(kept, now):
    return (f"{kind} is gone" for kind in kept["finding_kinds"] if kind not in now["finding_kinds"])


def library(kept, now):
    for name, old in kept["library"].items():
        new = now["library"].get(name)
        if new is None:
            yield f"{name} is gone"
        elif ("parameters" in old) != ("parameters" in new):
            yield f"{name} has changed between a method and an attribute"
        else:
            if old.get("value") != new.get("value"):
                yield f"{name} was {old.get('value')}, and is {new.get('value')}"
            for base in old.get("bases", ()):
                if base not in new.get("bases", ()):
                    yield f"{name} no longer derives from {base}"
            faults = _parameters(old.get("parameters", ()), new.get("parameters", ()))
            yield from (f"{name}: {fault}" for fault in faults)


def _parameters(kept, now):
    before, after = ({_handle(found): found for found in side} for side in (kept, now))
    for place, (name, old) in enumerate(before.items()):
        new = after.get(name)
        if new is None:
            yield f"{name} is gone"
            continue
        if old["kind"] in _BY_POSITION and (
            new["kind"] not in _BY_POSITION or now.index(new) != place
        ):
            yield f"{name} has moved"
        if old["kind"] in _BY_KEYWORD and new["kind"] not in _BY_KEYWORD:
            yield f"{name} is no longer a keyword"
        if "default" in old and old["default"] != new.get("default"):
            yield f"the default of {name} was {old['default']}, and is {new.get('default', 'gone')}"
    for name, new in after.items():
        if name not in before and "default" not in new and not name.startswith("*"):
            yield f"{name} is new and required"


def _handle(parameter):
    """No caller spells the name of ``*args`` or ``**kwargs``."""
    return {"var_positional": "*", "var_keyword": "**"}.get(parameter["kind"], parameter["name"])


def output(kept, now):
    if kept["exit"] != now["exit"]:
        yield f"the exit code was {kept['exit']}, and is {now['exit']}"
    for path, forms in kept["prints"].items():
        found = now["prints"].get(path, [])
        for form in forms:
            if not any(_serves(form, other, may_grow=path != _ROWS) for other in found):
                yield f"{path} was {form}, and is {' or '.join(map(str, found)) or 'gone'}"


def _serves(old, new, *, may_grow):
    """A list's rows may not grow: scripts read ``-f value`` and ``-f csv`` by position."""
    if may_grow and isinstance(old, list) and isinstance(new, list):
        return new[: len(old)] == old
    return new == old
