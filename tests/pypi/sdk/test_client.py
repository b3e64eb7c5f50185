"""The same behaviour through the command and through the HTTP service."""

import asyncio
import os
import signal
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
from ctrun import AsyncClient, Client, Command, CtrunError, Service
from harness import wait_until

AWKWARD = ["", "-x", "--json", "a b", "$(id)", "'\"\\", "line\nline", "é☃"]
ALL_BYTES = bytes(range(256))


@pytest.fixture(scope="module")
def url(home):
    with home.spawn("serve", "--listen", "127.0.0.1:0") as server:
        yield server.stderr.readline().decode().split()[-1]
        server.terminate()


@pytest.fixture(scope="module", params=["command", "service"])
def address(request, home):
    """The arguments of a Service, or none for the command."""
    if request.param == "command":
        return []
    token = home.ok("serve", "token", "add", "sdk", "--runs", "64", "--rate", "1000/s")
    return [request.getfixturevalue("url"), token]


@pytest.fixture(scope="module")
def transport(address):
    return Service(*address) if address else Command()


@pytest.fixture(scope="module")
def client(transport):
    with Client(transport) as client:
        yield client


@pytest.fixture(scope="module")
def session(client):
    with client.session() as session:
        session.run(["true"])
        yield session


@contextmanager
def refused(code):
    with pytest.raises(CtrunError) as caught:
        yield caught
    assert caught.value.code == code, caught.value


def sleeping(session, seconds):
    return session.run(["pgrep", "-fx", f"sleep {seconds}"]).ok


def test_a_run_takes_arguments_stdin_variables_and_files(client):
    code = """import os, sys
print(sys.argv[1:], sys.stdin.buffer.read(), os.environ["A"], open("a:b/c", "rb").read())
open("out.txt", "w").write("12345")"""
    result = client.exec(
        code, AWKWARD, stdin=ALL_BYTES, env={"A": "x=\ny"}, files={"a:b/c": ALL_BYTES}
    )
    assert result.stdout == f"{AWKWARD} {ALL_BYTES} x=\ny {ALL_BYTES}\n"
    assert (result.ok, result.returncode, result.session_state) == (True, 0, None)
    assert [(file.path, file.size) for file in result.files] == [("out.txt", 5)]


def test_limits_reach_the_sandbox(client):
    enforced = client.run(["true"], memory="256m", timeout=2.5, cwd=None).raw["enforced"]
    assert (enforced["memory"], enforced["timeout_ms"]) == (256 << 20, 2500)


def test_words_stay_words(session):
    assert session.run(["printf", r"%s\0", *AWKWARD]).stdout.split("\0")[:-1] == AWKWARD
    assert session.run(["--help"]).exit_code == 127
    assert session.exec('pwd; echo "$1"', ["-a"], lang="shell", cwd="/tmp").stdout == "/tmp\n-a\n"


def test_code_may_be_longer_than_a_command_line(session):
    assert session.exec(f"print(len('{'x' * 300_000}'))").stdout == "300000\n"
    assert session.exec(f"print(input())#{'x' * 300_000}", stdin="in").stdout == "in\n"


def test_output_is_exact_until_it_is_cut(session):
    assert session.run(["cat"], stdin=ALL_BYTES).output() == ALL_BYTES
    result = session.run(["seq", "1000000"])
    assert result.truncated
    assert result.stdout.endswith("\n1000000\n")


@pytest.mark.parametrize(
    ("script", "status", "returncode", "remark"),
    [
        ("exit 124", "exit", 124, "exit code 124"),
        ("kill $$", "signal", 143, "status signal"),
        ("sleep 60", "timeout", 124, "status timeout"),
    ],
)
def test_a_program_that_fails_is_a_result(session, script, status, returncode, remark):
    result = session.run(["sh", "-c", f"echo so far; {script}"], timeout=1)
    assert (result.ok, result.status, result.returncode) == (False, status, returncode)
    assert result.transcript().startswith("so far\nctrun: ")
    assert result.transcript().endswith(remark)


