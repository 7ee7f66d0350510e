"""Every question from Python. The names here are public, as those of ``api`` are.

Each method has the name of its command, and each keyword the name of an option.
"""

import os
import sys
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Literal, Unpack

from osc_placement.api import Client, InvalidInput, Request, Since
from osc_placement.asking import (
    afterwards,
    contexts,
    keywords,
    maintenance,
    orders,
    rebalancing,
    reports,
    waves,
)
from osc_placement.asking.audit import audit_rows
from osc_placement.asking.capacity import supposed_providers
from osc_placement.asking.database_urls import DatabaseUrl
from osc_placement.asking.keywords import ReportKeywords, SelectionKeywords, Texts, WhatIfKeywords
from osc_placement.asking.pasting import CLOUD_FLAG, Pasting
from osc_placement.asking.requests import Question
from osc_placement.asking.results import (
    AuditRow,
    FailoverRow,
    HeadroomRow,
    MovePlan,
    PlanMove,
    PlanWave,
    RebalancePlan,
    Rows,
    StuckConsumer,
    UsageRow,
    WavePlan,
)
from osc_placement.asking.scope import Scope
from osc_placement.asking.what_ifs import WhatIfs
from osc_placement.audit import DEFAULT_MIN_AGE
from osc_placement.model.context import Context
from osc_placement.model.history import FailedAction
from osc_placement.model.quotas import Quota
from osc_placement.model.remedy import Remedy
from osc_placement.questions.capacity import ClassUsage, capacity
from osc_placement.questions.explanation import Explanation, NearHost, Tally
from osc_placement.questions.fit import Fit, HostFit
from osc_placement.questions.groupings import AGGREGATE, HOST, ZONE
from osc_placement.questions.reasons import Reason
from osc_placement.scheduler.combining import combine
from osc_placement.services import endpoints
from osc_placement.sources.live import LiveSource
from osc_placement.sources.memory import MemorySource, read_snapshot
from osc_placement.sources.parallel import DEFAULT_PARALLEL, Runner
from osc_placement.sources.selection import Selection
from osc_placement.sources.source import Source

__all__ = [
    "AuditRow",
    "ClassUsage",
    "Explanation",
    "FailedAction",
    "FailoverRow",
    "Fit",
    "HeadroomRow",
    "HostFit",
    "MovePlan",
    "NearHost",
    "PlanMove",
    "PlanWave",
    "Questions",
    "Quota",
    "Reason",
    "RebalancePlan",
    "Remedy",
    "Rows",
    "StuckConsumer",
    "Tally",
    "UsageRow",
    "WavePlan",
    "connect",
    "load",
    "wrap",
]


