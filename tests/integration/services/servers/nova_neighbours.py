"""Points Nova at real services, by the options that an operator would set."""

from keystoneauth1 import loading
from nova import conf
from nova.limit import utils as limit_utils
from oslo_limit import limit


def _log_in(cloud, group, auth_type, **options):
    conf.CONF.register_opts(loading.get_auth_plugin_conf_options(auth_type), group)
    cloud.flags(group=group, auth_type=auth_type, **options)


def join_neutron(cloud, url, token):
    _log_in(cloud, "neutron", "admin_token", endpoint=url, token=token)
    cloud.flags(endpoint_override=url, group="neutron")
    # No agent will say that a port is plugged.
    cloud.flags(live_migration_wait_for_vif_plug=False, group="compute")


def join_cinder(cloud, url, token):
    _log_in(cloud, "cinder", "admin_token", endpoint=url, token=token)
    cloud.flags(endpoint_template=url, group="cinder")
    # Cinder lets only a service detach a server's volume.
    _log_in(cloud, "service_user", "admin_token", endpoint=url, token=token)
    cloud.flags(send_service_user_token=True, group="service_user")


def join_limits(cloud, auth, endpoint_id):
    _log_in(cloud, "oslo_limit", "password", **auth)
    cloud.flags(endpoint_id=endpoint_id, group="oslo_limit")
    # These may still lead to an earlier Keystone.
    limit._SDK_CONNECTION = limit_utils.IDENTITY_CLIENT = None
