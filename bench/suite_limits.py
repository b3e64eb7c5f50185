"""Each kind of input at a usual size and at ten times it"""

import json
import shlex
from collections.abc import Callable, Iterator
from pathlib import Path

from measure import (
    BUILD,
    CTRUN,
    Row,
    Settings,
    broker_memory,
    in_turns,
    median,
    milliseconds,
    output_of,
    pipeline,
)

# Ten times the work, and room for caches that no longer hold it.
MOST_GROWTH = 12
SESSION = "-s bench --timeout 5m"

# Makes an input of the size given in an empty folder. Returns a line of shell to run there, in
# which `ctrun` is measured, and what that must print.
Input = Callable[[int, Path], tuple[str, object]]


def profile(rules: int, folder: Path) -> tuple[str, object]:
    lines = [f"  - {{match: '\\bword{i}\\b', risk: high}}\n" for i in range(rules)]
    (folder / "p.yaml").write_text("policy:\n  rules:\n" + "".join(lines))
    return "ctrun exec --dry-run --json -p p.yaml -c word1 | jq -r .risk", "high"


def judged(name: str, line: str, last: str) -> Input:
    def make(lines: int, folder: Path) -> tuple[str, object]:
        (folder / name).write_text("".join(line.format(i) for i in range(lines)) + last)
        return f"ctrun exec --dry-run --json -p governed {name} | jq -r .risk", "high"

    return make


def variables(count: int, folder: Path) -> tuple[str, object]:
    (folder / "env").write_text("".join(f"VARIABLE_{i}=value\0" for i in range(count)))
    return f"ctrun run {SESSION} --env0 env env | grep -c ^VARIABLE_", count


def arguments(count: int, folder: Path) -> tuple[str, object]:
    (folder / "words").write_text("word " * count)
    return f"ctrun run {SESSION} sh -c 'echo $#' sh $(<words)", count


def stream(megabytes: int, _: Path) -> tuple[str, object]:
    size = megabytes * 10**6
    return f"head -c {size} /dev/zero | ctrun run {SESSION} cat | wc -c", size


def files_in(count: int, folder: Path) -> tuple[str, object]:
    (folder / "tree").mkdir()
    for i in range(count):
        (folder / "tree" / str(i)).write_text("content")
    return f"ctrun run {SESSION} -f tree sh -c 'ls tree | wc -l'", count


def files_out(count: int, _: Path) -> tuple[str, object]:
    touch = f"sh -c 'seq {count} | xargs touch'"
    return f"ctrun run {SESSION} -o out {touch} 2>/dev/null; ls out | wc -l", count


def archive(count: int, folder: Path) -> tuple[str, object]:
    files_in(count, folder)
    output_of("tar", "-C", folder / "tree", "-cf", folder / "work.tar", ".")
    load = f"{CTRUN} session load loaded work.tar 2>/dev/null"
    return f"{load} && ctrun session save loaded - | tar -t | grep -c [0-9]", count


def job(count: int, folder: Path) -> tuple[str, object]:
    files = {f"tree/{i}": "content" * 100 for i in range(count)}
    code = "import os; print(len(os.listdir('tree')))"
    (folder / "job").write_text(json.dumps({"code": code, "files": files}))
    return "ctrun batch -p chatbot job 2>/dev/null | jq -j .stdout", count


def messages(values: int, folder: Path) -> tuple[str, object]:
    ping = {"id": 1, "method": "ping", "params": {f"key{i}": i for i in range(values)}}
    (folder / "message").write_text(json.dumps(ping))
    return "ctrun mcp <message | jq -c .result", {}


def log(records: int, folder: Path) -> tuple[str, object]:
    home = folder / "home"
    output_of(
        BUILD / "bench/bench-admission", home / "state", "strict", "1", str(records // 2), "0"
    )
    return "CTRUN_HOME=home ctrun audit verify --json | jq .records", records


INPUTS: list[tuple[str, int, Input]] = [
    ("rules in a profile", 100, profile),
    ("lines of shell", 2000, judged("a.sh", 'v{0}=$(ls "$d" | wc -l)\n', "sudo ls")),
    (
        "lines of Python",
        2000,
        judged("a.py", "v{0} = os.system(f'ls {{d}}')\n", "os.system('sudo ls')"),
    ),
    ("variables", 400, variables),
    ("arguments", 2000, arguments),
    ("MB of stdin and stdout", 10, stream),
    ("files copied in", 500, files_in),
    ("files copied out", 500, files_out),
    ("files loaded into a session and saved", 500, archive),
    ("files within a job", 500, job),
    ("values in an MCP message", 20000, messages),
    ("audit records", 5000, log),
]


def cost(make: Input, size: int, folder: Path, samples: int) -> tuple[float, float]:
    """Seconds, and the peak MiB of the front end and the broker together."""
    folder.mkdir()
    line, answer = make(size, folder)
    measured = f'ctrun() {{ /usr/bin/time -qf %M -o peak {shlex.quote(CTRUN)} "$@"; }}'
    action = pipeline(f"cd {folder}; {measured}; {line}", f"{answer}\n".encode())
    (timings,) = in_turns([action], samples, pause=0.1)
    memory = int((folder / "peak").read_text()) / 1024
    has_broker = (folder.parent / "state").exists()
    return median(timings), memory + (broker_memory("VmHWM") if has_broker else 0)


def case_for(what: str, usual: int, make: Input) -> Callable[[Settings, Path], Iterator[Row]]:
    def growth(settings: Settings, home: Path) -> Iterator[Row]:
        samples = max(settings.samples // 30, 1)
        small, large = (cost(make, n, home / str(n), samples) for n in (usual, 10 * usual))
        time, memory = large[0] / small[0], large[1] / small[1]
        yield Row(
            f"{10 * usual:,} {what}",
            f"{milliseconds(large[0])} ms, {large[1]:.0f} MiB",
            f"a tenth: {milliseconds(small[0])} ms, {small[1]:.0f} MiB",
            f"{time:.1f}× as long, {memory:.1f}× the memory",
            f"at most {MOST_GROWTH}×",
            max(time, memory) <= MOST_GROWTH,
        )

    return growth


CASES = [case_for(*row) for row in INPUTS]
