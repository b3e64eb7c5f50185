"""Timing whole processes side by side, and the rows that report it."""

import json
import math
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from unittest.mock import patch

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("CTRUN_BUILD", ROOT / "build"))
CTRUN = str(BUILD / "bin" / "ctrun")
IMAGE = "ctrun/python"
CODE = "print(6 * 7)"

# The same caps on both sides.
CAPS = ["--memory", "256m", "--cpus", "0.5"]
READ_ONLY = ["--read-only", "--tmpfs=/tmp:size=50m", "--security-opt=no-new-privileges"]
LOCKED_DOWN = ["--network=none", *READ_ONLY]
DOCKER_RUN = ["docker", "run", "--rm", *LOCKED_DOWN, *CAPS]

Action = Callable[[], object]
# What is kept of a row: its `cells` by column and, for the chart, its `medians`.
Record = dict[str, Any]


@dataclass
class Settings:
    samples: int
    humaneval: Path | None

    def share(self, percent: int) -> int:
        """The samples for a slower case."""
        return max(self.samples * percent // 100, 2)


@dataclass
class Row:
    case: str
    ours: str
    baseline: str
    result: str
    target: str
    met: bool

    def record(self) -> Record:
        target = self.target if self.met else f"{self.target} (missed)"
        cells = [self.case, self.ours, self.baseline, self.result, target]
        return {
            "cells": dict(
                zip(("Case", "ctrun", "Baseline", "Result", "Target"), cells, strict=True)
            )
        }


def spawn(words: Sequence[str], stdin: str | Path = os.devnull) -> Callable[[], bytes]:
    """Runs a process to its end, with the least that Python can add, and gives its output."""
    path = shutil.which(words[0]) or words[0]
    environment = dict(os.environb)

    def run() -> bytes:
        reader, writer = os.pipe()
        streams = [(os.POSIX_SPAWN_OPEN, 0, str(stdin), os.O_RDONLY, 0)]
        pid = os.posix_spawn(
            path,
            list(words),
            environment,
            file_actions=[*streams, (os.POSIX_SPAWN_DUP2, writer, 1)],
        )
        os.close(writer)
        output = b"".join(iter(lambda: os.read(reader, 1 << 16), b""))
        os.close(reader)
        if status := os.waitpid(pid, 0)[1]:
            raise SystemExit(f"{str(words)[:400]}: status {status}, output {output[:200]!r}")
        return output

    return run


def checked(call: Callable[[], object], expected: object) -> Action:
    """A wrong answer stops the case, however fast it came."""

    def run() -> None:
        if (answer := call()) != expected:
            raise SystemExit(f"expected {expected!r:.200}, but got {answer!r:.200}")

    return run


def command(words: Sequence[str], expected: bytes = b"") -> Action:
    return checked(spawn(words), expected)


def pipeline(script: str, expected: bytes = b"") -> Action:
    return command(["bash", "-o", "pipefail", "-c", script], expected)


def seconds(action: Action) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def in_turns(
    actions: Sequence[Action],
    samples: int | Sequence[int],
    pause: float = 0,
    settle: Action = lambda: None,
) -> list[list[float]]:
    """Times each action in turn, so that all meet the same machine, after a round that is dropped.
    An action that is given fewer samples than the others sits some rounds out."""
    counts = [samples] * len(actions) if isinstance(samples, int) else samples
    rounds = max(counts)
    timings: list[list[float]] = [[] for _ in actions]
    for turn in range(rounds + 1):
        for action, count, found in zip(actions, counts, timings, strict=True):
            if len(found) * rounds <= turn * count:
                settle()
                time.sleep(pause)
                found.append(seconds(action))
    return [found[1:] for found in timings]


def in_parallel(actions: Sequence[Action], callers: int = 4) -> float:
    with ThreadPoolExecutor(callers) as threads:
        return seconds(lambda: list(threads.map(lambda action: action(), actions)))


def percentile(timings: Sequence[float], share: float) -> float:
    return sorted(timings)[math.ceil(share * len(timings)) - 1]


def median(timings: Sequence[float]) -> float:
    return percentile(timings, 0.5)


def milliseconds(value: float) -> str:
    return f"{value * 1000:.1f}" if value < 0.1 else f"{value * 1000:.0f}"


def spread(timings: Sequence[float]) -> str:
    """p50 / p99"""
    return f"{milliseconds(median(timings))} / {milliseconds(percentile(timings, 0.99))} ms"


def times(ratio: float) -> str:
    return f"{ratio:.{1 if ratio >= 10 else 2}f}×"


def ratio_row(case: str, ours: str, baseline: str, ratio: float, target: float) -> Row:
    return Row(case, ours, baseline, times(ratio), f"{target:g}×", ratio >= target)


def latency_row(
    case: str, ours: Sequence[float], name: str, theirs: Sequence[float], target: float
) -> Row:
    baseline = f"{name} {spread(theirs)}"
    return ratio_row(case, spread(ours), baseline, median(theirs) / median(ours), target)


def slowdown_row(case: str, ours: list[float], name: str, usual: list[float], most: float) -> Row:
    ratio = median(ours) / median(usual)
    result = f"{ratio:.2f}× as long"
    return Row(
        case, spread(ours), f"{name} {spread(usual)}", result, f"at most {most:g}×", ratio <= most
    )


def ceiling_row(case: str, value: float, unit: str, most: float) -> Row:
    return Row(case, f"{value:.3g} {unit}", "", "", f"under {most:g} {unit}", value < most)


def output_of(*words: str | Path) -> str:
    done = subprocess.run(words, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, check=True)
    return done.stdout.decode().strip()


def ctrun_json(*words: str) -> Any:
    return json.loads(output_of(CTRUN, *words))


def await_pool() -> None:
    """Returns once the broker has replaced what runs have used."""
    while any(
        pool["ready"] < pool["target"] for pool in ctrun_json("status", "--json").get("pools", [])
    ):
        time.sleep(0.03)


def broker_memory(field: str = "VmRSS") -> float:
    """In MiB. VmHWM is the peak."""
    status = Path(f"/proc/{ctrun_json('status', '--json')['pid']}/status").read_text()
    return int(status.split(f"{field}:")[1].split()[0]) / 1024


def write_profile(name: str, body: str, extends: str = "code-exec") -> list[str]:
    """Returns the flags that select it."""
    path = Path(os.environ["CTRUN_HOME"], "config/profiles", f"{name}.yaml")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"version: 1\nextends: {extends}\n{body}\n")
    return ["-p", name]


@contextmanager
def fresh_home() -> Iterator[Path]:
    """A broker of the benchmark's own, and a folder for its files."""
    with (
        tempfile.TemporaryDirectory(prefix="ctrun-bench-") as home,
        patch.dict(os.environ, CTRUN_HOME=home),
    ):
        try:
            yield Path(home)
        finally:
            output_of(CTRUN, "stop")


@contextmanager
def running_container(*flags: str, network: str = "none") -> Iterator[str]:
    flags = (*READ_ONLY, f"--network={network}", *flags)
    container = output_of("docker", "run", "-d", "--rm", *flags, IMAGE, "sleep", "1h")
    try:
        yield container
    finally:
        output_of("docker", "kill", container)
