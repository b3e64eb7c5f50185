"""Sessions, files and data work"""

import json
import random
import tarfile
from collections.abc import Iterator
from hashlib import sha256
from io import BytesIO
from pathlib import Path

from measure import (
    CTRUN,
    LOCKED_DOWN,
    Action,
    Row,
    Settings,
    await_pool,
    broker_memory,
    ceiling_row,
    command,
    in_parallel,
    in_turns,
    latency_row,
    output_of,
    pipeline,
    running_container,
    slowdown_row,
    write_profile,
)

NUMPY = "import numpy; print(int(numpy.arange(10).sum()))"
PLOT = "import matplotlib.pyplot as p; p.plot([1, 4, 9]); p.savefig('/tmp/p.png'); print('saved')"


def data_work(settings: Settings, _: Path) -> Iterator[Row]:
    caps = ["--memory", "1g", "--cpus", "1"]
    shipped = [*write_profile("shipped", "pool: {size: 1}", "data-science"), *caps]
    lean = [*write_profile("lean", "pool: {size: 1, preload: [numpy]}", "data-science"), *caps]
    docker = ["docker", "run", "--rm", *LOCKED_DOWN, *caps, "--env=HOME=/tmp", "ctrun/data-science"]
    for case, flags, code, answer, target in [
        ("Warm run that uses numpy, under `data-science`", shipped, NUMPY, b"45\n", 50),
        ("The same, with only numpy preloaded", lean, NUMPY, b"45\n", 50),
        ("Warm run that saves a plot", shipped, PLOT, b"saved\n", 8),
    ]:
        output_of(CTRUN, "warm", *flags)
        actions = [
            command([CTRUN, "exec", *flags, "-c", code], answer),
            command([*docker, "python3", "-c", code], answer),
        ]
        samples = [settings.share(5), settings.share(3)]
        pooled, theirs = in_turns(actions, samples, pause=0.1, settle=await_pool)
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
            ours, theirs = in_turns(actions, settings.share(5), pause=0.1)
            yield latency_row(case, ours, "tar through `docker exec`", theirs, 1)

    write = ["sh", "-c", "echo x > small/1.txt || echo x > 1.txt"]
    output_of(CTRUN, "run", "-s", "empty", *caps, "mkdir", "small")
    actions = [command([CTRUN, "run", "-s", name, *write]) for name in ("full", "empty")]
    full, empty = in_turns(actions, settings.samples, pause=0.02)
    yield slowdown_row(
        "A call in a session that holds 10,000 files", full, "an empty session", empty, 2
    )


def multiply(original: Path, count: int) -> list[Path]:
    """Copies of a saved session, as docs/sessions.md describes one, each with files of its own."""
    record = json.loads((original / "session.json").read_text())
    folders = [original.with_name(sha256(b"%d" % n).hexdigest()[:32]) for n in range(count)]
    for n, folder in enumerate(folders):
        folder.mkdir(0o700)
        (folder / "session.json").write_text(json.dumps(record | {"name": str(n)}))
        with tarfile.open(folder / "work.tar", "w", format=tarfile.GNU_FORMAT) as archive:
            for name, content in files_of(n).items():
                entry = tarfile.TarInfo(name)
                entry.size = len(content)
                archive.addfile(entry, BytesIO(content))
    return folders


def files_of(session: int) -> dict[str, bytes]:
    return {"own": b"%d\n" % session, "long": random.Random(session).randbytes(40_000)}


def saved_files(folder: Path) -> dict[str, bytes]:
    with tarfile.open(folder / "work.tar") as archive:
        return {e.name: file.read() for e in archive if (file := archive.extractfile(e))}


def scale(settings: Settings, home: Path) -> Iterator[Row]:
    """Every session is restored, changed and saved again. The last are timed, one by one."""
    count, timed = settings.samples * 20, settings.samples
    no_pool = write_profile("no-pool", "pool: {size: 0}\nsession: {max: 64}")
    output_of(CTRUN, "run", *no_pool, "-s", "original", "true")
    output_of(CTRUN, "stop")
    folders = multiply(next(home.glob("state/sessions/*/*/work.tar")).parent, count)

    touches = [
        command([CTRUN, "run", *no_pool, "-s", str(n), "cp", "own", "copy"]) for n in range(count)
    ]
    in_parallel(touches[timed + 1 :])
    actions = [lambda: touches.pop(0)(), command([CTRUN, "run", *no_pool, "true"])]
    restores, colds = in_turns(actions, [timed, settings.share(30)])
    peak = broker_memory("VmHWM")
    output_of(CTRUN, "stop")
    for n, folder in enumerate(folders):
        if saved_files(folder) != files_of(n) | {"copy": b"%d\n" % n}:
            raise SystemExit(f"the files of session {n} are not intact")
    case = f"A restore among {count:,} sessions, 64 live, every file checked"
    yield slowdown_row(case, restores, "a cold run", colds, 1.5)
    yield ceiling_row("The broker's peak meanwhile", peak, "MiB", 100)


CASES = [data_work, copying, scale]
