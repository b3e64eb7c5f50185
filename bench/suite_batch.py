"""Batches"""

import gzip
import json
import os
import subprocess
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from measure import (
    CAPS,
    CTRUN,
    DOCKER_RUN,
    IMAGE,
    Row,
    Settings,
    broker_memory,
    command,
    in_parallel,
    output_of,
    ratio_row,
)

Job = dict[str, object]


def run_batch(home: Path, work: Sequence[Job], status: str, *flags: str) -> tuple[float, float]:
    """Seconds from a stopped broker, and the peak MiB of the command and the broker. A job's `id`
    is what it must print."""
    jobs = home / "jobs.jsonl"
    jobs.write_text("".join(json.dumps(job) + "\n" for job in work))
    output_of(CTRUN, "stop")
    with (home / "results.jsonl").open("w+") as results:
        start = time.perf_counter()
        batch = subprocess.Popen([CTRUN, "batch", *CAPS, *flags, jobs], stdout=results)
        peak = 0.0
        while not os.wait4(batch.pid, os.WNOHANG)[0]:
            found = Path(f"/proc/{batch.pid}/status").read_text().partition("VmHWM:")[2].split()
            peak = max(peak, int(found[0]) / 1024 if found else 0)
            time.sleep(0.02)
        spent = time.perf_counter() - start
        results.seek(0)
        answers = [(result["status"], result["stdout"]) for result in map(json.loads, results)]
    if answers != [(status, job["id"]) for job in work]:
        raise SystemExit(f"batch {flags}: {Counter(answers).most_common(3)}")
    return spent, peak + broker_memory("VmHWM")


def humaneval(settings: Settings, home: Path) -> Iterator[Row]:
    if not settings.humaneval:
        raise SystemExit("the batch suite needs --humaneval")
    with gzip.open(settings.humaneval, "rt") as lines:
        tasks = [json.loads(line) for line in lines]

    def programs(body: str | None = None) -> list[Job]:
        sources = (
            f"{t['prompt']}{body or t['canonical_solution']}\n{t['test']}\n"
            f"check({t['entry_point']})\n"
            for t in tasks
        )
        return [{"id": "", "code": source} for source in sources]

    run_batch(home, programs("    return None\n"), "exit", "--reuse")
    docker = in_parallel(
        [command([*DOCKER_RUN, IMAGE, "python3", "-c", str(job["code"])]) for job in programs()]
    )
    for case, flags, target in [
        ("a fresh container each", [], 1.4),
        ("`--reuse`", ["--reuse"], 20),
    ]:
        spent, _ = run_batch(home, programs(), "ok", *flags)
        baseline = f"four `docker run`s at a time {docker:.1f} s"
        yield ratio_row(f"HumanEval, {case}", f"{spent:.2f} s", baseline, docker / spent, target)


def endurance(settings: Settings, home: Path) -> Iterator[Row]:
    def job(n: int) -> Job:
        work: Job = {"command": ["echo", str(n)]} if n % 10 else {"code": f"print({n})"}
        return {"id": f"{n}\n", **work}

    few, many = settings.samples * 50, settings.samples * 500
    (short, short_peak), (long, long_peak) = (
        run_batch(home, [job(n) for n in range(count)], "ok", "--reuse") for count in (few, many)
    )
    rates, sizes = (many / long) / (few / short), long_peak / short_peak
    yield Row(
        f"{many:,} jobs with `--reuse`",
        f"{many / long:.0f} jobs/s, {long_peak:.1f} MiB",
        f"{few:,} jobs: {few / short:.0f} jobs/s, {short_peak:.1f} MiB",
        f"{rates:.2f}× the rate, {sizes:.2f}× the memory",
        "the same",
        rates > 0.9 and sizes < 1.1,
    )


CASES = [humaneval, endurance]
