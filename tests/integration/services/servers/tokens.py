"""Tells who is behind a token, in place of Keystone's middleware."""

import requests

from tests.integration.services.servers import web


def identify(token, settings):
    """The user, project and roles behind a token, or None. A system token has no project."""
    if token in settings["tokens"] or not (token and settings["auth_url"]):
        return settings["tokens"].get(token)
    headers = {"X-Auth-Token": token, "X-Subject-Token": token}
    reply = requests.get(f"{settings['auth_url']}/auth/tokens", headers=headers, timeout=60)
    if not reply.ok:
        return None
    found = reply.json()["token"]
    project = found["project"]["id"] if "project" in found else ""
    return found["user"]["id"], project, [role["name"] for role in found["roles"]]


def answer_if_known(request, application, settings):
    """Pass a request on with the headers that the middleware would add, or refuse it."""
    # Anyone may read the list of versions.
    if request.path_info in ("", "/"):
        return request.get_response(application)
    identity = identify(request.headers.get("X-Auth-Token"), settings)
    if not identity:
        return web.unauthorized()
    user, project, roles = identity
    scope = {"X-Project-Id": project} if project else {"OpenStack-System-Scope": "all"}
    request.headers.update({"X-User-Id": user, "X-Roles": ",".join(roles), **scope})
    if service := identify(request.headers.get("X-Service-Token"), settings):
        request.headers["X-Service-Roles"] = ",".join(service[2])
    return request.get_response(application)