class Questions:
    """The questions that one cloud can be asked. ``connect``, ``load`` and ``wrap`` make one."""

    def __init__(self, open_source: Callable[[], Source]) -> None:
        self._open_source = open_source
        self._pasting = Pasting()
        self._nova_conf: Sequence[str] = ()
        self._nova_db: Sequence[DatabaseUrl] = ()

    def explain(
        self,
        request: Request | None = None,
        *,
        providers: Sequence[str] = (),
        nearest: int | None = None,
        count: int | None = None,
        server: str | None = None,
        flavor: str | None = None,
        image: str | None = None,
        project: str | None = None,
        zone: str | None = None,
        boot_from_volume: bool = False,
        placement_only: bool = False,
        port: Texts = (),
        network: Texts = (),
        volume: str | None = None,
        **what_ifs: Unpack[WhatIfKeywords],
    ) -> Explanation:
        """Why a server, a flavor or a request has no host."""
        keywords.at_least(0, nearest=nearest)
        keywords.at_least(1, count=count)
        boot = keywords.boot_of(image, project, zone, boot_from_volume, port, network, volume)
        question = self._question(request, flavor, server, boot, placement_only, what_ifs)
        return question.explain(keywords.as_list(providers), nearest, count)

    def fit(
        self,
        request: Request | None = None,
        *,
        flavor: str | None = None,
        image: str | None = None,
        project: str | None = None,
        zone: str | None = None,
        boot_from_volume: bool = False,
        placement_only: bool = False,
        port: Texts = (),
        network: Texts = (),
        volume: str | None = None,
        **what_ifs: Unpack[WhatIfKeywords],
    ) -> Fit:
        """How many more of a flavor or a request can be placed."""
        boot = keywords.boot_of(image, project, zone, boot_from_volume, port, network, volume)
        return self._question(request, flavor, None, boot, placement_only, what_ifs).fit()

    def capacity(
        self, *providers: str, classes: Sequence[str] = (), **more: Unpack[ReportKeywords]
    ) -> list[ClassUsage]:
        """Capacity and usage of these providers and classes; by default, of all."""
        source, selection, what_ifs = self._open(providers, more)
        return capacity(*supposed_providers(source, selection, what_ifs), keywords.as_list(classes))

    def drain(
        self,
        *hosts: str,
        to: Texts = (),
        evacuate: bool = False,
        allow_cold: bool = False,
        make_room: bool = False,
        same_zone: bool = False,
        placement_only: bool = False,
        **more: Unpack[ReportKeywords],
    ) -> MovePlan:
        """How to empty the selected hosts together. It only reads."""
        source, selection, what_ifs = self._open(hosts, more)
        if selection.is_everything:
            raise InvalidInput("Name the hosts to drain, or give match, zone or member_of.")
        options = maintenance.DrainOptions(
            to=keywords.as_list(to),
            evacuate=evacuate,
            allow_cold=allow_cold,
            make_room=make_room,
            same_zone=same_zone,
            placement_only=placement_only,
            what_ifs=what_ifs,
        )
        return maintenance.plan_drain(source, selection, options, _warn).result(self._pasting)

    def rebalance(
        self,
        *hosts: str,
        room_for: str | Mapping[str, int] | None = None,
        count: int | Literal["max"] | None = None,
        image: str | None = None,
        project: str | None = None,
        boot_from_volume: bool = False,
        below: float | None = None,
        resource_class: Texts = (),
        empty: int | Literal["max"] | None = None,
        groups: bool = False,
        max_moves: int | None = None,
        leave: Texts = (),
        allow_cold: bool = False,
        placement_only: bool = False,
        **more: Unpack[ReportKeywords],
    ) -> RebalancePlan:
        """The fewest moves that reach one goal. It only reads."""
        keywords.check_goal(room_for=room_for, count=count, below=below, empty=empty)
        keywords.at_least(1, max_moves=max_moves)
        source, selection, what_ifs = self._open(hosts, more)
        zone = more.get("zone")
        options = rebalancing.RebalanceOptions(
            room_for=room_for,
            count=count,
            boot=orders.Boot(image=image, project=project, zone=zone, from_volume=boot_from_volume),
            below=below,
            classes=keywords.as_list(resource_class),
            empty=empty,
            groups=groups,
            max_moves=max_moves,
            leave=keywords.as_list(leave),
            allow_cold=allow_cold,
            placement_only=placement_only,
            what_ifs=what_ifs,
        )
        return rebalancing.plan_rebalance(source, selection, options, _warn).result(self._pasting)

    def waves(
        self,
        *hosts: str,
        max_hosts: int | None = None,
        done: Texts = (),
        allow_cold: bool = False,
        same_zone: bool = False,
        placement_only: bool = False,
        **more: Unpack[ReportKeywords],
    ) -> WavePlan:
        """How to service the selected hosts, in as few waves as it can. It only reads."""
        keywords.at_least(1, max_hosts=max_hosts)
        source, selection, what_ifs = self._open(hosts, more)
        options = waves.WaveOptions(
            max_hosts=max_hosts,
            done=keywords.as_list(done),
            allow_cold=allow_cold,
            same_zone=same_zone,
            placement_only=placement_only,
            nova_conf=self._nova_conf,
            nova_db=self._nova_db,
            what_ifs=what_ifs,
        )
        return waves.plan_maintenance(source, selection, options, _warn).result(self._pasting)

    def after(self, plan: MovePlan) -> "Questions":
        """This cloud as it would be after the plan's moves. A live cloud is read once, now."""
        keywords.require_type(MovePlan, "the answer of drain or rebalance", plan=plan)
        planned = plan._planned
        whole = afterwards.read_everything(self._open_source(), _warn, asks_nova=planned.asks_nova)
        moved = afterwards.after(whole, planned)
        questions = Questions(lambda: moved)
        questions._pasting, questions._nova_conf = self._pasting, self._nova_conf
        questions._nova_db = self._nova_db
        return questions

    def failover(
        self,
        *hosts: str,
        by: str | None = None,
        aggregate: Texts = (),
        same_zone: bool = False,
        placement_only: bool = False,
        **more: Unpack[ReportKeywords],
    ) -> Rows[FailoverRow]:
        """Whether the servers of each host, aggregate or zone would fit on the rest."""
        keywords.one_of("by", by, [AGGREGATE, None] if aggregate else [HOST, AGGREGATE, ZONE, None])
        source, selection, what_ifs = self._open(hosts, more)
        options = maintenance.MoveOptions(
            same_zone=same_zone, placement_only=placement_only, what_ifs=what_ifs
        )
        return maintenance.check_failover(
            source, selection, options, _warn, by=by, aggregates=keywords.as_list(aggregate)
        ).rows()

    def headroom(
        self,
        *hosts: str,
        flavor: Texts = (),
        size: Mapping[str, Mapping[str, int]] | None = None,
        by: str | None = None,
        image: str | None = None,
        project: str | None = None,
        boot_from_volume: bool = False,
        placement_only: bool = False,
        **more: Unpack[ReportKeywords],
    ) -> Rows[HeadroomRow]:
        """How many more of each flavor fit. ``zone`` is the zone that they would ask for."""
        keywords.one_of("by", by, [ZONE, AGGREGATE, None])
        keywords.require_type(Mapping, "{'db': {'VCPU': 8}}", size=size)
        for amounts in (size or {}).values():
            keywords.require_type(Mapping, "{'db': {'VCPU': 8}}", size=amounts)
        zone = more.pop("zone", None)
        options = reports.HeadroomOptions(
            flavors=keywords.as_list(flavor),
            sizes=size or {},
            by=by,
            boot=orders.Boot(image=image, project=project, zone=zone, from_volume=boot_from_volume),
            placement_only=placement_only,
        )
        source, selection, what_ifs = self._open(hosts, more)
        scope = Scope(source, selection, what_ifs)
        return reports.count_headroom(source, scope, options, _warn).rows()

    def usage(
        self, *hosts: str, top: int | None = None, **more: Unpack[ReportKeywords]
    ) -> Rows[UsageRow]:
        """What each project uses, the one with the most memory first."""
        keywords.at_least(1, top=top)
        source, selection, what_ifs = self._open(hosts, more)
        projects = reports.project_usage(source, Scope(source, selection, what_ifs))
        return reports.usage_rows(projects[:top])

    def audit(
        self,
        *providers: str,
        consumer: Texts = (),
        owners: bool = False,
        min_age: int = DEFAULT_MIN_AGE,
        **more: Unpack[SelectionKeywords],
    ) -> Rows[AuditRow]:
        """What has leaked or drifted. It repairs nothing."""
        keywords.refuse_unknown(more, SelectionKeywords)
        keywords.at_least(0, min_age=min_age)
        source = self._open_source()
        return audit_rows(
            source,
            keywords.selection_of(source, providers, more),
            self._pasting,
            consumers=keywords.as_list(consumer),
            compare_owners=owners,
            min_age=min_age,
        )

    def _open(
        self, names: Sequence[str], given: ReportKeywords
    ) -> tuple[Source, Selection, WhatIfs]:
        keywords.refuse_unknown(given, ReportKeywords)
        source = self._open_source()
        return source, keywords.selection_of(source, names, given), keywords.what_ifs_of(given)

    def _question(
        self,
        request: Request | None,
        flavor: str | None,
        server: str | None,
        boot: orders.Boot,
        placement_only: bool,
        what_ifs: WhatIfKeywords,
    ) -> Question:
        keywords.refuse_unknown(what_ifs, WhatIfKeywords)
        keywords.require_type(Request, "Request({'': RequestGroup({'VCPU': 2})})", request=request)
        if not (request or flavor is not None or server is not None):
            raise InvalidInput("Give a request or a flavor, or to explain, a server.")
        keywords.check_subject(flavor, server, boot)
        source = self._open_source()
        base, nova = orders.base_request(
            source, _warn, flavor=flavor, server=server, boot=boot, with_filters=not placement_only
        )
        if request is None:
            question = Question(source, base, nova)
        elif nova:
            question = Question(source, combine(base, request), nova.with_additions(request))
        else:
            question = Question(source, combine(base, request) if base.groups else request)
        return question.supposing(keywords.what_ifs_of(what_ifs))


