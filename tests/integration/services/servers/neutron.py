"""Neutron on SQLite. It has no agents: the launcher sends their reports to /control/report."""

import logging
import queue
import sys
import threading
from pathlib import Path

import sqlalchemy
import webob
import webob.dec
from oslo_service import backend

from tests.integration.services.servers import tokens, web

# Neutron's modules take whichever backend is set when they are imported.
backend.init_backend(backend.BackendType.THREADING)

from neutron.common import config  # noqa: E402
from neutron.db.migration.models import head  # noqa: E402
from neutron.notifiers.batch_notifier import BatchNotifier  # noqa: E402
from neutron_lib import context  # noqa: E402
from neutron_lib.plugins import directory  # noqa: E402

CONFIG = """
[DEFAULT]
use_stderr = true
state_path = {folder}
api_paste_config = {folder}/paste.ini
transport_url = fake:/
core_plugin = ml2
service_plugins = qos,placement,segments
notify_nova_on_port_status_changes = false
notify_nova_on_port_data_changes = false
dhcp_agent_notification = false
# No heartbeats: an agent that has reported once stays alive.
agent_down_time = 2000000
[database]
connection = sqlite:///{folder}/neutron.db
sqlite_synchronous = false
[oslo_concurrency]
lock_path = {folder}
[quotas]
quota_driver = neutron.db.quota.driver_null.DbQuotaDriverNull
[ml2]
type_drivers = vlan
project_network_types = vlan
mechanism_drivers = openvswitch
extension_drivers = qos,port_security
[ml2_type_vlan]
network_vlan_ranges = {physnets}
[placement]
auth_type = admin_token
endpoint = {placement_url}
token = {placement_token}
[nova]
auth_type = admin_token
endpoint = {nova_url}
token = {nova_token}
"""


def load(settings):
    Path("neutron.conf").write_text(CONFIG.format(folder=Path.cwd(), **settings))
    paste = Path(sys.prefix, "etc/neutron/api-paste.ini").read_text()
    Path("paste.ini").write_text(paste.replace(" authtoken ", " "))
    config.register_common_config_options()
    config.init(["--config-file", "neutron.conf"])
    config.setup_logging()
    config.set_config_defaults()
    # Neutron's migrations do not run on SQLite.
    engine = sqlalchemy.create_engine("sqlite:///neutron.db")
    with engine.begin() as connection:
        connection.exec_driver_sql("PRAGMA synchronous = OFF")
        head.get_metadata().create_all(connection)
    return config.load_paste_app("neutron")


def send_events_at_once():
    """Neutron would tell Placement and Nova of changes in batches, a second apart."""
    events = queue.Queue()

    def send():
        while True:
            notifier, event = events.get()
            try:
                notifier.callback([event])
            except Exception:
                logging.exception("An event was not sent.")
            events.task_done()

    BatchNotifier.queue_event = lambda notifier, event: events.put((notifier, event))
    threading.Thread(target=send, daemon=True).start()
    return events


def main():
    settings = web.read_settings()
    events = send_events_at_once()
    neutron = load(settings)

    @webob.dec.wsgify
    def application(request):
        if request.path_info == "/control/report":
            directory.get_plugin().create_or_update_agent(context.get_admin_context(), request.json)
            return webob.Response(status=204)
        if request.path_info == "/control/is_idle":
            return webob.Response(json_body=not events.unfinished_tasks)
        return neutron

    web.serve(settings, lambda request: tokens.answer_if_known(request, application, settings))


if __name__ == "__main__":
    main()
