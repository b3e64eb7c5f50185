"""Kubernetes"""

import math
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from unittest import mock

from measure import (
    CODE,
    CTRUN,
    IMAGE,
    ROOT,
    Action,
    Record,
    Row,
    Settings,
    broker_memory,
    command,
    ctrun_json,
    in_parallel,
    in_turns,
    latency_row,
    median,
    output_of,
    seconds,
    write_profile,
)

SCRIPT = ROOT / "scripts/test-cluster"
SESSIONS, AT_ONCE, RESTORES = 12, 6, 3

# What docs/scaling.md supposes.
ALL_SESSIONS, LIVE_SESSIONS = 100_000, (5_000, 100_000)
SERVER_MIB, FILES_MIB, LIVE_SECONDS = 4096, 10, 30 * 60


@contextmanager
def cluster(home: Path) -> Iterator[Path]:
    """Yields the folder of a node that is started for one case, since an idle one takes CPU."""
    (home / "config").mkdir(exist_ok=True)
    (home / "config/config.yaml").write_text("backend: kubernetes\n")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()), "cluster")
        path = f"{folder}/bin:{os.environ['PATH']}"
        stack.enter_context(mock.patch.dict(os.environ, CTRUN_CLUSTER=str(folder), PATH=path))
        stack.callback(output_of, SCRIPT, "down")
        os.environ["KUBECONFIG"] = output_of(SCRIPT, "up")
        stack.callback(output_of, CTRUN, "stop")
        yield folder


def warm_run(settings: Settings, home: Path) -> Iterator[Row]:
    one = write_profile("one", "pool: {size: 1}")
    # It reads a line first, so that kubectl is attached by the time it prints.
    pod = ["--rm", "-i", "--quiet", "--restart=Never", f"--image={IMAGE}"]
    pod += ["--image-pull-policy=Never", "--", "python3", "-c", f"'input(); {CODE}'"]
    with cluster(home):
        actions = [
            command([CTRUN, "exec", *one, "-c", CODE], b"42\n"),
            # So that the baseline does not share the node with a refill.
            lambda: output_of(CTRUN, "warm", *one),
            command(["sh", "-c", f"echo | kubectl run baseline {' '.join(pod)}"], b"42\n"),
        ]
        ours, _, theirs = in_turns(actions, settings.share(4), pause=0.3)
    yield latency_row("Warm run on Kubernetes", ours, "`kubectl run --rm -i`", theirs, 50)


def read_if_alive(path: Path) -> str:
    try:
        return path.read_text()
    except (FileNotFoundError, ProcessLookupError):
        return ""


def unshared_memory(parent: str) -> float:
    """In MiB, of all descendants of a process. What they map from files is left out."""
    total = 0.0
    for task in Path(f"/proc/{parent}/task").glob("*/children"):
        for child in read_if_alive(task).split():
            status = read_if_alive(Path(f"/proc/{child}/status"))
            total += int(status.partition("RssAnon:")[2].partition("kB")[0] or 0) / 1024
            total += unshared_memory(child)
    return total


@dataclass
class Costs:
    starts_a_second: float
    server_mib: float
    node_mib: float
    saved_kib: float
    restore_seconds: float
    pods_a_node: int


def measure_costs(home: Path, folder: Path) -> Costs:
    no_pool = write_profile("no-pool", "pool: {size: 0}")

    def call(name: int, script: str = "echo 1 > file") -> Action:
        return command([CTRUN, "run", *no_pool, "-s", str(name), "sh", "-c", script])

    call(SESSIONS)()
    broker = str(ctrun_json("status", "--json")["pid"])
    node = (folder / "node.pid").read_text().strip()

    def memory() -> list[float]:
        return [broker_memory("RssAnon") + unshared_memory(broker), unshared_memory(node)]

    before = memory()
    rate = SESSIONS / in_parallel([call(name) for name in range(SESSIONS)], AT_ONCE)
    server, on_node = ((now - then) / SESSIONS for now, then in zip(memory(), before, strict=True))

    output_of(CTRUN, "stop")
    saved = int(output_of("du", "-sk", home / "state/sessions").split()[0]) / (SESSIONS + 1)
    restore = median([seconds(call(name, "test -s file")) for name in range(RESTORES)])
    pods = output_of("kubectl", "get", "nodes", "-o=jsonpath={.items[0].status.allocatable.pods}")
    return Costs(rate, server, on_node, saved, restore, int(pods))


@dataclass
class Figure:
    name: str
    value: str

    def record(self) -> Record:
        return {"cells": {"Cost": self.name, "Figure": self.value}}


def figures(c: Costs) -> Iterator[tuple[str, str]]:
    yield "A live session, on the server", f"{c.server_mib:.1f} MiB"
    yield "A live session, on its node, control plane included", f"{c.node_mib:.1f} MiB"
    yield "A saved session, beyond its files", f"{c.saved_kib:.0f} KiB"
    yield f"Pods started, {AT_ONCE} at a time", f"{c.starts_a_second:.1f} a second"
    yield "A restore with the pool empty", f"{c.restore_seconds:.1f} s"
    yield "Pods that a node takes, by the kubelet's default", str(c.pods_a_node)

    by_memory = int(SERVER_MIB / c.server_mib)
    by_starts = int(c.starts_a_second * LIVE_SECONDS)
    full_node = c.pods_a_node * (c.node_mib + FILES_MIB)
    disk = ALL_SESSIONS * (FILES_MIB + c.saved_kib / 1024)
    yield "So: live sessions for one server, by its memory", f"{by_memory:,}"
    yield "So: live sessions for one server, by its starts", f"{by_starts:,}"
    yield "So: a full node's memory, idle", f"{full_node / 1024:.1f} GiB"
    yield f"So: disk for {ALL_SESSIONS:,} sessions", f"{disk / 1024:,.0f} GiB"
    for live in LIVE_SESSIONS:
        servers = math.ceil(live / min(by_memory, by_starts))
        needs = f"{servers:,} servers, {math.ceil(live / c.pods_a_node):,} nodes"
        yield f"So: with {live:,} live", f"{needs}, {live / LIVE_SECONDS:.1f} starts a second"


def costs(_: Settings, home: Path) -> Iterator[Figure]:
    """The table of docs/scaling.md."""
    with cluster(home) as folder:
        found = measure_costs(home, folder)
    for name, value in figures(found):
        yield Figure(name, value)


CASES = [warm_run, costs]
