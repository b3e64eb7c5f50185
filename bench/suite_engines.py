"""Other engines"""

import importlib
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from unittest.mock import patch

from measure import (
    CAPS,
    CODE,
    CTRUN,
    DOCKER_RUN,
    IMAGE,
    Row,
    Settings,
    await_pool,
    command,
    in_turns,
    latency_row,
    output_of,
    running_container,
    write_profile,
)
from suite_run import docker_run, sustained

# The engines are those of the tests, and need root.
sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "e2e"))
private_engines = importlib.import_module("private_engines")


@contextmanager
def private(name: str) -> Iterator[Path]:
    """Selects a new engine for ctrun and `docker`, and yields its folder."""
    with (
        tempfile.TemporaryDirectory(prefix="ctrun-") as folder,
        getattr(private_engines, name)(Path(folder)) as variables,
        patch.dict(os.environ, variables),
    ):
        try:
            yield Path(folder)
        finally:
            output_of(CTRUN, "stop")


def compare(settings: Settings, flags: list[str], run: list[str]) -> list[list[float]]:
    ours = command([CTRUN, "exec", *CAPS, *flags, "-c", CODE], b"42\n")
    theirs = command([*run, IMAGE, "python3", "-c", CODE], b"42\n")
    samples = [settings.share(15), settings.share(5)]
    return in_turns([ours, theirs], samples, pause=0.2, settle=await_pool)


def podman(settings: Settings, _: Path) -> Iterator[Row]:
    with private("podman") as folder:
        # Podman would leave a mount of its store behind.
        run = ["unshare", "--mount", *private_engines.podman_command(folder), *DOCKER_RUN[1:]]
        ours, theirs = compare(settings, [], run)
    yield latency_row("Warm run on Podman", ours, "`podman run`", theirs, 25)


def gvisor(settings: Settings, _: Path) -> Iterator[Row]:
    with private("gvisor"):
        ours, theirs = compare(settings, ["-p", "hardened"], [*DOCKER_RUN, "--runtime=runsc"])
    yield latency_row("Warm run under gVisor", ours, "`docker run --runtime runsc`", theirs, 10)


def calls(settings: Settings) -> Iterator[Row]:
    flags = [*write_profile("no-pool", "pool: {size: 0}"), *CAPS]
    cold = command([CTRUN, "exec", *flags, "-c", CODE], b"42\n")
    ours, theirs = in_turns([cold, docker_run()], settings.share(20), pause=0.15)
    yield latency_row("Cold run", ours, "`docker run`", theirs, 2)

    with running_container(*CAPS) as container:
        for case, verb, words, program, target in [
            ("Command in a session", "run", ["echo", "42"], [], 20),
            ("Script in a session", "exec", ["-c", CODE], ["python3"], 12),
        ]:
            call = command([CTRUN, verb, "-s", "bench", *flags, *words], b"42\n")
            usual = command(["docker", "exec", container, *program, *words], b"42\n")
            samples = [settings.share(50), settings.share(10)]
            ours, theirs = in_turns([call, usual], samples, pause=0.02)
            yield latency_row(case, ours, "`docker exec`", theirs, target)


def overlay2(settings: Settings, home: Path) -> Iterator[Row]:
    with private("overlay2"):
        for row in chain(calls(settings), sustained(settings, home)):
            yield replace(row, case=f"{row.case}, on overlay2")


CASES = [overlay2, podman, gvisor]
