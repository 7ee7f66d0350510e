"""Works out the claim that a server should have on its host. It never guesses a device."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field

from osc_placement.api import Request, RequestGroup
from osc_placement.api.request import UNNUMBERED
from osc_placement.model.attachments import Port
from osc_placement.model.cloud import ProviderState, suppliers_of
from osc_placement.model.phrases import some_of
from osc_placement.model.topology import Claim


@dataclass
class PartialClaim:
    """A claim, as far as it is known."""

    shares: dict[str, Counter[str]] = field(default_factory=lambda: defaultdict(Counter))
    #: The amounts for which only the operator knows the provider.
    open: list[Mapping[str, int]] = field(default_factory=list)
    #: Why it must not be written as it is.
    doubts: list[str] = field(default_factory=list)

    @property
    def claim(self) -> Claim:
        return {uuid: dict(amounts) for uuid, amounts in self.shares.items() if amounts}


def parts_of(request: Request) -> Iterable[RequestGroup]:
    """What one provider must serve: a named group, or one class of the unnumbered one."""
    for name, group in request.groups.items():
        if name == UNNUMBERED:
            yield from (RequestGroup({key: amount}) for key, amount in group.resources.items())
        else:
            yield group


def complete(
    kept: Claim, wanted: Iterable[RequestGroup], reach: Sequence[ProviderState]
) -> PartialClaim:
    """``kept``, and each of the ``wanted`` parts on the one provider that can have it."""
    draft = PartialClaim()
    for uuid, amounts in kept.items():
        draft.shares[uuid].update(amounts)
    for part in wanted:
        able = [state.provider for state in suppliers_of(part, reach)]
        classes = some_of(part.resources)
        if len(able) == 1:
            draft.shares[able[0].uuid].update(part.resources)
            continue
        draft.open.append(part.resources)
        if able:
            names = some_of(provider.name for provider in able)
            draft.doubts.append(
                f"{names} each have {classes}, and only the host knows which it uses"
            )
        else:
            draft.doubts.append(f"no provider that its host reaches has {classes} for it")
    return draft


def add_ports(draft: PartialClaim, ports: Iterable[Port], reach: Sequence[ProviderState]) -> None:
    """Each port's share, on the provider that Neutron has bound it to. What is held stays."""
    on_host = {state.provider.uuid for state in reach}
    bound: dict[str, Counter[str]] = defaultdict(Counter)
    for port in ports:
        for group in port.groups:
            if group.provider in on_host:
                bound[group.provider].update(group.resources)
            else:
                # Nova's own healing picks a provider, and writes that to the port as well.
                draft.open.append(group.resources)
                draft.doubts.append(
                    f"its port {port.label} is bound to no provider of its host; "
                    "'nova-manage placement heal_allocations' mends the port too"
                )
    for uuid, amounts in bound.items():
        draft.shares[uuid] |= amounts


def misfit(before: Claim, after: Claim, states: Mapping[str, ProviderState]) -> str | None:
    """Why the service would refuse the new claim."""
    for uuid in after.keys() & states.keys():
        state = states[uuid]
        for name, amount in after[uuid].items():
            held = before.get(uuid, {}).get(name, 0)
            if amount > held and not state.takes(name, amount, in_place_of=held):
                return (
                    f"{state.provider.name} cannot take {name}={amount}; to claim it all the same, "
                    "write the claim in a file, for 'placement apply --allocations'"
                )
    return None
