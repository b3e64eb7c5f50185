"""Input past each limit of docs/limits.md is refused by name, within a cap on ctrun's own memory.

Most inputs are endless, or would take far more than the cap if they were read as they ask to be.
"""

import json
import resource
import socket
import subprocess
import tarfile
from pathlib import Path

import pytest
from egress_driver import Proxy
from harness import CTRUN, ROOT, Ctrun
from model_server import NO_ACCOUNT, ModelServer, Say
from serve_client import Service

pytestmark = pytest.mark.no_target

MIB = 2**20
CAP = 256 * MIB
IS_SANITIZED = b"libasan" in subprocess.check_output(["ldd", CTRUN])


class Capped(Ctrun):
    """Each of its programs dies past `cap`; the broker inherits that from the one that starts it.

    ASan maps terabytes, which no rlimit allows, so there its own watch on resident memory stands
    in, with twice the room for its red zones.
    """

    def __init__(self, home, cap):
        super().__init__(home, **NO_ACCOUNT)
        self.cap = cap
        self.env["ASAN_OPTIONS"] += f":hard_rss_limit_mb={2 * cap // MIB}:quarantine_size_mb=16"

    def apply_cap(self):
        if not IS_SANITIZED:
            resource.setrlimit(resource.RLIMIT_DATA, (self.cap, self.cap))

    def __call__(self, *words, **options):
        return super().__call__(*words, preexec_fn=self.apply_cap, **options)

    def spawn(self, *words, **options):
        return super().spawn(*words, preexec_fn=self.apply_cap, **options)

    def says(self, *words, **options):
        """Both streams of a call that ends by itself."""
        done = self(*words, **options)
        assert done.returncode in (0, 125), done
        return (done.stdout + done.stderr).decode()


@pytest.fixture(scope="module")
def ctrun(tmp_path_factory):
    instance = Capped(tmp_path_factory.mktemp("home"), CAP)
    yield instance
    instance.close()


def many_values(count=8_000_000):
    return "[" + "0," * count + "0]"


def file(content, name="input"):
    Path(name).write_text(content)
    return name


def hole(name="input"):
    """A terabyte of zeros that takes no room."""
    with open(name, "wb") as sparse:
        sparse.truncate(2**40)
    return name


def dry_run(c, *words):
    return c.says("exec", "--dry-run", *words)


def profile(c, text):
    return dry_run(c, "-p", file(text, "p.yaml"), "-c", "1")


def ancestors(c):
    for i in range(17):
        file(f"extends: {i + 1}.yaml", f"{i}.yaml")
    return dry_run(c, "-p", "0.yaml", "-c", "1")


def batch(c, line):
    return c.says("batch", "-j1", "-", input=line)


def job(c, **members):
    return batch(c, json.dumps({"code": "1", **members}))


def long_line(c, command):
    zeros = subprocess.Popen(["head", "-c", str(CAP), "/dev/zero"], stdout=subprocess.PIPE)
    with zeros, c.spawn(*command, stdin=zeros.stdout) as running:
        return running.stdout.read().decode()


def mcp(c, params):
    """A refusal that lacked the request's id would leave its client waiting."""
    reply = json.loads(c.says("mcp", input=f'{{"method": "ping", "params": {params}, "id": 7}}'))
    assert reply["id"] == 7
    return reply["error"]["message"]


def http(c, body, *flags):
    with Service(c, *flags) as service:
        tenant = service.tenant(f"tenant{service.port}")
        return tenant.call("POST", "/v1/exec", body).json["error"]["message"]


def too_many_requests(c):
    with Service(c) as service:
        tenant = service.tenant("hasty", "--rate", "2/h")
        return [tenant.call("POST", "/v1/exec", "{}") for _ in range(3)][-1].json["error"][
            "message"
        ]


def archive(c):
    """One sparse file, which a few blocks say is a terabyte."""
    with tarfile.open("work.tar", "w", format=tarfile.PAX_FORMAT) as tar:
        member = tarfile.TarInfo("large")
        member.pax_headers = {"GNU.sparse.size": str(2**40), "GNU.sparse.map": "0,0"}
        tar.addfile(member)
    return c.says("session", "load", "a", "work.tar")


def skill(c, make):
    make()
    return c.says("skill", "add", ".")


def skill_input(c, text):
    c.ok("skill", "add", ROOT / "skills/calculator-python")
    return c.says("skill", "run", "calculator-python", input=text)


def agent(c, reply, task="Do it", **options):
    with ModelServer(reply) as server:
        return c.says(*server.command(), task, **options)


def proxy(sent):
    """The proxy caps its own memory."""
    with socket.create_server(("127.0.0.1", 0)) as listener, Proxy() as egress:
        host = f"127.0.0.1:{listener.getsockname()[1]}"
        connection = egress.connect(host).send(sent.replace(b"HOST", host.encode()))
        return connection.rest().decode() + connection.denials()


HEAD = b"POST http://HOST/ HTTP/1.1\r\n"
NUMBERS = range(5000)

