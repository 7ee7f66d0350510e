"""The token check in front of the service, whose own ``noauth2`` mode trusts anyone."""

import hmac
import json
from collections.abc import Iterable
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

_REFUSAL = json.dumps(
    {
        "error": {
            "code": 401,
            "title": "Unauthorized",
            "message": "The request does not carry this sandbox's token.",
        }
    }
).encode()


def guard(service: WSGIApplication, token: str) -> WSGIApplication:
    """Let in only ``token``, as an admin with the service role."""

    def application(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        offered = environ.get("HTTP_X_AUTH_TOKEN", "").encode("latin-1")
        # The version document is public behind Keystone too.
        public = environ["PATH_INFO"] == "/"
        if not public and not hmac.compare_digest(offered, token.encode()):
            start_response("401 Unauthorized", [("Content-Type", "application/json")])
            return [_REFUSAL]
        # noauth2 takes the token for the user's name, and would log it as such.
        environ["HTTP_X_AUTH_TOKEN"] = "admin"
        environ["HTTP_X_ROLES"] = "admin,service"
        return service(environ, start_response)

    return application
