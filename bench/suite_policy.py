"""Policy, the proxy and the audit log"""

from collections.abc import Iterator
from pathlib import Path

from fixtures import download, download_server
from measure import (
    BUILD,
    CODE,
    CTRUN,
    Row,
    Settings,
    await_pool,
    ceiling_row,
    command,
    in_turns,
    median,
    output_of,
    pipeline,
    ratio_row,
    seconds,
    spread,
)

ADMISSION = BUILD / "bench/bench-admission"


def admission(settings: Settings, home: Path) -> Iterator[Row]:
    samples = settings.share(15)
    flags = ["-p", "governed"]
    output_of(CTRUN, "warm", *flags)
    (runs,) = in_turns([command([CTRUN, "exec", *flags, "-c", CODE], b"42\n")], samples, pause=0.5)
    printed = output_of(ADMISSION, home / "alone", "governed", CODE, str(samples + 1), "500")
    alone = [int(line) / 1e6 for line in printed.split()[1:]]
    share = 100 * median(alone) / (median(runs) - median(alone))
    case = "Policy and audit under `governed`"
    ours = f"{median(alone) * 1000:.2f} ms"
    yield Row(
        case, ours, f"a warm run {spread(runs)}", f"adds {share:.1f}%", "under 10%", share < 10
    )


def proxy(_: Settings, __: Path) -> Iterator[Row]:
    megabytes = 500
    with download_server() as host:
        fetch = download(host, megabytes * 10**6)
        action = command([CTRUN, "run", "--allow-host", host, *fetch], b"%d" % (megabytes * 10**6))
        rate = megabytes / median(in_turns([action], 1, settle=await_pool)[0])
    yield Row("A download through the proxy", f"{rate:.0f} MB/s", "", "", "100 MB/s", rate >= 100)


def report(settings: Settings, home: Path) -> Iterator[Row]:
    runs = settings.samples * 5000
    pipeline(f"{ADMISSION} {home}/state code-exec '{CODE}' {runs} 0 >/dev/null")()
    sums = """reduce inputs as $r ({}; .[$r.event] += 1 | .[$r.status // $r.risk] += 1
              | .cpu += $r.cpu_ms | .peak = ([.peak, $r.peak_memory_bytes] | max)) | .decision"""
    answer = b"%d\n" % runs
    measured = f"/usr/bin/time -f %M -o {home}/peak {CTRUN}"
    ours = seconds(pipeline(f"{measured} audit report --json | jq .requests", answer))
    theirs = seconds(pipeline(f"jq -n '{sums}' {home}/state/audit/*.jsonl", answer))
    case = f"`audit report` of {2 * runs:,} records"
    yield ratio_row(case, f"{ours:.2f} s", f"`jq` {theirs:.1f} s", theirs / ours, 1)
    yield ceiling_row("Its peak memory", int((home / "peak").read_text()) / 1024, "MiB", 20)


CASES = [admission, proxy, report]
