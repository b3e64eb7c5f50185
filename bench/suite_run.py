"""One run"""

import shlex
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from measure import (
    BUILD,
    CAPS,
    CTRUN,
    DOCKER_RUN,
    IMAGE,
    Action,
    Row,
    Settings,
    broker_memory,
    ceiling_row,
    command,
    in_turns,
    latency_row,
    median,
    output_of,
    pipeline,
    ratio_row,
    seconds,
    write_profile,
)

CODE = "print(6 * 7)"


def ours(*flags: str) -> Action:
    return command([CTRUN, "exec", *CAPS, *flags, "-c", CODE], b"42\n")


def docker_run() -> Action:
    return command([*DOCKER_RUN, IMAGE, "python3", "-c", CODE], b"42\n")


def warm(settings: Settings, _: Path) -> Iterator[Row]:
    output_of(CTRUN, "warm", *CAPS)
    yield ceiling_row("Idle broker, resident", broker_memory(), "MiB", 20)
    yield ceiling_row(
        "Guest, on disk", (BUILD / "libexec/ctrun/ctrun-guest").stat().st_size / 2**20, "MiB", 1
    )

    # Back to back, so that each run meets the refill that the one before it caused.
    (pooled,) = in_turns([ours()], settings.samples, pause=0.5)
    host = command(["/usr/bin/python3", "-c", CODE], b"42\n")
    docker, bare = in_turns([docker_run(), host], settings.samples // 2, pause=0.5)
    yield latency_row("Warm run, half a second apart", pooled, "`docker run`", docker, 40)
    yield latency_row("The same", pooled, "`python3`, no sandbox", bare, 2)


def cold(settings: Settings, _: Path) -> Iterator[Row]:
    no_pool = write_profile("no-pool", "pool: {size: 0}")
    fresh, docker = in_turns([ours(*no_pool), docker_run()], settings.samples // 2, pause=0.3)
    yield latency_row("Cold run (broker up, no pool)", fresh, "`docker run`", docker, 2)


def sustained(settings: Settings, _: Path) -> Iterator[Row]:
    count = settings.samples * 3 // 2

    def rate(action: Action, afterwards: Action) -> float:
        with ThreadPoolExecutor(4) as callers:
            spent = seconds(lambda: list(callers.map(lambda _: action(), range(count))))
        return count / (spent + seconds(afterwards))

    # `stop` waits until the last container has gone, as `docker run --rm` does.
    fresh, docker = rate(ours(), command([CTRUN, "stop"])), rate(docker_run(), lambda: None)
    case = "Four callers in a tight loop, a fresh container each"
    yield ratio_row(
        case, f"{fresh:.1f} runs/s", f"`docker run` {docker:.1f} runs/s", fresh / docker, 1.4
    )


def streaming(_: Settings, __: Path) -> Iterator[Row]:
    def through(*words: str) -> Action:
        return pipeline(f"head -c 500M /dev/zero | {shlex.join(words)} | wc -c", b"524288000\n")

    actions = [through(CTRUN, "run", *CAPS, "cat"), through(*DOCKER_RUN, "-i", IMAGE, "cat")]
    piped, docker = (500 / median(found) for found in in_turns(actions, 3, pause=0.5))
    case = "500 MiB through stdin and stdout"
    yield ratio_row(
        case, f"{piped:.0f} MiB/s", f"`docker run -i` {docker:.0f} MiB/s", piped / docker, 1
    )
    yield ceiling_row("The broker's peak meanwhile", broker_memory("VmHWM"), "MiB", 25)


CASES = [warm, cold, sustained, streaming]
