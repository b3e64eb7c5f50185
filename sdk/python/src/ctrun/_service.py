"""Calls made to `ctrun serve`."""

import json
import os
import select
import socket
import time
from base64 import b64encode
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from typing import cast
from urllib.parse import quote, urlencode, urlsplit

from ._cancel import stopped_by
from ._results import CtrunError, Json, checked
from ._transport import as_bytes, read_at_most

_CONNECTIONS: dict[str, type[HTTPConnection]] = {"http": HTTPConnection, "https": HTTPSConnection}
_CONNECT_SECONDS = 30
# A request is never sent twice, so no connection is used that the server may be about to close.
_IDLE_SECONDS = 4
# Left to itself, Linux sends its first probe after two hours. macOS has another name for the first.
_KEEP_ALIVE = {"TCP_KEEPIDLE": 30, "TCP_KEEPALIVE": 30, "TCP_KEEPINTVL": 10}


class Service:
    """Calls the service at `url`, over connections that it keeps open. It follows no redirect."""

    def __init__(self, url: str, token: str) -> None:
        self._url = urlsplit(url)
        if self._url.scheme not in _CONNECTIONS or not self._url.hostname or self._url.username:
            raise CtrunError("usage", "give the service's URL as http[s]://HOST[:PORT][/PATH]")
        token = token.strip()
        if not (token.isascii() and token.isprintable()):
            raise CtrunError("usage", "the token is not one that `ctrun serve token add` printed")
        self._authorization = f"Bearer {token}"
        # With the process that opened each: a fork that shared one would get another's answers.
        self._idle: deque[tuple[HTTPConnection, float, int]] = deque()

    def perform(self, job: Json) -> Json:
        job = dict(job)
        if "packages" in job:
            job["with"] = job.pop("packages")
        if "stdin" in job:
            job["stdin"] = as_bytes(job["stdin"])
        if "files" in job:
            job["files"] = {path: as_bytes(content) for path, content in job["files"].items()}
        if "env" in job:
            job["env"] = dict(job["env"])
        body = b"".join(_encoded(job))
        return checked(json.loads(self._request("POST", "exec", {}, body, "application/json")))

    def put(self, session: str, path: str, content: bytes, options: Json) -> None:
        query = {**options, "session": session, "path": path}
        self._request("PUT", "file", query, content, "application/octet-stream")

    def get(self, session: str, path: str, max_bytes: int | None) -> bytes:
        return self._request("GET", "file", {"session": session, "path": path}, max_bytes=max_bytes)

    def sessions(self) -> list[Json]:
        return cast(list[Json], json.loads(self._request("GET", "sessions", {}))["sessions"])

    def remove(self, session: str) -> None:
        self._request("DELETE", "sessions", {"session": session})

    def close(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop()[0].close()

    def _request(
        self,
        method: str,
        resource: str,
        query: Json,
        body: bytes | None = None,
        content_type: str | None = None,
        max_bytes: int | None = None,
    ) -> bytes:
        target = f"{self._url.path.rstrip('/')}/v1/{resource}"
        if query:
            target += f"?{urlencode(query, quote_via=quote)}"
        headers = {"Authorization": self._authorization}
        if content_type:
            headers["Content-Type"] = content_type

        connection = self._reuse() or self._connect()
        try:
            with stopped_by(lambda: _hang_up(connection)):
                # A refusal can come, and close the connection, before the body has been sent.
                with suppress(ConnectionError):
                    connection.request(method, target, body, headers)
                response = connection.getresponse()
                content = read_at_most(response, max_bytes if response.status == 200 else None)
                response.read()  # Unlike a read with a size, this notices a body cut short.
        except BaseException as error:
            connection.close()  # The service takes that as a cancellation.
            if isinstance(error, OSError | HTTPException):
                raise self._unreachable("lost the connection to", error) from error
            raise
        if connection.sock:
            self._idle.append((connection, time.monotonic(), os.getpid()))
        if response.status >= 300:
            raise _refusal(response, content)
        return content

    def _reuse(self) -> HTTPConnection | None:
        with suppress(IndexError):
            while True:
                connection, since, owner = self._idle.pop()
                closed = select.poll()
                closed.register(connection.sock, select.POLLIN)
                fresh = time.monotonic() - since < _IDLE_SECONDS
                if fresh and owner == os.getpid() and not closed.poll(0):
                    return connection
                connection.close()
        return None

    def _connect(self) -> HTTPConnection:
        try:
            connection = _CONNECTIONS[self._url.scheme](self._url.netloc, timeout=_CONNECT_SECONDS)
            connection.connect()
        except (OSError, HTTPException) as error:
            raise self._unreachable("cannot reach", error) from error
        # A call takes as long as its profile allows; keep-alive probes notice a server that went.
        connection.sock.settimeout(None)
        connection.sock.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for name, seconds in _KEEP_ALIVE.items():
            if hasattr(socket, name):
                connection.sock.setsockopt(socket.IPPROTO_TCP, getattr(socket, name), seconds)
        return connection

    def _unreachable(self, what: str, error: Exception) -> CtrunError:
        return CtrunError("unreachable", f"{what} {self._url.geturl()}: {error}")


def _encoded(value: object) -> Iterator[bytes]:
    """JSON, with {"base64": ...} for bytes. That needs no escapes, so it bypasses the encoder."""
    if isinstance(value, bytes | bytearray | memoryview):
        yield from (b'{"base64":"', b64encode(value), b'"}')
    elif isinstance(value, dict) and value:
        for index, (key, member) in enumerate(value.items()):
            yield f"{',' if index else '{'}{json.dumps(str(key))}:".encode()
            yield from _encoded(member)
        yield b"}"
    else:
        yield json.dumps(value).encode()


def _hang_up(connection: HTTPConnection) -> None:
    if open_socket := connection.sock:
        with suppress(OSError):
            open_socket.shutdown(socket.SHUT_RDWR)


def _refusal(response: HTTPResponse, body: bytes) -> CtrunError:
    wait = response.getheader("Retry-After", "")
    retry_after = float(wait) if wait.isdecimal() else None
    try:
        error = json.loads(body)["error"]
        return CtrunError(error["code"], error["message"], retry_after)
    except (ValueError, LookupError, TypeError):
        code = "too_large" if response.status == 413 else "protocol"
        message = f"the server answered {response.status} {response.reason}, with no result"
        return CtrunError(code, message, retry_after)
