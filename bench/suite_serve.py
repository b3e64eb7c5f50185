"""The HTTP service"""

import json
import socket
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from broker_client import Broker
from measure import (
    CTRUN,
    Action,
    Row,
    Settings,
    in_turns,
    median,
    output_of,
    spread,
)

TENANTS = 50
ANSWER = ["echo", "42"]


class Tenant:
    """One connection that speaks the least HTTP, since the load shares the cores with ctrun."""

    def __init__(self, port: int, token: str) -> None:
        self.head = f"POST /v1/exec HTTP/1.1\r\nHost: bench\r\nAuthorization: Bearer {token}\r\n"
        self.socket = socket.create_connection(("127.0.0.1", port))
        self.reader = self.socket.makefile("rb")

    def run(self, **job: object) -> Any:
        body = json.dumps(job)
        self.socket.sendall(f"{self.head}Content-Length: {len(body)}\r\n\r\n{body}".encode())
        size = 0
        while line := self.reader.readline().strip():
            if line.startswith(b"Content-Length:"):
                size = int(line[15:])
        return json.loads(self.reader.read(size))

    def close(self) -> None:
        self.reader.close()
        self.socket.close()


@contextmanager
def service() -> Iterator[Callable[[str], Tenant]]:
    """Gives a function that makes a tenant."""
    words = [CTRUN, "serve", "--listen", "127.0.0.1:0"]
    with subprocess.Popen(words, stderr=subprocess.PIPE) as process:
        assert process.stderr
        port = int(process.stderr.readline().rsplit(b":", 1)[1])
        try:
            yield lambda name: Tenant(
                port, output_of(CTRUN, "serve", "token", "add", name, "--rate", "100000/s")
            )
        finally:
            process.terminate()
            process.communicate()


def expect(result: Any, stdout: str) -> None:
    if result["stdout"] != stdout:
        raise SystemExit(f"expected {stdout!r}, but got {result}")


def overhead(settings: Settings, _: Path) -> Iterator[Row]:
    with service() as add, closing(Broker()) as broker, closing(add("bench")) as tenant:
        # Both reach the same session, and so the same container.
        same = {"session": "s", "profile": "code-exec", "principal": "tenant:bench"}
        actions: list[Action] = [
            lambda: expect(tenant.run(command=ANSWER, session="s"), "42\n"),
            lambda: expect(broker.run("", command=ANSWER, untrusted=True, **same), "42\n"),
        ]
        over_http, direct = in_turns(actions, settings.samples * 5, pause=0.005)
    added = (median(over_http) - median(direct)) * 1000
    baseline = f"at the broker {spread(direct)}"
    case = "A session call over HTTP"
    yield Row(case, spread(over_http), baseline, f"{added:+.2f} ms", "under 1 ms more", added < 1)


def load(settings: Settings, _: Path) -> Iterator[Row]:
    """All name their session alike. Each answer holds a file of that session and the call's own
    number, so one that is crossed or stale stops the benchmark."""
    duration = settings.samples * 0.6

    def begin(name: str) -> Tenant:
        tenant = add(name)
        expect(tenant.run(command=["cat", "me"], files={"me": name}, session="s"), name)
        return tenant

    def keep_calling(name: str, tenant: Tenant) -> list[float]:
        timings: list[float] = []
        with closing(tenant):
            while (start := time.perf_counter()) < began + duration:
                number = f":{len(timings)}"
                result = tenant.run(command=["cat", "me", "-"], stdin=number, session="s")
                expect(result, name + number)
                timings.append(time.perf_counter() - start)
        return timings

    names = [f"tenant-{i}" for i in range(TENANTS)]
    with service() as add, ThreadPoolExecutor(TENANTS) as threads:
        tenants = [begin(name) for name in names]
        began = time.perf_counter()
        by_tenant = list(threads.map(keep_calling, names, tenants))
        spent = time.perf_counter() - began

    timings = [timing for found in by_tenant for timing in found]
    rate, fewest = len(timings) / spent, min(map(len, by_tenant)) / spent
    case = f"Session calls from {TENANTS} tenants for {duration:.0f} s, each answer checked"
    result = f"{rate:.0f} calls/s; the slowest tenant {fewest:.1f}"
    yield Row(case, spread(timings), "", result, "300 calls/s", rate >= 300)


CASES = [overhead, load]
