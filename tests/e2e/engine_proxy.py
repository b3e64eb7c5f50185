"""A Unix socket in front of the real engine, for the ways in which other engines differ."""

import contextlib
import http.client
import json
import re
import socket
import socketserver
import tempfile
import threading
from dataclasses import dataclass
from pathlib import Path

from harness import docker


@dataclass
class Request:
    method: str
    version: int | None  # N of /v1.N
    path: str
    headers: dict
    body: bytes
    client: socket.socket

    def creates_container(self):
        return self.path.startswith("/containers/create")

    def edit_host_config(self, **changes):
        body = json.loads(self.body)
        body["HostConfig"].update(changes)
        self.body = json.dumps(body).encode()

    def answer(self, status, body, **headers):
        """Answers in the engine's place. A hook returns this to end the request."""
        data = json.dumps(body).encode()
        headers |= {"Content_Length": len(data), "Connection": "close"}
        lines = "".join(f"{name.replace('_', '-')}: {value}\r\n" for name, value in headers.items())
        self.client.sendall(f"HTTP/1.1 {status} Mock\r\n{lines}\r\n".encode() + data)
        return True


def copy(source, sink):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_WR)


class Handler(socketserver.StreamRequestHandler):
    def handle(self):
        if not (line := self.rfile.readline().decode()):
            return
        method, target, _ = line.split()
        headers = dict(line.decode().rstrip().split(": ", 1) for line in self.header_lines())
        body = self.rfile.read(int(headers.get("Content-Length", 0)))
        version, path = re.fullmatch(r"(?:/v1\.(\d+))?(/.*)", target).groups()
        request = Request(method, version and int(version), path, headers, body, self.connection)
        self.server.requests.append(request)
        if not self.server.hook(request):
            with self.server.send(request) as upstream:
                sender = threading.Thread(target=copy, args=(self.connection, upstream))
                sender.start()
                copy(upstream, self.connection)
                sender.join()

    def header_lines(self):
        return iter(self.rfile.readline, b"\r\n")


class EngineProxy(socketserver.ThreadingUnixStreamServer):
    """`hook(request)` may change each request, or answer it; the rest go to the real engine."""

    daemon_threads = True
    request_queue_size = 64

    def __init__(self, hook=lambda _: False):
        self.hook = hook
        self.requests = []
        host = docker("context", "inspect", "--format", "{{.Endpoints.docker.Host}}")
        self.engine = host.strip().removeprefix("unix://")
        # pytest's folders can be too deep for a socket's path.
        self.folder = tempfile.TemporaryDirectory()
        self.path = Path(self.folder.name, "engine.sock")
        self.url = f"unix://{self.path}"
        super().__init__(str(self.path), Handler)
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def send(self, request):
        """Passes a request on, in whichever version the real engine speaks."""
        headers = {"Connection": "close", **request.headers, "Content-Length": len(request.body)}
        lines = "".join(f"{name}: {value}\r\n" for name, value in headers.items())
        head = f"{request.method} {request.path} HTTP/1.1\r\n{lines}\r\n"
        upstream = socket.socket(socket.AF_UNIX)
        upstream.connect(self.engine)
        upstream.sendall(head.encode() + request.body)
        return upstream

    @contextlib.contextmanager
    def response(self, request):
        with self.send(request) as upstream, http.client.HTTPResponse(upstream) as response:
            response.begin()
            yield response

    def ask(self, request):
        """The real engine's answer to a request, as JSON."""
        with self.response(request) as response:
            return json.load(response)

    def count(self, method, prefix):
        return sum(r.method == method and r.path.startswith(prefix) for r in self.requests)

    def close(self):
        self.shutdown()
        self.server_close()
        self.folder.cleanup()
