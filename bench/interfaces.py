"""The ways to call ctrun, behind one set of methods.

Each method prepares a call, and returns a function that makes it and gives the answer. The clients
speak the least of their protocols, since they share the cores with ctrun.
"""

import asyncio
import json
import os
import socket
import struct
import subprocess
import sys
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from uuid import uuid4

from measure import CTRUN, ROOT, output_of, spawn

sys.path.append(str(ROOT / "sdk/python/src"))
import ctrun

Call = Callable[[], bytes]


class NotOfferedError(Exception):
    pass


@dataclass
class Job:
    code: str = ""
    command: list[str] = field(default_factory=list)
    lang: str = ""
    repl: bool = False
    stdin: str = ""
    files: dict[str, str] = field(default_factory=dict)
    packages: list[str] = field(default_factory=list)

    def keys(self, **renamed: str) -> dict[str, Any]:
        """Those that are set, under an interface's own names."""
        return {renamed.get(key, key): value for key, value in vars(self).items() if value}


def on_disk(content: str, name: str = "content") -> Path:
    path = Path(tempfile.mkdtemp(dir=os.environ["CTRUN_HOME"]), name)
    path.write_text(content)
    return path


def stdout_of_lines(lines: bytes, key: str = "") -> bytes:
    results = (json.loads(line) for line in lines.splitlines())
    return b"".join((result[key] if key else result)["stdout"].encode() for result in results)


class Interface:
    """One profile, in one session or, with no name for one, in fresh sandboxes."""

    name = ""

    def run(self, job: Job) -> Call:
        raise NotOfferedError

    def put(self, path: str, content: str) -> Call:
        raise NotOfferedError

    def get(self, path: str) -> Call:
        raise NotOfferedError

    def cases(self, code: str, inputs: list[str]) -> Call:
        raise NotOfferedError

    def skill(self, name: str, arguments: dict[str, str]) -> Callable[[], Any]:
        raise NotOfferedError


class Command(Interface):
    name = "Command"

    def __init__(self, profile: str, session: str) -> None:
        self.profile, self.session = profile, session

    def run(self, job: Job) -> Call:
        words = [CTRUN, "run" if job.command else "exec", "-p", self.profile]
        words += [f"--session={self.session}"] * bool(self.session) + ["--repl"] * job.repl
        words += [f"--lang={job.lang}"] * bool(job.lang)
        words += [f"--with={package}" for package in job.packages]
        words += [f"--file={on_disk(content, name)}" for name, content in job.files.items()]
        words += job.command or ["-c", job.code]
        return spawn(words, on_disk(job.stdin) if job.stdin else os.devnull)

    def put(self, path: str, content: str) -> Call:
        return spawn([CTRUN, "session", "put", self.session, str(on_disk(content)), path])

    def get(self, path: str) -> Call:
        return spawn([CTRUN, "session", "get", self.session, path, "-"])

    def cases(self, code: str, inputs: list[str]) -> Call:
        job = json.dumps({"code": code, "cases": [{"stdin": text} for text in inputs]})
        batch = spawn([CTRUN, "batch", "-p", self.profile, str(on_disk(job))])
        return lambda: stdout_of_lines(batch())

    def skill(self, name: str, arguments: dict[str, str]) -> Callable[[], Any]:
        run = spawn([CTRUN, "skill", "run", name, json.dumps(arguments)])
        return lambda: json.loads(run())


class Mcp(Interface):
    name = "MCP"
    PAGE = 16 * 1024

    def __init__(self, held: ExitStack, profile: str, session: str) -> None:
        self.held = held
        self.call = self.start("-p", profile, f"--session={session}" if session else "--fresh")

    def start(self, *flags: str) -> Callable[..., Any]:
        words = [CTRUN, "mcp", *flags]
        server = subprocess.Popen(words, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.held.enter_context(server)

        def call(tool: str, **arguments: object) -> Any:
            assert server.stdin
            assert server.stdout
            params = {"name": tool, "arguments": arguments}
            request = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params}
            server.stdin.write(json.dumps(request).encode() + b"\n")
            server.stdin.flush()
            answer = json.loads(server.stdout.readline())
            if "error" in answer or answer["result"].get("isError"):
                raise SystemExit(f"{tool}: {answer!r:.400}")
            return answer["result"]["structuredContent"]

        return call

    def run(self, job: Job) -> Call:
        tool, arguments = "run_command" if job.command else "run_code", job.keys(lang="language")
        return lambda: self.call(tool, **arguments)["stdout"].encode()

    def put(self, path: str, content: str) -> Call:
        def write() -> bytes:
            self.call("write_file", path=path, content=content)
            return b""

        return write

    def get(self, path: str) -> Call:
        return lambda: self.call("read_file", path=path)["content"].encode()

    def skill(self, name: str, arguments: dict[str, str]) -> Callable[[], Any]:
        call = self.start("--skills-only")
        return lambda: call(name, **arguments)


class Service:
    def __init__(self, held: ExitStack) -> None:
        words = [CTRUN, "serve", "--listen", "127.0.0.1:0"]
        process = held.enter_context(subprocess.Popen(words, stderr=subprocess.PIPE))
        held.callback(process.terminate)
        assert process.stderr
        self.port = int(process.stderr.readline().rsplit(b":", 1)[1])

    def add_tenant(self, profile: str) -> str:
        """Returns its token."""
        terms = ["--rate", "100000/s", "-p", profile]
        return output_of(CTRUN, "serve", "token", "add", f"tenant-{uuid4().hex}", *terms)


