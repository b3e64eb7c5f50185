"""Stands in for the broker: starts ctrun-egress and hands it connections."""

import http.client
import json
import os
import socket
import subprocess

from harness import BUILD

KEY = "sk-test/0123+4567=89abcdef"


class Connection:
    def __init__(self, stream, denials):
        self.stream, self.denial_socket = stream, denials
        stream.settimeout(30)

    def send(self, data):
        self.stream.sendall(data.encode() if isinstance(data, str) else data)
        return self

    def response(self, method="GET"):
        response = http.client.HTTPResponse(self.stream, method=method)
        response.begin()
        return response

    def ask(self, target, *headers, method="GET", body=b""):
        self.send("\r\n".join([f"{method} {target} HTTP/1.1", *headers, "", ""]))
        return self.send(body).response(method) if body else self.response(method)

    def tunnel(self, host):
        assert self.ask(host, method="CONNECT").status == 200
        return self

    def rest(self):
        return self.stream.makefile("rb").read()

    def denials(self):
        try:
            return self.denial_socket.recv(4096, socket.MSG_DONTWAIT).decode()
        except BlockingIOError:
            return ""

    def close(self):
        self.stream.close()
        self.denial_socket.close()


class Proxy:
    def __init__(self, **variables):
        self.control, theirs = socket.socketpair(type=socket.SOCK_SEQPACKET)
        with theirs:
            program = BUILD / "libexec/ctrun/ctrun-egress"
            self.process = subprocess.Popen([program], stdin=theirs, env=variables)
        self.connections = []

    def connect(self, *allow, route=None):
        routes = [
            {"name": "api", "url": route, "header": f"Authorization: Bearer {KEY}", "key": KEY}
        ]
        (stream, their_stream), (denials, their_denials) = socket.socketpair(), socket.socketpair()
        with their_stream, their_denials, open(os.memfd_create("rules"), "w") as rules:
            json.dump({"allow": allow, "routes": routes if route else []}, rules)
            rules.seek(0)
            fds = [their_stream.fileno(), their_denials.fileno(), rules.fileno()]
            socket.send_fds(self.control, [b"\0"], fds)
        self.connections.append(Connection(stream, denials))
        return self.connections[-1]

    def workers(self):
        listing = ["ps", "-o", "pid=", "--ppid", str(self.process.pid)]
        return subprocess.run(listing, capture_output=True, text=True, check=False).stdout.split()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for connection in self.connections:
            connection.close()
        self.control.close()
        assert self.process.wait(30) == 0