def test_a_call_that_fails_is_an_error(client, session, tmp_path):
    with refused("language") as caught:
        client.exec("1", lang="pyton")
    assert "pyton" in str(caught.value)
    with refused("usage"):
        session.run(["echo", "a\0b"])
    with refused("usage"):
        session.run(["true"], env={"A": "1\0B=2"})
    for name in (str(tmp_path / "escaped"), f"../..{tmp_path}/escaped"):
        with refused("usage"):
            session.run(["true"], files={name: ""})
    assert not list(tmp_path.iterdir())


def test_a_slip_of_the_pen_runs_nothing(client):
    with pytest.raises(TypeError, match="memroy"):
        client.exec("1", memroy="64m")
    with pytest.raises(TypeError, match="timeout"):
        client.session(timeout=1)
    with pytest.raises(TypeError, match="list"):
        client.run("ls -l")


def test_a_repl_keeps_variables(session):
    assert session.repl("total = 41").value is None
    assert session.repl("total + 1").value == "42"


@pytest.mark.parametrize("path", ["a/b.bin", "/tmp/c d&e=%41+#", "-f", "-", "x:y"])
def test_files_go_in_and_out(session, path):
    session.write_file(path, ALL_BYTES)
    assert session.read_file(path) == session.read_file(path, max_bytes=256) == ALL_BYTES
    assert session.run(["sh", "-c", 'cat <"$0"', path]).output() == ALL_BYTES


def test_errors_of_files_have_codes(session):
    session.run(["sh", "-c", "head -c 5M /dev/zero >large; touch locked; chmod 0 locked"])
    for path, code in [("no", "not_found"), ("/etc", "is_directory"), ("large", "too_large")]:
        with refused(code):
            session.read_file(path, max_bytes=1000)
    with refused("permission_denied"):
        session.write_file("locked", "x")


def test_only_a_session_with_no_name_is_temporary(client):
    with client.session("-kept &/..") as named, client.session() as temporary:
        named.write_file("f", "named")
        temporary.write_file("f", "temporary")
    listed = {found.name: found.state for found in client.sessions()}
    assert listed[named.name] == "live"
    assert temporary.name not in listed
    assert client.session(named.name).read_file("f") == b"named"
    named.remove()
    named.remove()
    assert named.name not in [found.name for found in client.sessions()]


def test_threads_share_a_session_and_leak_no_descriptor(session, transport):
    transport.close()
    before = os.listdir("/proc/self/fd")
    with ThreadPoolExecutor(8) as threads:
        answers = threads.map(lambda n: session.run(["cat"], stdin=str(n)).stdout, range(100))
        assert list(answers) == [str(n) for n in range(100)]
    transport.close()
    assert len(os.listdir("/proc/self/fd")) <= len(before)


def test_forked_workers_get_their_own_answers(address, session):
    program = """import ctrun, multiprocessing, sys
name, *address = sys.argv[1:]
session = ctrun.Client(ctrun.Service(*address) if address else None).session(name)
def echo(n):
    return int(session.run(["echo", str(n)]).stdout)
echo(0)
assert multiprocessing.get_context("fork").Pool(4).map(echo, range(80)) == list(range(80))"""
    subprocess.run([sys.executable, "-c", program, session.name, *address], check=True, timeout=60)


async def test_more_tasks_run_at_once_than_asyncio_has_threads(transport):
    # Counted by the shell itself, so that 34 of them stay within the sandbox's pids.
    meet = ": >$0; until set -- *; [ $# = 34 ]; do sleep 0.3; done; echo $0"
    async with AsyncClient(transport).session() as session:
        results = await asyncio.gather(
            *(session.run(["sh", "-c", meet, str(n)]) for n in range(34))
        )
        assert [result.transcript() for result in results] == [str(n) for n in range(34)]
        with refused("not_found"):
            await session.read_file("missing")
    assert session.name not in [found.name for found in await AsyncClient(transport).sessions()]


