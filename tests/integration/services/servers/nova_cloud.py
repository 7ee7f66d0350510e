"""Nova's API, conductor, scheduler and compute services in one process, on Nova's own fixtures."""

import nova.tests.functional  # noqa: F401  (patches the standard library, so it comes first)

# isort: split
import datetime
import logging
import sys
import threading
import warnings

import fixtures
import openstack
import sqlalchemy
from keystoneauth1 import exceptions as keystone_errors
from nova import conf, context, objects, test
from nova.compute import rpcapi
from nova.conductor import manager as conductor
from nova.db.main import api as database
from nova.db.main import models
from nova.objects import host_mapping
from nova.pci import request as pci_request
from nova.tests import fixtures as nova_fixtures
from nova.tests.functional import fixtures as functional_fixtures
from nova.virt import fake
from oslo_db import exception as database_errors
from oslo_utils import timeutils

from tests.integration.services.servers import nova_manage, nova_neighbours

_YEAR = 365 * 24 * 3600
_PLACEMENT_CLIENT = "nova.scheduler.client.report.SchedulerReportClient"
_EQUIPMENT = (
    "COMPUTE_SECURITY_TPM_2_0",
    "COMPUTE_SECURITY_TPM_TIS",
    "COMPUTE_SECURITY_TPM_SECRET_SECURITY_USER",
    "COMPUTE_SECURITY_TPM_SECRET_SECURITY_HOST",
    "HW_CPU_X86_AMD_SEV",
    "COMPUTE_STORAGE_VIRTIO_FS",
    "COMPUTE_MEM_BACKING_FILE",
)
_FAULTS = {
    "spawn": "nova.virt.fake.FakeDriver.spawn",
    "live_preparation": "nova.virt.fake.FakeDriver.pre_live_migration",
    "confirmation": "nova.virt.fake.FakeDriver.confirm_migration",
    "provider_deletion": f"{_PLACEMENT_CLIENT}.delete_resource_provider",
    "share_removal": f"{_PLACEMENT_CLIENT}.remove_provider_tree_from_instance_allocation",
}


def _request_context(environ, **options):
    """Leaves it to policy who is an admin, as in a real cloud. Nova's fixture goes by the name."""
    user, project = environ["HTTP_X_AUTH_USER"], environ["HTTP_X_AUTH_PROJECT_ID"]
    scope = {"project_id": project} if project else {"system_scope": "all"}
    return context.RequestContext(
        user, roles=environ["HTTP_X_ROLES"].split(","), **scope, **options
    )


class Cinder(nova_fixtures.CinderFixture):
    """Each volume is bootable, and was made from an image with ``image_properties``."""

    image_properties = {}

    def fake_get(self, *args, **kwargs):
        volume = super().fake_get(*args, **kwargs)
        return volume | {"bootable": True, "volume_image_metadata": dict(self.image_properties)}


class Holds:
    """Points at which a server's operation waits until the test lets it go."""

    def __init__(self):
        points = ("scheduling", "claim", "cell", "spawn", "live_migration")
        self.gates = {point: threading.Event() for point in points}
        self.waiting = dict.fromkeys(self.gates, 0)
        for gate in self.gates.values():
            gate.set()

    def reach(self, point):
        self.waiting[point] += 1
        self.gates[point].wait()
        self.waiting[point] -= 1


