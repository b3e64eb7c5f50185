"""Starts `ctrun serve`, and calls it with Python's own HTTP client."""

import http.client
import json
import signal
import socket
from dataclasses import dataclass
from urllib.parse import urlencode


@dataclass
class Reply:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)

    @property
    def failure(self):
        return self.status, self.json["error"]["code"]

    @property
    def events(self):
        return [json.loads(line) for line in self.body.splitlines()]


@dataclass
class Tenant:
    port: int
    token: str

    def send(self, method, target, body=None, /, **query):
        """Returns the connection, on which the reply has yet to be read."""
        connection = http.client.HTTPConnection("127.0.0.1", self.port, timeout=120)
        url = f"{target}?{urlencode(query)}" if query else target
        headers = {"Authorization": f"Bearer {self.token}"} if self.token else {}
        connection.request(method, url, body, headers)
        return connection

    def call(self, method, target, body=None, /, **query):
        return finish(self.send(method, target, body, **query))

    def start(self, **job):
        return self.send("POST", "/v1/exec", json.dumps(job))

    def exec(self, **job):
        return finish(self.start(**job))

    def sh(self, line, **job):
        """The stdout of a command that must succeed."""
        result = self.exec(command=line, **job).json
        assert result["status"] == "ok", result
        return result["stdout"]

    def put(self, session, path, content):
        return self.call("PUT", "/v1/file", content, session=session, path=path)

    def get(self, session, path):
        return self.call("GET", "/v1/file", session=session, path=path)

    def delete(self, session):
        return self.call("DELETE", "/v1/sessions", session=session)

    def sessions(self):
        return {row["name"]: row for row in self.call("GET", "/v1/sessions").json["sessions"]}

    def metrics(self):
        return self.call("GET", "/metrics").body.decode()


def finish(connection):
    try:
        response = connection.getresponse()
        return Reply(response.status, response.headers, response.read())
    finally:
        connection.close()


class Service:
    def __init__(self, ctrun, *flags):
        self.ctrun = ctrun
        self.process = ctrun.spawn("serve", "--listen", "127.0.0.1:0", *flags)
        line = self.process.stderr.readline()
        assert line.startswith(b"ctrun: listening on http://127.0.0.1:"), line
        self.port = int(line.rsplit(b":", 1)[1])

    def tenant(self, name, *flags):
        return Tenant(self.port, self.ctrun.ok("serve", "token", "add", name, *flags).strip())

    def connect(self, first_bytes=b""):
        connection = socket.create_connection(("127.0.0.1", self.port), timeout=60)
        connection.sendall(first_bytes)
        return connection

    def stop(self):
        self.process.send_signal(signal.SIGTERM)
        self.wait()

    def wait(self):
        _, log = self.process.communicate(timeout=120)
        assert self.process.returncode == 0, log

    def __enter__(self):
        return self

    def __exit__(self, *_):
        if self.process.returncode is None:
            self.stop()
