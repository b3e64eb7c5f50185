"""MCP"""

import json
import subprocess
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

from broker_client import Broker
from measure import CTRUN, Row, Settings, in_turns, median, milliseconds, spread

CODE = "print(6 * 7)"
SESSION = "bench"
MOST_ADDED = 0.001


def check(stdout: str) -> None:
    if stdout != "42\n":
        raise SystemExit(f"the answer was {stdout!r}")


def call(server: "subprocess.Popen[bytes]", tool: str, arguments: dict[str, Any]) -> None:
    assert server.stdin
    assert server.stdout
    params = {"name": tool, "arguments": arguments}
    request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
    server.stdin.write(json.dumps(request).encode() + b"\n")
    server.stdin.flush()
    check(json.loads(server.stdout.readline())["result"]["structuredContent"]["stdout"])


def overhead(settings: Settings, _: Path) -> Iterator[Row]:
    words = [CTRUN, "mcp", "--session", SESSION]
    with (
        closing(Broker()) as broker,
        subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as server,
    ):

        def compare(case: str, tool: str, arguments: dict[str, Any]) -> Row:
            actions = [
                lambda: call(server, tool, arguments),
                lambda: check(broker.run(**arguments, session=SESSION, untrusted=True)["stdout"]),
            ]
            ours, direct = in_turns(actions, settings.samples * 3, pause=0.02)
            added = median(ours) - median(direct)
            baseline = f"at the broker's socket {spread(direct)}"
            result = f"adds {milliseconds(added)} ms"
            return Row(case, spread(ours), baseline, result, "under 1 ms", added < MOST_ADDED)

        yield compare("A command over MCP", "run_command", {"command": ["echo", "42"]})
        yield compare("A REPL cell over MCP", "run_code", {"code": CODE, "repl": True})
        yield compare("A Python script over MCP", "run_code", {"code": CODE})


CASES = [overhead]
