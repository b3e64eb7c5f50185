"""One run"""

import shlex
from collections.abc import Iterator
from pathlib import Path

from measure import (
    BUILD,
    CAPS,
    CODE,
    CTRUN,
    DOCKER_RUN,
    IMAGE,
    Action,
    Row,
    Settings,
    broker_memory,
    ceiling_row,
    command,
    in_parallel,
    in_turns,
    latency_row,
    median,
    output_of,
    pipeline,
    ratio_row,
    seconds,
)


def ours() -> Action:
    return command([CTRUN, "exec", *CAPS, "-c", CODE], b"42\n")


def docker_run() -> Action:
    return command([*DOCKER_RUN, IMAGE, "python3", "-c", CODE], b"42\n")


def warm(settings: Settings, _: Path) -> Iterator[Row]:
    output_of(CTRUN, "warm", *CAPS)
    yield ceiling_row("Idle broker, resident", broker_memory(), "MiB", 20)
    yield ceiling_row(
        "Guest, on disk", (BUILD / "libexec/ctrun/ctrun-guest").stat().st_size / 2**20, "MiB", 1
    )

    # Back to back, so that each run meets the refill that the one before it caused.
    (pooled,) = in_turns([ours()], settings.share(50), pause=0.5)
    host = command(["/usr/bin/python3", "-c", CODE], b"42\n")
    docker, bare = in_turns([docker_run(), host], settings.share(12), pause=0.25)
    yield latency_row("Warm run, half a second apart", pooled, "`docker run`", docker, 40)
    yield latency_row("Warm run, against no sandbox", pooled, "`python3`", bare, 2)


def sustained(settings: Settings, _: Path) -> Iterator[Row]:
    count, fewer = settings.share(120), settings.share(60)
    # `stop` waits until the last container has gone, as `docker run --rm` does.
    fresh = count / (in_parallel([ours()] * count) + seconds(command([CTRUN, "stop"])))
    docker = fewer / in_parallel([docker_run()] * fewer)
    case = "Four callers in a tight loop, a fresh container each"
    yield ratio_row(
        case, f"{fresh:.1f} runs/s", f"`docker run` {docker:.1f} runs/s", fresh / docker, 1.4
    )


def streaming(_: Settings, __: Path) -> Iterator[Row]:
    def through(*words: str) -> Action:
        return pipeline(f"head -c 500M /dev/zero | {shlex.join(words)} | wc -c", b"524288000\n")

    piped = 500 / median(in_turns([through(CTRUN, "run", *CAPS, "cat")], 1, pause=0.5)[0])
    docker = 500 / seconds(through(*DOCKER_RUN, "-i", IMAGE, "cat"))
    case = "500 MiB through stdin and stdout"
    yield ratio_row(
        case, f"{piped:.0f} MiB/s", f"`docker run -i` {docker:.0f} MiB/s", piped / docker, 1
    )
    yield ceiling_row("The broker's peak meanwhile", broker_memory("VmHWM"), "MiB", 25)


CASES = [warm, sustained, streaming]
