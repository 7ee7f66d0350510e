"""Every request of the product that changes something in another service.

Each is sent once. Whoever calls it must look at the cloud before sending it again.
"""

from osc_placement.api import Version
from osc_placement.api.identifiers import path
from osc_placement.model.moves import Way
from osc_placement.services.nova import Nova

# At this version the scheduler checks a named host, since ``force`` is never sent. And an
# evacuated guest is started again, where from 2.95 it would be left stopped.
_VERSION = Version(2, 61)


def disable_service(nova: Nova, uuid: str, reason: str) -> None:
    body = {"status": "disabled", "disabled_reason": reason}
    _send(nova, "PUT", path("os-services", uuid), body)


def start_move(nova: Nova, server: str, way: Way, host: str | None) -> None:
    """Without a ``host``, Nova picks one."""
    action: dict[str, object]
    if way is Way.LIVE:
        action = {"os-migrateLive": {"host": host, "block_migration": "auto"}}
    elif way is Way.COLD:
        action = {"migrate": {"host": host}}
    else:
        action = {"evacuate": {"host": host} if host else {}}
    _send(nova, "POST", path("servers", server, "action"), action)


def confirm_cold_migration(nova: Nova, server: str) -> None:
    _send(nova, "POST", path("servers", server, "action"), {"confirmResize": None})


def _send(nova: Nova, method: str, route: str, body: object) -> None:
    nova.transport.call(
        method,
        nova.url_of(route),
        lambda _body, _reply: None,
        headers=nova.at(_VERSION).headers(),
        body=body,
        expect=(200, 202, 204),
        has_json=False,
        now_or_never=True,
    )
