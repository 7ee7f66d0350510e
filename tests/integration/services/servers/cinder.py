"""Cinder's API, scheduler and volume service in one process, on SQLite and a fake driver."""

import cinder.cmd.volume  # noqa: F401  (patches the standard library, so it comes first)

# isort: split
import sys
from pathlib import Path

from cinder import coordination, objects, rpc, service
from cinder.db import migration
from oslo_config import cfg
from oslo_log import log
from oslo_service import wsgi

from tests.integration.services.servers import tokens, web

CONFIG = """
[DEFAULT]
use_stderr = true
host = storage
state_path = {folder}
api_paste_config = {folder}/paste.ini
resource_query_filters_file = {prefix}/etc/cinder/resource_filters.json
transport_url = fake:/
enabled_backends = fake
# The fake driver's size says nothing.
scheduler_default_filters = AvailabilityZoneFilter
# Nothing runs its heartbeat here.
service_down_time = 31536000
quota_volumes = -1
quota_gigabytes = -1
[database]
connection = sqlite:///{folder}/cinder.db
sqlite_synchronous = false
[oslo_concurrency]
lock_path = {folder}
[fake]
volume_driver = cinder.tests.fake_driver.FakeLoggingVolumeDriver
target_helper = fake
"""


def main():
    settings = web.read_settings()
    Path("cinder.conf").write_text(CONFIG.format(folder=Path.cwd(), prefix=sys.prefix))
    paste = Path(sys.prefix, "etc/cinder/api-paste.ini").read_text()
    Path("paste.ini").write_text(paste.replace(" authtoken ", " "))
    objects.register_all()
    cfg.CONF(["--config-file", "cinder.conf"], project="cinder")
    log.setup(cfg.CONF, "cinder")
    migration.db_sync()
    rpc.init(cfg.CONF)
    coordination.COORDINATOR.start()
    application = wsgi.Loader(cfg.CONF).load_app("osapi_volume")
    # In the other order, the scheduler would wait a minute for the volume service.
    service.Service.create(binary="cinder-volume", host="storage@fake", service_name="fake").start()
    service.Service.create(binary="cinder-scheduler").start()
    web.serve(settings, lambda request: tokens.answer_if_known(request, application, settings))


if __name__ == "__main__":
    main()
