"""Where a cold run's time goes"""

import http.client
import json
import socket
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from measure import (
    CAPS,
    CODE,
    CTRUN,
    Record,
    Settings,
    command,
    ctrun_json,
    median,
    milliseconds,
    output_of,
    seconds,
    write_profile,
)


@dataclass
class Step:
    title: str
    seconds: float

    def record(self) -> Record:
        return {"cells": {"Step": self.title, "Time": f"{milliseconds(self.seconds)} ms"}}


class Engine(http.client.HTTPConnection):
    def __init__(self) -> None:
        super().__init__("engine")
        url = output_of("docker", "context", "inspect", "--format={{.Endpoints.docker.Host}}")
        self.sock = socket.socket(socket.AF_UNIX)
        self.sock.connect(url.removeprefix("unix://"))

    def ask(self, method: str, path: str, body: object = None) -> Any:
        self.request(
            method, path, json.dumps(body) if body else None, {"Content-Type": "application/json"}
        )
        response = self.getresponse()
        answer = response.read()
        if response.status >= http.HTTPStatus.MULTIPLE_CHOICES:
            raise SystemExit(f"{path}: {answer!r}")
        return json.loads(answer or "null")


def engine_steps(engine: Engine, request: object) -> list[float]:
    """The seconds to create, start and remove a container, with no ctrun."""
    begun = time.perf_counter()
    path = f"/containers/{engine.ask('POST', '/containers/create', request)['Id']}"
    created = time.perf_counter() - begun
    started = seconds(lambda: engine.ask("POST", f"{path}/start"))
    return [created, started, seconds(lambda: engine.ask("DELETE", f"{path}?force=1"))]


def steps(settings: Settings, _: Path) -> Iterator[Step]:
    flags = [*write_profile("no-pool", "pool: {size: 0}"), *CAPS]
    python = command([CTRUN, "exec", *flags, "-c", CODE], b"42\n")
    model = ctrun_json("run", "--json", "-s", "model", *flags, "true")["sandbox_id"]
    rounds = []
    with closing(Engine()) as engine:
        described = engine.ask("GET", f"/containers/{model}/json")
        request = {**described["Config"], "HostConfig": described["HostConfig"]}
        for _turn in range(settings.share(12)):
            rounds.append([*engine_steps(engine, request), seconds(python)])
            time.sleep(0.15)
    create, start, remove, whole = map(median, zip(*rounds, strict=True))
    yield Step(
        "The engine creates the container: two mounts of its root, and records that it syncs",
        create,
    )
    yield Step(
        "The engine starts it: a third mount, the shim twice, `runc create`, `runc start`", start
    )
    yield Step(
        "The rest: attach, greeting, checks, and Python from a cold page cache",
        whole - create - start,
    )
    yield Step("**A cold run**", whole)
    yield Step("Afterwards: the engine kills and removes the container", remove)


CASES = [steps]