def connect(
    cloud: str | None = None,
    *,
    nova_conf: keywords.FilePaths = (),
    nova_db: Texts = (),
    ignore_filter: Texts = (),
) -> Questions:
    """Ask a cloud of clouds.yaml, or that of the OS_* variables. Each question reads it anew."""
    keywords.refuse_empty(cloud=cloud)
    conf_paths = keywords.as_paths(nova_conf)
    read_settings = contexts.settings_reader(conf_paths, keywords.as_list(ignore_filter))
    urls = keywords.as_urls(nova_db)
    database = contexts.open_database(urls)
    login = endpoints.CloudLogin(cloud)
    api = _at_newest(endpoints.placement_client(login))
    api.transport.allow_connections(DEFAULT_PARALLEL)

    def open_context() -> Context:
        if (name := contexts.file_of_variable()) is None:
            return contexts.live(login, database)
        told = f"Nova's side is from the file ${contexts.VARIABLE}, not from Nova."
        return contexts.stored_with_database(contexts.from_file(name, lambda: _warn(told)), urls)

    questions = Questions(lambda: LiveSource(api, Runner(), open_context(), read_settings))
    questions._pasting = Pasting(flags={CLOUD_FLAG: cloud} if cloud else {}, login=login)
    questions._nova_conf, questions._nova_db = conf_paths, urls
    return questions


