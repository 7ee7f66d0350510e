"""A loopback server that records requests, and passes them on or answers them itself."""

import contextlib
import http.client
import http.server
import json
import socket
import struct
import threading
import time
import urllib.parse
from typing import NamedTuple


class Seen(NamedTuple):
    method: str
    target: str
    headers: object
    body: bytes

    @property
    def path(self):
        return self.target.partition("?")[0]

    @property
    def query(self):
        return urllib.parse.parse_qsl(self.target.partition("?")[2], keep_blank_values=True)

    @property
    def version(self):
        return self.headers.get("OpenStack-API-Version", "").removeprefix("placement ")

    def json(self):
        return json.loads(self.body)


class Reply(NamedTuple):
    status: int
    body: bytes = b""
    headers: dict = {}
    #: Send only this many bytes of the body, then hang up.
    cut_at: int | None = None

    @classmethod
    def of_json(cls, status, value, **headers):
        content = json.dumps(value).encode()
        return cls(status, content, {"Content-Type": "application/json", **headers})


RESET = "reset the connection"
SILENCE = "never answer"


class Proxy:
    """``intercept(seen)`` returns a Reply, RESET, SILENCE, or None to pass the request on.

    It may call ``forward`` itself. ``delay`` seconds are added to each round trip.
    """

    def __init__(self, upstream=None, intercept=None, delay=0.0):
        self.upstream = upstream
        self.intercept = intercept
        self.delay = delay
        self.seen = []
        self.stopped = threading.Event()
        self._server = _Server(("127.0.0.1", 0), _Handler)
        self._server.proxy = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()

    @property
    def writes(self):
        return [seen for seen in self.seen if seen.method != "GET"]

    def forward(self, seen):
        host = urllib.parse.urlsplit(self.upstream).netloc
        with contextlib.closing(http.client.HTTPConnection(host, timeout=300)) as connection:
            connection.request(seen.method, seen.target, seen.body or None, dict(seen.headers))
            reply = connection.getresponse()
            own = ("content-length", "connection", "transfer-encoding")
            headers = {key: value for key, value in reply.getheaders() if key.lower() not in own}
            return Reply(reply.status, reply.read(), headers)

    def stop(self):
        self.stopped.set()
        self._server.shutdown()
        self._server.server_close()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()


class _Server(http.server.ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(http.server.BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def handle(self):
        # Clients are killed, and time out, on purpose.
        with contextlib.suppress(ConnectionError):
            super().handle()

    def _answer(self):
        proxy = self.server.proxy
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        seen = Seen(self.command, self.path, self.headers, body)
        proxy.seen.append(seen)
        time.sleep(proxy.delay)
        reply = (proxy.intercept and proxy.intercept(seen)) or proxy.forward(seen)
        self.close_connection = reply in (RESET, SILENCE) or reply.cut_at is not None
        if reply == SILENCE:
            proxy.stopped.wait(120)
        elif reply == RESET:
            self.connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
            self.rfile.close()
            self.connection.close()
        else:
            self.send_response_only(reply.status)
            for key, value in {"Content-Length": len(reply.body), **reply.headers}.items():
                self.send_header(key, str(value))
            self.end_headers()
            self.wfile.write(reply.body[: reply.cut_at])

    do_GET = do_PUT = do_POST = do_DELETE = _answer

    def log_message(self, *_):
        """Tests read ``seen`` instead."""
