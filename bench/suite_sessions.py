"""Sessions, files and data work"""

import random
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from measure import (
    CAPS,
    CTRUN,
    IMAGE,
    LOCKED_DOWN,
    Action,
    Row,
    Settings,
    broker_memory,
    ceiling_row,
    command,
    in_turns,
    latency_row,
    output_of,
    pipeline,
    running_container,
    seconds,
    slowdown_row,
    write_profile,
)

CODE = "print(6 * 7)"
NUMPY = "import numpy; print(int(numpy.arange(10).sum()))"
PLOT = "import matplotlib.pyplot as p; p.plot([1, 4, 9]); p.savefig('/tmp/p.png'); print('saved')"


def calls(settings: Settings, _: Path) -> Iterator[Row]:
    session = ["-s", "bench", *CAPS]
    with running_container(*CAPS) as container:
        actions = [
            command([CTRUN, "run", *session, "echo", "42"], b"42\n"),
            command(["docker", "exec", container, "echo", "42"], b"42\n"),
            command([CTRUN, "exec", *session, "--repl", "-c", CODE], b"42\n"),
            command([CTRUN, "exec", *session, "-c", CODE], b"42\n"),
            command(["docker", "exec", container, "python3", "-c", CODE], b"42\n"),
        ]
        echo, docker_echo, cell, script, docker_python = in_turns(actions, settings.samples, 0.02)
    yield latency_row("A command in a live session", echo, "`docker exec`", docker_echo, 20)
    yield latency_row("A REPL cell", cell, "`docker exec python3`", docker_python, 20)
    yield latency_row(
        "A Python script in a live session", script, "`docker exec python3`", docker_python, 12
    )


def data_work(settings: Settings, _: Path) -> Iterator[Row]:
    caps = ["--memory", "1g", "--cpus", "1"]
    shipped = ["-p", "data-science", *caps]
    lean = [*write_profile("lean", "pool: {preload: [numpy]}", extends="data-science"), *caps]
    docker = ["docker", "run", "--rm", *LOCKED_DOWN, *caps, "--env=HOME=/tmp", "ctrun/data-science"]
    for case, flags, code, answer, target in [
        ("Warm run that uses numpy, under `data-science`", shipped, NUMPY, b"45\n", 50),
        ("The same, with only numpy preloaded", lean, NUMPY, b"45\n", 50),
        ("Warm run that saves a plot", shipped, PLOT, b"saved\n", 8),
    ]:
        actions: list[Action] = [
            command([CTRUN, "exec", *flags, "-c", code], answer),
            partial(output_of, CTRUN, "warm", *flags),
            command([*docker, "python3", "-c", code], answer),
        ]
        pooled, _refill, theirs = in_turns(actions, max(settings.samples // 10, 3), pause=0.2)
        yield latency_row(case, pooled, "`docker run`", theirs, target)


def copying(settings: Settings, home: Path) -> Iterator[Row]:
    generator = random.Random(1)
    for name in ("large", "small", "back"):
        (home / name).mkdir()
    (home / "large/data").write_bytes(generator.randbytes(100 << 20))
    for n in range(10_000):
        (home / "small" / f"{n}.txt").write_bytes(generator.randbytes(generator.randrange(2000)))

    caps = ["--memory", "1g", "--cpus", "1"]
    output_of(CTRUN, "run", "-s", "full", *caps, "--disk", "400m", "true")
    with running_container(*caps, "--tmpfs=/work:size=400m", "--workdir=/work") as container:
        tar = f"docker exec -i {container} tar"

        def copy_in(name: str) -> list[Action]:
            theirs = pipeline(f"tar -C {home} -c {name} | {tar} -x")
            return [command([CTRUN, "session", "put", "full", str(home / name)]), theirs]

        copy_out = [
            pipeline(f"rm -rf {home}/back/large; {CTRUN} session get full large {home}/back"),
            pipeline(f"rm -rf {home}/back/large; {tar} -c large | tar -C {home}/back -x"),
        ]
        for case, actions in [
            ("100 MiB in", copy_in("large")),
            ("100 MiB out", copy_out),
            ("10,000 small files in", copy_in("small")),
        ]:
            ours, theirs = in_turns(actions, 7, pause=0.1)
            yield latency_row(case, ours, "tar through `docker exec`", theirs, 1)

    write = ["sh", "-c", "echo x > small/1.txt || echo x > 1.txt"]
    output_of(CTRUN, "run", "-s", "empty", *caps, "mkdir", "small")
    actions = [command([CTRUN, "run", "-s", name, *write]) for name in ("full", "empty")]
    full, empty = in_turns(actions, settings.samples, pause=0.02)
    yield slowdown_row(
        "A call in a session that holds 10,000 files", full, "an empty session", empty, 2
    )


def scale(settings: Settings, _: Path) -> Iterator[Row]:
    count = settings.samples * 20
    no_pool = write_profile("no-pool", "pool: {size: 0}\nsession: {max: 64}")

    def shell(name: int, script: str, answer: str = "") -> float:
        words = [CTRUN, "run", *no_pool, "-s", str(name), "sh", "-c", script]
        return seconds(command(words, answer.encode()))

    for n in range(count):
        shell(n, f"mkdir d; echo {n} > d/own; seq {n} 9999 > long; cksum long > sum")
    restores, colds = [], []
    for n in range(count):
        restores.append(shell(n, "cksum long | cmp - sum && cat d/own", f"{n}\n"))
        if n % 20 == 0:
            colds.append(seconds(command([CTRUN, "run", *no_pool, "--image", IMAGE, "true"])))
    case = f"A restore among {count:,} sessions, 64 live, every file checked"
    yield slowdown_row(case, restores, "a cold run", colds, 1.5)
    yield ceiling_row("The broker's peak meanwhile", broker_memory("VmHWM"), "MiB", 100)


CASES = [calls, data_work, copying, scale]
