"""A real Keystone in front of a real Placement."""

import contextlib
import functools
import itertools
import json
import secrets
import sqlite3
import uuid

from tests.integration.services.base import PATIENCE, Service, checked, listen, url_of
from tests.integration.services.certificates import Certificates
from tests.integration.services.placement import Placement

REGIONS = ("RegionOne", "RegionTwo")
INTERFACES = ("public", "internal", "admin")
PROJECT = "admin"

_MIDDLEWARE_CONFIG = """
[keystone_authtoken]
www_authenticate_uri = {auth_url}
auth_url = {auth_url}
auth_type = password
username = admin
password = {password}
project_name = {project}
user_domain_id = default
project_domain_id = default
service_token_roles_required = true
# A revoked token must fail at once.
token_cache_time = -1
"""


class Keystone(Service):
    """Users ``admin`` and ``reader`` hold the role of that name on the project ``admin``.

    The catalog has one Placement under six URLs, one for each region and interface.
    ``env`` logs a client in as the admin, and ``system_env`` does so with system scope.
    With ``tls``, both services speak only TLS and ``certificates`` has the files;
    ``client_certificate`` makes them demand one as well.

    With ``separate_regions`` each region has a Placement of its own in ``placements``, and
    ``placement`` is RegionOne's. The catalog lists services in the order in which they joined it.
    """

    def __init__(
        self, *, tls=False, client_certificate=False, token_lifetime=3600, separate_regions=False
    ):
        self._tls = tls or client_certificate
        self._client_certificate = client_certificate
        self._token_lifetime = token_lifetime
        self._separate_regions = separate_regions
        self.passwords = {"admin": secrets.token_hex(8)}

    def _start(self):
        identity = listen()
        scheme = "https" if self._tls else "http"
        self.auth_url = f"{url_of(identity, scheme)}/v3"
        # What a service's own file needs to check tokens here.
        self.middleware_config = _MIDDLEWARE_CONFIG.format(
            auth_url=self.auth_url, password=self.passwords["admin"], project=PROJECT
        )
        tls = None
        if self._tls:
            files = self.certificates = Certificates(self.folder)
            self._session.verify, self._session.cert = files.ca, files.client
            options = "cafile = {}\ncertfile = {}\nkeyfile = {}\n"
            self.middleware_config += options.format(files.ca, *files.client)
            client_ca = files.ca if self._client_certificate else None
            tls = {"cert": files.server[0], "key": files.server[1], "client_ca": client_ca}
        bootstrap = [
            f"--bootstrap-password={self.passwords['admin']}",
            f"--bootstrap-region-id={REGIONS[0]}",
            *(f"--bootstrap-{interface}-url={self.auth_url}" for interface in INTERFACES),
        ]
        lifetime = self._token_lifetime
        self._serve("keystone", identity, tls=tls, bootstrap=bootstrap, token_lifetime=lifetime)
        served = {"placement": REGIONS}
        if self._separate_regions:
            served = {f"placement-{region}": [region] for region in REGIONS}
        origins = {name: self._serve_placement(name, served[name], tls) for name in served}
        self._wait_until_ready("keystone", *served)

        self._token = self.token()
        self.project_id = self.api("GET", f"/projects?name={PROJECT}")["projects"][0]["id"]
        self.api("POST", "/regions", {"region": {"id": REGIONS[1]}})
        self.placements = {}
        for name, regions in served.items():
            requests = functools.partial(self._requests, name)
            placement = Placement(self._session, origins[name], self._token, requests)
            self.placements |= dict.fromkeys(regions, placement)
            places = itertools.product(regions, INTERFACES)
            self.register("placement", {place: self.placement_url(*place) for place in places})
        self.placement = self.placements[REGIONS[0]]
        self.add_user("reader", "reader")
        self.env = self.env_for("admin")
        self.system_env = self.client_environment(**self._variables(self._auth(system=True)))

    def _serve_placement(self, name, regions, tls):
        listener = listen()
        origin = url_of(listener, "https" if tls else "http")
        config = f"[api]\nauth_strategy = keystone\n{self.middleware_config}"
        prefixes = [f"/{region}/{interface}" for region in regions for interface in INTERFACES]
        self._serve("placement", listener, name=name, tls=tls, config=config, prefixes=prefixes)
        return origin

    def placement_url(self, region=REGIONS[0], interface="public"):
        return f"{self.placements[region].url}/{region}/{interface}"

    def variables(self, user="admin"):
        """The ``OS_*`` variables of a password login, with no region or interface."""
        return self._variables(self._auth(user))

    def _variables(self, auth):
        return {f"OS_{key.upper()}": value for key, value in (auth | self._files()).items()}

    def env_for(self, user, **variables):
        return self.client_environment(**self.variables(user) | variables)

    def cloud(self, user="admin", **settings):
        """An entry for clouds.yaml."""
        return {"auth": self._auth(user), **self._files(), **settings}

    def system_cloud(self, **settings):
        """An entry for clouds.yaml that logs in as ``system_env`` does."""
        return {"auth": self._auth(system=True), **self._files(), **settings}

    def clouds_file(self, **clouds):
        """Write a new clouds.yaml, and return its path for ``OS_CLIENT_CONFIG_FILE``."""
        path = self.folder / f"clouds-{uuid.uuid4().hex}.yaml"
        path.write_text(json.dumps({"clouds": clouds}))
        return str(path)

    def env_with_system_cloud(self, name):
        """Logs in as the admin through clouds.yaml, which also has a system-scoped cloud."""
        clouds = self.clouds_file(prod=self.cloud(), **{name: self.system_cloud()})
        return self.client_environment(OS_CLIENT_CONFIG_FILE=clouds, OS_CLOUD="prod")

    def _auth(self, user="admin", *, system=False):
        project = {"project_name": PROJECT, "project_domain_name": "Default"}
        return {
            "auth_url": self.auth_url,
            "username": user,
            "password": self.passwords[user],
            "user_domain_name": "Default",
            **({"system_scope": "all"} if system else project),
        }

    def _files(self):
        files = {"cacert": self.certificates.ca} if self._tls else {}
        if self._client_certificate:
            files["cert"], files["key"] = self.certificates.client
        return files

    def api(self, method, path, body=None, headers=None):
        """One request to Keystone as the admin. Returns the body, or raises."""
        headers = {"X-Auth-Token": self._token, **(headers or {})}
        url = self.auth_url + path
        return checked(
            self._session.request(method, url, json=body, headers=headers, timeout=PATIENCE)
        )

    def add_user(self, name, role):
        self.passwords[name] = secrets.token_hex(8)
        user = {"name": name, "password": self.passwords[name], "domain_id": "default"}
        user_id = self.api("POST", "/users", {"user": user})["user"]["id"]
        role_id = self.api("GET", f"/roles?name={role}")["roles"][0]["id"]
        self.api("PUT", f"/projects/{self.project_id}/users/{user_id}/roles/{role_id}")

    def accept(self, token, user, project_id, roles):
        """Take another launcher's fixed ``token`` as that of ``user`` on this project."""
        # The API lets nobody choose a project's ID.
        with contextlib.closing(sqlite3.connect(self.folder / "keystone.db")) as database, database:
            database.execute(
                "INSERT OR IGNORE INTO project"
                " (id, name, extra, description, enabled, domain_id, parent_id, is_domain)"
                " VALUES (?, ?, '{}', '', 1, 'default', 'default', 0)",
                (project_id, f"{user}-project"),
            )
        if user not in self.passwords:
            self.add_user(user, "reader")
        user_id = self.api("GET", f"/users?name={user}")["users"][0]["id"]
        for role in roles:
            role_id = self.api("GET", f"/roles?name={role}")["roles"][0]["id"]
            self.api("PUT", f"/projects/{project_id}/users/{user_id}/roles/{role_id}")
        real = self.token(user, project=f"{user}-project")
        self.api("POST", "/control/accept", {token: real})

    def register(self, service_type, urls, regions=REGIONS):
        """Add a service to the catalog, and return its id for ``unregister``.

        ``urls`` maps (region, interface) to a URL, or is one URL for all of ``regions``.
        """
        if isinstance(urls, str):
            urls = dict.fromkeys(itertools.product(regions, INTERFACES), urls)
        service = {"type": service_type, "name": service_type}
        service_id = self.api("POST", "/services", {"service": service})["service"]["id"]
        for (region, interface), url in urls.items():
            endpoint = {"region_id": region, "interface": interface, "url": url}
            self.api("POST", "/endpoints", {"endpoint": {"service_id": service_id, **endpoint}})
        return service_id

    def unregister(self, service_id):
        self.api("DELETE", f"/services/{service_id}")

    def token(self, user="admin", *, system=False, project=PROJECT):
        """A new token for the project, or for the system. This counts as a login."""
        domain = {"id": "default"}
        password = {"user": {"name": user, "domain": domain, "password": self.passwords[user]}}
        scope = {"project": {"name": project, "domain": domain}}
        auth = {
            "identity": {"methods": ["password"], "password": password},
            "scope": {"system": {"all": True}} if system else scope,
        }
        url = f"{self.auth_url}/auth/tokens"
        response = self._session.post(url, json={"auth": auth}, timeout=PATIENCE)
        checked(response)
        return response.headers["X-Subject-Token"]

    def revoke(self, token):
        self.api("DELETE", "/auth/tokens", headers={"X-Subject-Token": token})

    def application_credential(self, user="admin"):
        """A new credential, as a dict with ``id``, ``name`` and ``secret``."""
        user_id = self.api("GET", f"/users?name={user}")["users"][0]["id"]
        body = {"application_credential": {"name": uuid.uuid4().hex}}
        path = f"/users/{user_id}/application_credentials"
        reply = self.api("POST", path, body, headers={"X-Auth-Token": self.token(user)})
        return reply["application_credential"]

    def logins(self):
        """How many tokens Keystone has issued, other than to the services' middleware."""
        return sum(
            (request["method"], request["path"], request["status"])
            == ("POST", "/v3/auth/tokens", 201)
            for request in self._requests("keystone")
            if "keystonemiddleware" not in request["agent"]
        )

    def requests(self):
        """Every request to Keystone itself so far, the launcher's and the services' included."""
        return self._requests("keystone")

    def placement_requests(self):
        """Every request so far: dicts of method, path, query, version, agent and status."""
        return self.placement.requests()

    def endpoints_used(self, since=0):
        """The (region, interface) pairs in ``placement_requests()[since:]``."""
        paths = (request["path"].split("/") for request in self.placement_requests()[since:])
        return {(path[1], path[2]) for path in paths if path[1] in REGIONS}
