"""A loopback relay that counts the HTTP requests that pass through it."""

import contextlib
import socket
import socketserver
import threading
from urllib.parse import urlsplit


class CountingProxy(socketserver.ThreadingTCPServer):
    """Serves at ``url`` and passes bytes on unchanged, so a ``Location`` leads back here."""

    daemon_threads = True

    def __init__(self, target):
        super().__init__(("127.0.0.1", 0), _Relay)
        parts = urlsplit(target)
        self.target = (parts.hostname, parts.port)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.request_lines = []
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def server_close(self):
        self.shutdown()
        super().server_close()


class _Relay(socketserver.StreamRequestHandler):
    disable_nagle_algorithm = True

    def handle(self):
        with socket.create_connection(self.server.target) as service:
            replies = threading.Thread(target=self._relay_replies, args=(service,), daemon=True)
            replies.start()
            with contextlib.suppress(OSError):
                while request := self._read_request():
                    service.sendall(request)
            with contextlib.suppress(OSError):
                service.shutdown(socket.SHUT_RDWR)
            replies.join()

    def _read_request(self):
        head, length = [], 0
        for line in self.rfile:
            head.append(line)
            name, _, value = line.partition(b":")
            if name.lower() == b"content-length":
                length = int(value)
            if line == b"\r\n":
                self.server.request_lines.append(head[0].decode("latin-1").rpartition(" ")[0])
                return b"".join(head) + self.rfile.read(length)
        return b""

    def _relay_replies(self, service):
        with contextlib.suppress(OSError):
            while chunk := service.recv(1 << 16):
                self.connection.sendall(chunk)
            self.connection.shutdown(socket.SHUT_WR)
