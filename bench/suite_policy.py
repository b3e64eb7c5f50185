"""Policy, tier 1, the proxy and the audit log"""

import socket
import threading
from collections.abc import Iterator
from pathlib import Path

from measure import (
    BUILD,
    CTRUN,
    Row,
    Settings,
    ceiling_row,
    command,
    in_turns,
    latency_row,
    median,
    output_of,
    pipeline,
    ratio_row,
    seconds,
    spread,
)

CODE = "print(6 * 7)"
ADMISSION = BUILD / "bench/bench-admission"


def admission(settings: Settings, home: Path) -> Iterator[Row]:
    samples = settings.samples // 4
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


def tier_1(settings: Settings, _: Path) -> Iterator[Row]:
    bwrap = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev"]
    output_of(CTRUN, "warm", "-p", "chatbot")
    actions = [
        command([CTRUN, "exec", "-p", "chatbot", "-c", CODE], b"42\n"),
        command([*bwrap, "/usr/bin/python3", "-c", CODE], b"42\n"),
    ]
    ours, theirs = in_turns(actions, settings.samples // 2, pause=0.25)
    yield latency_row("Warm tier 1 run", ours, "`bwrap python3`", theirs, 2)


def proxy(_: Settings, __: Path) -> Iterator[Row]:
    megabytes, rounds = 500, 3

    def serve(listener: socket.socket) -> None:
        for _ in range(rounds + 1):
            with listener.accept()[0] as connection:
                connection.recv(1 << 16)
                connection.sendall(
                    b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n" % (megabytes * 10**6)
                )
                for _ in range(megabytes):
                    connection.sendall(bytes(10**6))

    with socket.create_server(("127.0.0.2", 0)) as listener:
        threading.Thread(target=serve, args=[listener], daemon=True).start()
        host = f"127.0.0.2:{listener.getsockname()[1]}"
        fetch = ["curl", "-so", "/dev/null", "-w", "%{size_download}", f"http://{host}/"]
        download = command(
            [CTRUN, "run", "--allow-host", host, *fetch], b"%d" % (megabytes * 10**6)
        )
        rate = megabytes / median(in_turns([download], rounds, pause=1)[0])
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


CASES = [admission, tier_1, proxy, report]
