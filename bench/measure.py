"""Timing whole processes side by side, and the rows that report it."""

import json
import math
import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

BUILD = Path(os.environ.get("CTRUN_BUILD", Path(__file__).resolve().parents[1] / "build"))
CTRUN = str(BUILD / "bin" / "ctrun")
IMAGE = "ctrun/python"

# The same caps on both sides.
CAPS = ["--memory", "256m", "--cpus", "0.5"]
LOCKED_DOWN = ["--network=none", "--read-only", "--tmpfs=/tmp:size=50m"]
LOCKED_DOWN += ["--security-opt=no-new-privileges"]
DOCKER_RUN = ["docker", "run", "--rm", *LOCKED_DOWN, *CAPS]

Action = Callable[[], object]


@dataclass
class Settings:
    samples: int
    humaneval: Path | None


@dataclass
class Row:
    case: str
    ours: str
    baseline: str
    result: str
    target: str
    met: bool

    def __str__(self) -> str:
        target = self.target if self.met else f"{self.target} (missed)"
        return f"| {self.case} | {self.ours} | {self.baseline} | {self.result} | {target} |"


HEADING = "| Case | ctrun | Baseline | Result | Target |\n|---|---|---|---|---|"


def command(words: Sequence[str], expected: bytes = b"") -> Action:
    """Runs a process to its end. A wrong answer stops the benchmark, however fast it came."""
    path = shutil.which(words[0]) or words[0]
    environment = dict(os.environb)

    def run() -> None:
        reader, writer = os.pipe()
        streams = [(os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0)]
        pid = os.posix_spawn(
            path,
            list(words),
            environment,
            file_actions=[*streams, (os.POSIX_SPAWN_DUP2, writer, 1)],
        )
        os.close(writer)
        output = b"".join(iter(lambda: os.read(reader, 1 << 16), b""))
        os.close(reader)
        status = os.waitpid(pid, 0)[1]
        if status != 0 or output != expected:
            raise SystemExit(f"{words}: status {status}, output {output[:200]!r}")

    return run


def pipeline(script: str, expected: bytes = b"") -> Action:
    return command(["bash", "-o", "pipefail", "-c", script], expected)


def seconds(action: Action) -> float:
    start = time.perf_counter()
    action()
    return time.perf_counter() - start


def in_turns(actions: Sequence[Action], samples: int, pause: float = 0) -> list[list[float]]:
    """Times each action in turn, so that all meet the same machine. The first round is dropped."""
    timings: list[list[float]] = [[] for _ in actions]
    for _ in range(samples + 1):
        for action, found in zip(actions, timings, strict=True):
            time.sleep(pause)
            found.append(seconds(action))
    return [found[1:] for found in timings]


def percentile(timings: Sequence[float], share: float) -> float:
    return sorted(timings)[math.ceil(share * len(timings)) - 1]


def median(timings: Sequence[float]) -> float:
    return percentile(timings, 0.5)


def milliseconds(value: float) -> str:
    return f"{value * 1000:.1f}" if value < 0.1 else f"{value * 1000:.0f}"


def spread(timings: Sequence[float]) -> str:
    """p50 / p99"""
    return f"{milliseconds(median(timings))} / {milliseconds(percentile(timings, 0.99))} ms"


def ratio_row(case: str, ours: str, baseline: str, ratio: float, target: float) -> Row:
    return Row(
        case,
        ours,
        baseline,
        f"{ratio:.{1 if ratio >= 10 else 2}f}×",
        f"{target:g}×",
        ratio >= target,
    )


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


def broker_memory(field: str = "VmRSS") -> float:
    """In MiB. VmHWM is the peak."""
    status = Path(f"/proc/{ctrun_json('status', '--json')['pid']}/status").read_text()
    return int(status.split(f"{field}:")[1].split()[0]) / 1024


def write_profile(name: str, body: str, extends: str = "code-exec") -> list[str]:
    """Returns the flags that select it."""
    path = Path(os.environ["CTRUN_HOME"], f"{name}.yaml")
    path.write_text(f"version: 1\nextends: {extends}\n{body}\n")
    return ["-p", str(path)]


@contextmanager
def fresh_home() -> Iterator[Path]:
    """A broker of the benchmark's own, and a folder for its files."""
    with tempfile.TemporaryDirectory(prefix="ctrun-bench-") as home:
        os.environ["CTRUN_HOME"] = home
        try:
            yield Path(home)
        finally:
            output_of(CTRUN, "stop")


@contextmanager
def running_container(*flags: str, image: str = IMAGE) -> Iterator[str]:
    container = output_of("docker", "run", "-d", "--rm", *LOCKED_DOWN, *flags, image, "sleep", "1h")
    try:
        yield container
    finally:
        output_of("docker", "kill", container)