# What is sent, and what the refusal says.
REFUSALS = {
    "code": (lambda c: c.says("exec", hole()), "limit of 16 MiB"),
    "nested commands": (
        lambda c: dry_run(c, file("$(" * 4 * MIB, "a.sh")),
        "the limit is 64 levels",
    ),
    "script metadata": (
        lambda c: dry_run(
            c, file("# /// script\n# dependencies = [" + '"",' * 5 * MIB + "]\n# ///\n", "a.py")
        ),
        "metadata is ignored: it is larger than 64 KiB",
    ),
    "request": (lambda c: job(c, args=["x" * 9 * MIB]), "limit of 8 MiB"),
    "file of variables": (lambda c: c.says("run", "--env0", hole(), "true"), "of 8 MiB"),
    "variables": (lambda c: job(c, env={f"V{i}": "" for i in NUMBERS}), "4096 variables"),
    "packages": (lambda c: job(c, **{"with": [f"p{i}" for i in NUMBERS]}), "100 packages"),
    "path": (lambda c: job(c, files={"a/" * MIB + "a": ""}), "4095 bytes"),
    "image": (lambda c: c.says("run", "--image", "a" * 513, "true"), "image's name"),
    "session name": (lambda c: c.says("run", "-s", "a" * 257, "true"), "256 bytes"),
    "archive": (archive, "the files come to more than 768 MiB"),
    "YAML size": (lambda c: dry_run(c, "-p", hole("p.yaml"), "-c", "1"), "of 256 KiB"),
    "YAML depth": (lambda c: profile(c, "[" * 200_000), "more than 16 deep"),
    "YAML entries": (lambda c: profile(c, many_values(100_000)), "1024 entries"),
    "YAML aliases": (lambda c: profile(c, "a: &a [b]\nb: [*a, *a]"), "aliases are not"),
    "extends": (ancestors, "more than 16 profiles"),
    "job size": (lambda c: long_line(c, ["batch", "-"]), "of 64 MiB"),
    "job depth": (lambda c: batch(c, '{"a":' * MIB), "deeper than 64 levels"),
    "job values": (lambda c: batch(c, f'{{"args": {many_values()}}}'), "more than 1000000 values"),
    "MCP size": (lambda c: long_line(c, ["mcp"]), "at most 32 MiB"),
    "MCP depth": (lambda c: mcp(c, "[" * MIB + "]" * MIB), "deeper than 64 levels"),
    "MCP values": (lambda c: mcp(c, many_values()), "more than 1000000 values"),
    "HTTP body": (lambda c: http(c, iter([bytes(MIB)] * 2), "--max-body=1m"), "1 MiB"),
    "HTTP values": (lambda c: http(c, many_values()), "more than 250000 values"),
    "HTTP cases": (
        lambda c: http(c, json.dumps({"code": "1", "cases": [{}] * 1001})),
        "at most 1000 cases",
    ),
    "HTTP rate": (too_many_requests, "2 requests in 1h"),
    "skill size": (lambda c: skill(c, hole), "at most 16 MiB"),
    "skill files": (
        lambda c: skill(c, lambda: [file("", str(i)) for i in range(1001)]),
        "at most 1000 files",
    ),
    "skill depth": (
        lambda c: skill(c, lambda: Path("a/" * 17).mkdir(parents=True)),
        "in 16 levels",
    ),
    "skill input": (lambda c: skill_input(c, bytes(17 * MIB)), "limit of 16 MiB"),
    "skill values": (lambda c: skill_input(c, many_values()), "1000000 values"),
    "task": (lambda c: agent(c, Say("a"), "-", input="a" * 2 * MIB), "limit of 1 MiB"),
    "model reply": (lambda c: agent(c, Say("a" * 5 * MIB)), "4 MiB"),
    "proxy head": (lambda _: proxy(HEAD + b"A: " + b"a" * MIB), "over 64 KiB"),
    "proxy headers": (lambda _: proxy(HEAD + b"A: a\r\n" * 201 + b"\r\n"), "more than 200 headers"),
    "proxy chunk": (
        lambda _: proxy(HEAD + b"Transfer-Encoding: chunked\r\n\r\n1;" + b"a" * MIB),
        "body is malformed",
    ),
    "proxy hello": (
        lambda _: proxy(b"CONNECT HOST HTTP/1.1\r\n\r\n" + b"\x16\3\1\0\1\1" * 129),
        "handshake is malformed",
    ),
}


@pytest.mark.parametrize("limit", REFUSALS)
def test_refuses(ctrun, tmp_path, monkeypatch, limit):
    send, words = REFUSALS[limit]
    monkeypatch.chdir(tmp_path)
    assert words in send(ctrun)


def test_the_largest_json_fits_the_cap_and_a_lower_cap_stops_it(ctrun, tmp_path):
    message = f'{{"id": 1, "method": "ping", "params": {many_values(999_990)}}}'
    assert json.loads(ctrun.ok("mcp", input=message))["result"] == {}

    # Its stdin stays open, since ASan looks only ten times a second.
    with Capped(tmp_path, CAP // 8).spawn("mcp") as starved:
        starved.stdin.write(message.encode() + b"\n")
        starved.stdin.flush()
        assert b'"result"' not in starved.stdout.readline() or starved.wait(30) != 0