class Http(Interface):
    name = "HTTP"

    def __init__(self, held: ExitStack, service: Service, profile: str, session: str) -> None:
        self.token, self.session = service.add_tenant(profile), session
        self.held, self.port = held, service.port
        self.reader: Any = None

    def request(self, line: str, body: bytes = b"") -> bytes:
        if not self.reader:
            self.socket = self.held.enter_context(
                socket.create_connection(("127.0.0.1", self.port))
            )
            self.reader = self.held.enter_context(self.socket.makefile("rb"))
        head = f"{line} HTTP/1.1\r\nHost: bench\r\nAuthorization: Bearer {self.token}\r\n"
        self.socket.sendall(f"{head}Content-Length: {len(body)}\r\n\r\n".encode() + body)
        status, size, pieces = self.reader.readline(), 0, []
        while header := self.reader.readline().strip():
            if header.startswith(b"Content-Length:"):
                size = int(header[15:])
            elif header == b"Transfer-Encoding: chunked":
                size = -1
        while size < 0 and (length := int(self.reader.readline(), 16)):
            pieces.append(self.reader.read(length + 2)[:-2])
        pieces.append(self.reader.read(size) if size >= 0 else self.reader.readline()[:-2])
        if not status.startswith(b"HTTP/1.1 2"):
            raise SystemExit(f"{line}: {status!r} {pieces!r:.400}")
        return b"".join(pieces)

    def run(self, job: Job) -> Call:
        keys = job.keys(packages="with") | {"session": self.session or None}
        return lambda: stdout_of_lines(self.request("POST /v1/exec", json.dumps(keys).encode()))

    def put(self, path: str, content: str) -> Call:
        line, body = f"PUT /v1/file?session={self.session}&path={path}", content.encode()
        return lambda: self.request(line, body)[:0]

    def get(self, path: str) -> Call:
        return lambda: self.request(f"GET /v1/file?session={self.session}&path={path}")

    def cases(self, code: str, inputs: list[str]) -> Call:
        job = json.dumps({"code": code, "cases": [{"stdin": text} for text in inputs]}).encode()
        return lambda: stdout_of_lines(self.request("POST /v1/exec", job), "result")


class Sdk(Interface):
    name = "SDK"

    def __init__(self, profile: str, session: str, client: ctrun.Client | None = None) -> None:
        client = client or ctrun.Client(ctrun.Command(CTRUN))
        self.target: Any = client.session(session, profile=profile) if session else client
        self.options = {} if session else {"profile": profile}

    def start(self, job: Job) -> Callable[[], Any]:
        options = job.keys() | self.options
        method = "repl" if options.pop("repl", False) else "run" if job.command else "exec"
        program = options.pop("command" if job.command else "code")
        return lambda: getattr(self.target, method)(program, **options)

    def run(self, job: Job) -> Call:
        start = self.start(job)
        return lambda: start().output()

    def put(self, path: str, content: str) -> Call:
        body = content.encode()
        return lambda: self.target.write_file(path, body) or b""

    def get(self, path: str) -> Call:
        return lambda: self.target.read_file(path)


class SdkOverHttp(Sdk):
    name = "SDK over HTTP"

    def __init__(self, held: ExitStack, service: Service, profile: str, session: str) -> None:
        way = ctrun.Service(f"http://127.0.0.1:{service.port}", service.add_tenant(profile))
        super().__init__(profile, session, held.enter_context(ctrun.Client(way)))


class AwaitedSdk(Sdk):
    name = "SDK, awaited"

    def __init__(self, held: ExitStack, profile: str, session: str) -> None:
        super().__init__(profile, session)
        self.target = ctrun.AsyncSession(self.target)
        self.loop = held.enter_context(asyncio.Runner()).get_loop()

    def run(self, job: Job) -> Call:
        start = self.start(job)
        return lambda: self.loop.run_until_complete(start()).output()


class BrokerSocket(Interface):
    """The baseline for what a front end adds to a call. The broker must be running."""

    name = "Broker's socket"
    HEADER = struct.Struct(">III")
    CODE, REQUEST, RESULT = 8, 9, 14  # From src/wire/frame.h.

    def __init__(self, held: ExitStack, profile: str, session: str) -> None:
        home = Path(os.environ["CTRUN_HOME"])
        self.keys = {"config": str(home / "config"), "profile": profile, "session": session}
        self.socket = held.enter_context(socket.socket(socket.AF_UNIX))
        self.socket.connect(str(next(home.glob("run/*.sock"))))
        self.reader = held.enter_context(self.socket.makefile("rb"))
        self.channel = 0

    def frame(self, kind: int, payload: str) -> bytes:
        return self.HEADER.pack(kind, self.channel, len(payload)) + payload.encode()

    def run(self, job: Job) -> Call:
        keys = {"op": "run", "untrusted": True, **self.keys, **job.keys()}
        keys.pop("code", None)

        def call() -> bytes:
            self.channel += 1
            source = self.frame(self.CODE, job.code) if job.code else b""
            self.socket.sendall(source + self.frame(self.REQUEST, json.dumps(keys)))
            while True:
                kind, _, size = self.HEADER.unpack(self.reader.read(self.HEADER.size))
                payload = self.reader.read(size)
                if kind == self.RESULT:
                    result, stdout, _ = payload.split(b"\0")
                    return bytes(stdout) if json.loads(result)["status"] == "ok" else b""

        return call
