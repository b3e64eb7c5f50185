"""Other engines"""

import importlib
import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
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
)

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


CASES = [podman, gvisor]
