"""Batches"""

import gzip
import json
import os
import subprocess
import time
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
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
    output_of,
    ratio_row,
    seconds,
)


def run_batch(home: Path, codes: Sequence[str], status: str, *flags: str) -> tuple[float, float]:
    """Seconds from a stopped broker, and the peak MiB of the command and the broker."""
    jobs = home / "jobs.jsonl"
    jobs.write_text(
        "".join(json.dumps({"id": n, "code": code}) + "\n" for n, code in enumerate(codes))
    )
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
        statuses = Counter(json.loads(line)["status"] for line in results)
    if statuses != {status: len(codes)}:
        raise SystemExit(f"batch {flags}: {statuses}")
    return spent, peak + broker_memory("VmHWM")


def humaneval(settings: Settings, home: Path) -> Iterator[Row]:
    if not settings.humaneval:
        raise SystemExit("the batch suite needs --humaneval")
    with gzip.open(settings.humaneval, "rt") as lines:
        tasks = [json.loads(line) for line in lines]

    def programs(body: str | None = None) -> list[str]:
        return [
            f"{t['prompt']}{body or t['canonical_solution']}\n{t['test']}\n"
            f"check({t['entry_point']})\n"
            for t in tasks
        ]

    runs = [command([*DOCKER_RUN, IMAGE, "python3", "-c", code]) for code in programs()]
    with ThreadPoolExecutor(4) as callers:
        docker = seconds(lambda: list(callers.map(lambda run: run(), runs)))
    for case, flags, target in [
        ("a fresh container each", [], 1.4),
        ("`--reuse`", ["--reuse"], 20),
    ]:
        spent, _ = run_batch(home, programs(), "ok", *flags)
        run_batch(home, programs("    return None\n"), "exit", *flags)
        baseline = f"four `docker run`s at a time {docker:.1f} s"
        yield ratio_row(f"HumanEval, {case}", f"{spent:.2f} s", baseline, docker / spent, target)


def endurance(settings: Settings, home: Path) -> Iterator[Row]:
    few, many = settings.samples * 50, settings.samples * 500
    (short, short_peak), (long, long_peak) = (
        run_batch(home, [f"print({n} * 2)" for n in range(count)], "ok", "--reuse")
        for count in (few, many)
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