# In these three, the sleep would outlast the wait for its end, were it not stopped.
async def test_cancelling_the_task_stops_the_run(transport, session):
    task = asyncio.create_task(AsyncClient(transport).session(session.name).run(["sleep", "601"]))
    await asyncio.to_thread(wait_until, lambda: sleeping(session, 601))
    task.cancel()
    assert (await asyncio.wait([task], timeout=10))[0]
    assert task.cancelled()
    wait_until(lambda: not sleeping(session, 601), seconds=10)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_the_run_ends_with_its_caller(address, session, number):
    program = """import ctrun, signal, sys
signal.signal(signal.SIGINT, signal.default_int_handler)
name, *address = sys.argv[1:]
try:
    ctrun.Client(ctrun.Service(*address) if address else None).session(name).run(["sleep", "602"])
except KeyboardInterrupt:
    input()"""
    words = [sys.executable, "-c", program, session.name, *address]
    with subprocess.Popen(words, stdin=subprocess.PIPE) as caller:
        wait_until(lambda: sleeping(session, 602))
        caller.send_signal(number)
        wait_until(lambda: not sleeping(session, 602), seconds=10)
        caller.communicate(b"\n")
    assert caller.returncode == (0 if number == signal.SIGINT else -number)


def test_the_command_neither_shows_the_code_nor_obeys_its_variables():
    env = {"KEY": "s3cret", "DOCKER_HOST": "unix:///nonexistent", "CTRUN_HOME": "/nonexistent"}
    script = "until [ -e go ]; do sleep 0.05; done; echo $KEY $DOCKER_HOST $CTRUN_HOME"
    with Client().session() as session, ThreadPoolExecutor() as threads:
        call = threads.submit(session.exec, script, ["word"], lang="sh", env=env, stdin="in")

        def find_ctrun():
            words = ["pgrep", "-P", str(os.getpid()), "-f", session.name]
            return subprocess.run(words, capture_output=True, text=True).stdout.strip()

        process = Path("/proc", wait_until(find_ctrun))
        visible = (process / "cmdline").read_bytes() + (process / "environ").read_bytes()
        session.write_file("go", "")
        assert call.result().stdout.split() == list(env.values())
    assert b"word" in visible
    assert b"until" not in visible
    assert b"s3cret" not in visible


def test_a_denial_is_an_error(home):
    profile = home.profile("no-sockets", "policy: {deny_imports: [socket]}")
    with refused("denied"):
        Client().exec("import socket", profile=profile)


def test_what_the_command_cannot_do():
    with refused("unreachable"):
        Command("/nonexistent/ctrun")
    with refused("protocol"):
        Client(Command("false")).exec("1")
    with refused("too_large"):
        Client().run(["echo", "x" * (8 << 20)])


def test_what_the_service_refuses(home, url):
    with refused("unauthorized"):
        Client(Service(url, "wrong")).session().write_file("f", bytes(8 << 20))
    with Client(Service(url, home.ok("serve", "token", "add", "slow", "--rate", "1/s"))) as client:
        with refused("rate_limited") as caught:
            for _ in range(100):
                client.sessions()
        assert caught.value.retry_after >= 1
    for arguments in [("localhost:8750", "token"), (url, "a\r\nX: b")]:
        with refused("usage"):
            Service(*arguments)


def test_a_proxys_failure_or_a_body_cut_short_is_an_error():
    class Proxy(BaseHTTPRequestHandler):
        def do_GET(self):
            if "sessions" in self.path:
                self.send_error(502)
            else:
                self.wfile.write(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nhalf")

    with HTTPServer(("127.0.0.1", 0), Proxy) as proxy:
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        client = Client(Service(f"http://127.0.0.1:{proxy.server_port}", "token"))
        with refused("protocol"):
            client.sessions()
        for max_bytes in (None, 100):
            with refused("unreachable"):
                client.session().read_file("f", max_bytes)
        proxy.shutdown()


def test_the_core_needs_only_the_standard_library():
    check = "import ctrun, importlib.resources as r; assert (r.files(ctrun) / 'py.typed').is_file()"
    subprocess.run([sys.executable, "-S", "-c", check], check=True)
