"""Serves a WSGI application on the launcher's socket, and records each request."""

import json
import socket
import socketserver
import ssl
import sys
import threading
from pathlib import Path
from wsgiref import simple_server

import webob


def read_settings():
    """The launcher's one argument. It is taken away because oslo.config parses ``sys.argv``."""
    return json.loads(sys.argv.pop())


def unauthorized():
    error = {"code": 401, "title": "Unauthorized", "message": "The token is not known."}
    return webob.Response(status=401, json_body={"error": error})


class _Handler(simple_server.WSGIRequestHandler):
    def log_message(self, *_):
        """Requests go to a file of their own."""


class _Server(socketserver.ThreadingMixIn, simple_server.WSGIServer):
    """The standard library's server, since waitress has no TLS and does not run on eventlet."""

    daemon_threads = True

    def __init__(self, listener, application):
        super().__init__(listener.getsockname(), _Handler, bind_and_activate=False)
        self.socket.close()
        self.socket = listener
        self.server_name, self.server_port = listener.getsockname()
        self.setup_environ()
        self.set_app(application)


def _with_tls(listener, tls):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tls["cert"], tls["key"])
    if tls["client_ca"]:
        context.load_verify_locations(tls["client_ca"])
        context.verify_mode = ssl.CERT_REQUIRED
    return context.wrap_socket(listener, server_side=True, do_handshake_on_connect=False)


def serve(settings, respond):
    """Answer for ever with ``respond``, which takes a WebOb request and returns a response."""
    record = Path(f"{settings['name']}.requests").open("a", buffering=1)  # noqa: SIM115
    # SQLite fails concurrent writers instead of queueing them.
    one_at_a_time = threading.Lock()

    def application(environ, start_response):
        request = webob.Request(environ)
        # wsgiref makes up a type for a request without a body.
        if not request.content_length:
            environ.pop("CONTENT_TYPE", None)
        entry = {
            "method": request.method,
            "path": request.path,
            "query": request.query_string,
            "version": request.headers.get("OpenStack-API-Version"),
            "agent": request.user_agent or "",
        }
        # Closing a connection with a body unread would reset it.
        request.make_body_seekable()
        with one_at_a_time:
            response = respond(request)
            print(json.dumps({**entry, "status": response.status_code}), file=record)
        return response(environ, start_response)

    listener = socket.socket(fileno=settings["fd"])
    tls = settings.get("tls")
    server = _Server(_with_tls(listener, tls) if tls else listener, application)
    if tls:
        server.base_environ["HTTPS"] = "on"
    Path(f"{settings['name']}.ready").touch()
    server.serve_forever()
