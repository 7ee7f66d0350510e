"""Serves Nova's API, and the launcher's controls under /control."""

from tests.integration.services.servers.nova_cloud import Cloud  # patches, so it comes first

# isort: split
import traceback

import webob

from tests.integration.services.servers import tokens, web


def control(cloud, name, arguments):
    try:
        return webob.Response(json_body={"result": getattr(cloud, f"control_{name}")(**arguments)})
    except Exception:
        return webob.Response(status=500, text=traceback.format_exc())


def main():
    settings = web.read_settings()
    if settings["driver"] == "libvirt.LibvirtDriver":
        from tests.integration.services.servers.nova_libvirt import LibvirtCloud

        cloud = LibvirtCloud()
    else:
        cloud = Cloud()
    cloud.start(settings)

    def respond(request):
        if request.path_info == "/":
            return request.get_response(cloud.application)
        identity = tokens.identify(request.headers.get("X-Auth-Token"), settings)
        if not identity:
            return web.unauthorized()
        if request.path_info.startswith("/control/"):
            return control(cloud, request.path_info.removeprefix("/control/"), request.json)
        user, project, roles = identity
        request.headers.update(
            {"X-Auth-User": user, "X-Auth-Project-Id": project, "X-Roles": ",".join(roles)}
        )
        return request.get_response(cloud.application)

    web.serve(settings, respond)


if __name__ == "__main__":
    main()
