"""Kubernetes, on the cluster of `scripts/test-cluster up` (only when named)"""

import os
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measure import (
    CTRUN,
    IMAGE,
    Row,
    Settings,
    broker_memory,
    command,
    ctrun_json,
    in_turns,
    latency_row,
    output_of,
    seconds,
    write_profile,
)

CLUSTER = Path(os.environ.get("CTRUN_CLUSTER", "/tmp/ctrun-cluster"))
CODE = "print(6 * 7)"
SESSIONS = 20
AT_ONCE = 6


def use_cluster(home: Path) -> None:
    if not CLUSTER.exists():
        sys.exit("bench/run: there is no cluster; run `scripts/test-cluster up`")
    os.environ["KUBECONFIG"] = str(CLUSTER / "kubeconfig")
    (home / "config").mkdir()
    (home / "config/config.yaml").write_text("backend: kubernetes\n")


def warm_run(settings: Settings, home: Path) -> Iterator[Row]:
    use_cluster(home)
    # It reads a line first, so that kubectl is attached by the time it prints.
    pod = ["--rm", "-i", "--quiet", "--restart=Never", f"--image={IMAGE}"]
    pod += ["--image-pull-policy=Never", "--", "python3", "-c", f"'input(); {CODE}'"]
    actions = [
        lambda: output_of(CTRUN, "warm"),
        command([CTRUN, "exec", "-c", CODE], b"42\n"),
        lambda: output_of(CTRUN, "warm"),
        command(["sh", "-c", f"echo | kubectl run baseline {' '.join(pod)}"], b"42\n"),
    ]
    _, ours, _, theirs = in_turns(actions, max(settings.samples // 10, 3), pause=0.5)
    yield latency_row("Warm run", ours, "`kubectl run --rm -i`", theirs, 50)


def unshared_memory(parent: str) -> float:
    """In MiB, of all descendants of a process. What they map from files is left out."""
    children = [
        child
        for task in Path(f"/proc/{parent}/task").glob("*/children")
        for child in task.read_text().split()
    ]
    total = 0.0
    for child in children:
        status = Path(f"/proc/{child}/status").read_text()
        total += int(status.partition("RssAnon:")[2].partition("kB")[0] or 0) / 1024
        total += unshared_memory(child)
    return total


def cost(case: str, value: float, unit: str) -> Row:
    return Row(case, f"{value:.3g} {unit}", "", "", "", True)


def costs(_: Settings, home: Path) -> Iterator[Row]:
    """The inputs of docs/scaling.md."""
    use_cluster(home)
    no_pool = write_profile("no-pool", "pool: {size: 0}")

    def call(name: int, script: str = "echo 1 > file") -> float:
        return seconds(command([CTRUN, "run", *no_pool, "-s", str(name), "sh", "-c", script]))

    call(SESSIONS)
    broker = str(ctrun_json("status", "--json")["pid"])
    node = (CLUSTER / "node.pid").read_text().strip()

    def memory() -> list[float]:
        return [broker_memory("RssAnon") + unshared_memory(broker), unshared_memory(node)]

    before, start = memory(), time.perf_counter()
    with ThreadPoolExecutor(AT_ONCE) as threads:
        list(threads.map(call, range(SESSIONS)))
    rate = SESSIONS / (time.perf_counter() - start)
    server, on_node = ((now - then) / SESSIONS for now, then in zip(memory(), before, strict=True))
    yield cost(f"Pods started, {AT_ONCE} at a time", rate, "a second")
    yield cost("A live session, on the server", server, "MiB")
    yield cost("A live session, on its node", on_node, "MiB")

    output_of(CTRUN, "stop")
    disk = int(output_of("du", "-sk", home / "state/sessions").split()[0])
    yield cost("A saved session, beyond its files", disk / (SESSIONS + 1), "KiB")
    yield cost("A restore with the pool empty", call(0, "test -s file"), "s")
    pods = output_of("kubectl", "get", "nodes", "-o=jsonpath={.items[0].status.allocatable.pods}")
    yield cost("Pods that a node takes", int(pods), "pods")


NAMED = any(word.startswith("kubernetes") for word in sys.argv[1:])
CASES = [warm_run, costs] if NAMED else []