class Cloud(test.TestCase):
    """A test case only because Nova's fixtures need one. ``control_*`` are the launcher's calls."""

    NUMBER_OF_CELLS = 2

    def runTest(self):
        raise NotImplementedError

    def start(self, settings):
        self.setUp()
        # The fixtures turn deprecations into errors, and format every debug line.
        warnings.simplefilter("ignore")
        logging.basicConfig(level=logging.WARNING, stream=sys.__stderr__, force=True)
        self.flags(compute_driver=settings["driver"])
        # No heartbeats: a host is up until control_stop_host backdates its last one.
        self.flags(report_interval=0, service_down_time=_YEAR)
        self.flags(api_paste_config=f"{sys.prefix}/etc/nova/api-paste.ini", group="wsgi")
        self.flags(max_limit=settings["max_limit"], response_validation="ignore", group="api")
        self.flags(instances=-1, cores=-1, ram=-1, group="quota")
        self.flags(notification_format="unversioned", group="notifications")
        self.policy = self.useFixture(nova_fixtures.RealPolicyFixture())
        if not settings["neutron"]:
            self.useFixture(nova_fixtures.NeutronFixture(self))
        self._images = self.useFixture(nova_fixtures.GlanceFixture(self))
        if not settings["cinder"]:
            self._cinder = self.useFixture(Cinder(self))
        self.useFixture(nova_fixtures.ManilaFixture())
        self.useFixture(nova_fixtures.AllServicesCurrent())
        # Points Nova at the launcher's Placement; the fixture's own database stays empty.
        placement = functional_fixtures.PlacementFixture(
            token=settings["placement_token"], use_intercept=False
        )
        self.useFixture(placement).endpoint = settings["placement_url"]
        self.application = self.useFixture(nova_fixtures.OSAPIFixture()).app()
        self.stub_out("nova.api.auth.NovaKeystoneContext._create_context", _request_context)
        if settings["neutron"] or settings["cinder"]:
            self._pass_tokens_on()
        self._install_holds()
        self._install_kinds_of_host()
        self._hosts = {}
        self._down_cells = set()
        self._faults = {}
        for name in self.cell_mappings:
            self._install_cell_switch(name)
        self.start_service("conductor")
        self._scheduler = self.start_service("scheduler")

    def _pass_tokens_on(self):
        """Nova calls a real Neutron or Cinder with the user's own token."""

        def with_token(environ, **options):
            return _request_context(environ, auth_token=environ["HTTP_X_AUTH_TOKEN"], **options)

        self.stub_out("nova.api.auth.NovaKeystoneContext._create_context", with_token)
        # Given a token, the routes for quotas would look for Keystone in an empty catalog.
        self.stub_out("nova.api.openstack.identity.verify_project_id", lambda *_: True)

    def _install_holds(self):
        holds = self._holds = Holds()

        def hold_before(point, real):
            def held(*args, **kwargs):
                holds.reach(point)
                return real(*args, **kwargs)

            return held

        for method in ("spawn", "live_migration"):
            held = hold_before(method, getattr(fake.FakeDriver, method))
            self.stub_out(f"nova.virt.fake.FakeDriver.{method}", held)
        held = hold_before("cell", conductor.ComputeTaskManager._delete_build_request)
        self.stub_out("nova.conductor.manager.ComputeTaskManager._delete_build_request", held)
        schedule = conductor.ComputeTaskManager._schedule_instances

        def schedule_then_hold(*args, **kwargs):
            holds.reach("scheduling")
            hosts = schedule(*args, **kwargs)
            holds.reach("claim")
            return hosts

        self.useFixture(
            fixtures.MockPatchObject(
                conductor.ComputeTaskManager, "_schedule_instances", schedule_then_hold
            )
        )

    def _install_kinds_of_host(self):
        self._diskless, self._pinning, self._equipped = set(), set(), set()
        report = fake.FakeDriver.update_provider_tree

        def report_kind(driver, tree, nodename, allocations=None):
            report(driver, tree, nodename, allocations)
            if nodename in self._diskless:
                inventory = tree.data(nodename).inventory
                del inventory["DISK_GB"]
                tree.update_inventory(nodename, inventory)
            if nodename in self._pinning:
                inventory = tree.data(nodename).inventory
                tree.update_inventory(nodename, {**inventory, "PCPU": {"total": 16}})
            if nodename in self._equipped:
                inventory = tree.data(nodename).inventory
                keys = {"MEM_ENCRYPTION_CONTEXT": {"total": 16}}
                tree.update_inventory(nodename, {**inventory, **keys})

        self.stub_out("nova.virt.fake.FakeDriver.update_provider_tree", report_kind)
        capabilities = fake.FakeDriver.capabilities_as_traits

        def with_equipment(driver):
            is_equipped = not self._equipped.isdisjoint(driver.get_available_nodes())
            return capabilities(driver) | dict.fromkeys(_EQUIPMENT, is_equipped)

        self.stub_out("nova.virt.fake.FakeDriver.capabilities_as_traits", with_equipment)
        # The fake driver has no NUMA layout, and would refuse every pinned server.
        self.stub_out("nova.compute.claims.Claim._test_numa_topology", lambda *_: None)

    def _install_cell_switch(self, name):
        def refuse_if_down(*_):
            if name in self._down_cells:
                raise database_errors.DBConnectionError(f"The database of {name} is down.")

        engine = self._context(name).db_connection.writer.get_engine()
        sqlalchemy.event.listen(engine, "before_execute", refuse_if_down)

    def _context(self, cell):
        admin = context.get_admin_context()
        context.set_target_cell(admin, self.cell_mappings[cell])
        return admin

    def _update_row(self, model, uuid, change):
        """Set the columns that ``change(row)`` gives, in whichever cell has the row."""
        table = model.__table__
        match = table.c.uuid == uuid
        for cell in self.cell_mappings:
            with self._context(cell).db_connection.writer.get_engine().begin() as connection:
                if row := connection.execute(table.select().where(match)).first():
                    # The model would otherwise stamp the row, which an operator's SQL does not.
                    values = {"updated_at": row.updated_at, **change(row)}
                    connection.execute(table.update().where(match).values(values))
                    return
        raise LookupError(f"No cell has {uuid} in {table.name}.")

    def _set_heartbeat(self, host, when):
        service, cell = self._hosts[host]
        database.service_update(self._context(cell), service.service_ref.id, {"last_seen_up": when})

    def control_start_host(self, host, cell, mapped, local_disk=True, pins=False, equipped=False):
        (self._equipped.add if equipped else self._equipped.discard)(host)
        (self._pinning.add if pins else self._pinning.discard)(host)
        (self._diskless.discard if local_disk else self._diskless.add)(host)
        if host in self.computes:
            self.control_stop_host(host)
        with fixtures.Fixture() as scope:
            if host in self._hosts:
                # A restarted service finds its guests still on the hypervisor.
                old, cell = self._hosts[host]
                load = "nova.virt.driver.load_compute_driver"
                scope.useFixture(fixtures.MockPatch(load, return_value=old.manager.driver))
            scope.useFixture(nova_fixtures.ConfPatcher(host=host))
            fixture = nova_fixtures.ServiceFixture(
                "compute", host, cell=self.cell_mappings[cell], topic_alt=rpcapi.RPC_TOPIC_ALT
            )
            self.computes[host] = self.useFixture(fixture).service
        self._hosts[host] = self.computes[host], cell
        self._set_heartbeat(host, timeutils.utcnow())
        if mapped:
            self.control_map_host(host)

    def control_start_ironic_host(self, host, url, token):
        cloud = openstack.connect(auth_type="admin_token", auth={"endpoint": url, "token": token})
        self.stub_out("nova.virt.ironic.driver.IronicDriver.ironic_connection", cloud.baremetal)
        with nova_fixtures.ConfPatcher(compute_driver="ironic.IronicDriver"):
            self.control_start_host(host, "cell1", mapped=False)

    def control_map_host(self, host):
        _, cell = self._hosts[host]
        nodes = objects.ComputeNodeList.get_all_by_host(self._context(cell), host)
        mapping = self.cell_mappings[cell]
        host_mapping._check_and_create_node_host_mappings(
            self._context(cell), mapping, nodes, lambda _message: None
        )

    def control_stop_host(self, host):
        self.computes.pop(host).stop()
        self._set_heartbeat(host, timeutils.utcnow() - datetime.timedelta(seconds=2 * _YEAR))

    def control_run_periodic(self, task, hosts):
        for host in hosts or self.computes:
            service = self.computes[host]
            with nova_fixtures.ConfPatcher(host=host):
                getattr(service.manager, task)(self._context(self._hosts[host][1]))

    def control_manage(self, words):
        return nova_manage.run(words)

    def control_set_server_fields(self, server, columns):
        self._update_row(models.Instance, server, lambda _row: columns)

    def control_age_migration(self, migration, days):
        def backdate(row):
            stamps = {"created_at": row.created_at, "updated_at": row.updated_at}
            return {key: at - datetime.timedelta(days=days) for key, at in stamps.items() if at}

        self._update_row(models.Migration, migration, backdate)

    def control_let_an_hour_pass(self):
        hour = datetime.timedelta(hours=1)
        for cell in self.cell_mappings:
            with self._context(cell).db_connection.writer.get_engine().begin() as connection:
                for table in (models.Instance.__table__, models.Migration.__table__):
                    for row in connection.execute(table.select()).all():
                        stamps = {"created_at": row.created_at, "updated_at": row.updated_at}
                        earlier = {key: at and at - hour for key, at in stamps.items()}
                        update = table.update().where(table.c.id == row.id)
                        connection.execute(update.values(earlier))

    def control_set_config(self, group, option, value):
        """Returns the value that was in force."""
        previous = (conf.CONF[group] if group else conf.CONF)[option]
        self.flags(group=group, **{option: value})
        return previous

    def control_reload_scheduler(self):
        """What a restart would read again."""
        hosts = self._scheduler.manager.host_manager
        hosts.enabled_filters = hosts._choose_host_filters(hosts._load_filters())
        pci_request.get_alias_from_config.cache_clear()

    def control_join(self, neighbour, **details):
        getattr(nova_neighbours, f"join_{neighbour}")(self, **details)

    def control_add_image(self, image):
        self._images.create(None, {**self._images.image1, **image})

    def control_set_volume_image(self, properties):
        self._cinder.image_properties = properties

    def control_set_policy(self, rules):
        """Nova's default policy, with ``rules`` on top."""
        self.policy = self.useFixture(nova_fixtures.RealPolicyFixture())
        self.policy.set_rules(rules, overwrite=False)

    def control_set_cell_down(self, cell, down):
        (self._down_cells.add if down else self._down_cells.discard)(cell)

    def control_break(self, step):
        error = keystone_errors.ConnectFailure(f"The test has broken {step}.")
        self._faults[step] = fixtures.MockPatch(_FAULTS[step], side_effect=error)
        self._faults[step].setUp()

    def control_mend(self, step):
        self._faults.pop(step).cleanUp()

    def control_hold(self, point):
        self._holds.gates[point].clear()

    def control_release(self, point):
        self._holds.gates[point].set()

    def control_waiting(self, point):
        return self._holds.waiting[point]