def load(
    path: keywords.FilePath,
    *,
    nova_conf: keywords.FilePaths = (),
    nova_db: Texts = (),
    ignore_filter: Texts = (),
) -> Questions:
    """Ask a snapshot file, which is read once, now."""
    conf_paths = keywords.as_paths(nova_conf)
    read_settings = contexts.settings_reader(conf_paths, keywords.as_list(ignore_filter))
    stored = read_snapshot(os.fspath(path))
    for warning in stored.warnings:
        _warn(warning)
    urls = keywords.as_urls(nova_db)
    context = contexts.stored_with_database(stored.context, urls)
    questions = Questions(
        lambda: MemorySource(stored.cloud, stored.version, context, read_settings)
    )
    questions._nova_conf, questions._nova_db = conf_paths, urls
    return questions


def wrap(client: Client) -> Questions:
    """Ask Placement alone, without Nova's side. Each question reads it anew."""
    api = _at_newest(client)
    return Questions(lambda: LiveSource(api, Runner()))


def _at_newest(client: Client) -> Client:
    api = client.raised_to()
    api.require(Since.NESTED_CANDIDATES)
    return api


def _warn(message: str) -> None:
    """Python shows a warning with the caller's line, which is the first outside this package."""
    level, frame = 1, sys._getframe()
    while frame.f_back and frame.f_globals["__name__"].startswith(f"{__package__}."):
        level, frame = level + 1, frame.f_back
    warnings.warn(message.removeprefix("Warning: "), stacklevel=level)
