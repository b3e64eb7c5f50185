"""Tiers 1 and 2: the guest under bubblewrap, with no engine."""

import os
import select
import shlex
import shutil
import signal
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from harness import BUILD, Ctrun, wait_until
from process_world import stand_in

pytest_plugins = ["process_world"]
pytestmark = pytest.mark.process_tier

NO_ENGINE = {"DOCKER_HOST": "unix:///nonexistent/docker.sock"}
ROOTS_SANDBOX_USER = 65532
ORDINARY_USER = 61234


@pytest.fixture(scope="module")
def ctrun(tmp_path_factory):
    instance = Ctrun(tmp_path_factory.mktemp("home"), **NO_ENGINE)
    instance.profile("open", "tier: permissions")
    yield instance
    instance.close()


def python(ctrun, code, *options):
    return ctrun.json("exec", "-p", "open", *options, "-c", code)


def keepers(sandbox_id):
    return [line for line in Path("/proc/net/unix").read_text().split("\n") if sandbox_id in line]


def test_no_engine_is_needed_and_nothing_falls_back(ctrun):
    assert ctrun.ok("exec", "-p", "chatbot", "-c", "print(6 * 7)") == "42\n"
    assert ctrun.json("exec", "-c", "print(1)")["error"]["code"] == "engine_unavailable"


def test_ordinary_code_works(ctrun):
    result = python(
        ctrun,
        """
import getpass, multiprocessing, os, pty, socket, ssl, subprocess
print(getpass.getuser(), socket.gethostbyname("localhost"), os.getcwd())
print(multiprocessing.Pool(2).map(abs, [-1, -2]), ssl.create_default_context().get_ca_certs() != [])
open(os.path.expanduser("~/cache"), "w"), pty.openpty()
open("s", "w").write("#!/bin/sh\\necho ü | awk 1"); os.chmod("s", 0o700)
subprocess.run("./s")
""",
    )
    assert result["stdout"] == "sandbox 127.0.0.1 /work\n[1, 2] True\nü\n", result


def test_only_the_system_is_visible(ctrun):
    code = "import os; print(*os.listdir('/'), *os.listdir('/etc'), *os.listdir('/etc/ssl'))"
    seen = set(python(ctrun, code)["stdout"].split())
    assert {"usr", "passwd", "certs"} <= seen
    assert not seen & {"home", "root", "run", "var", "sys", "shadow", "machine-id", "private"}


def test_every_namespace_is_new(ctrun):
    links = [
        f"/proc/self/ns/{kind}" for kind in ["cgroup", "ipc", "mnt", "net", "pid", "user", "uts"]
    ]
    inside = ctrun.ok("run", "-p", "open", "readlink", *links).split()
    assert len(inside) == len(links)
    assert not set(inside) & set(map(os.readlink, links))


def test_enforced_is_truthful(ctrun):
    code = """
import os, resource as r
print(*(r.getrlimit(k)[1] for k in (r.RLIMIT_DATA, r.RLIMIT_NPROC, r.RLIMIT_FSIZE)))
print(*(os.statvfs(p).f_blocks * os.statvfs(p).f_frsize for p in ("/work", "/tmp", "/dev/shm")))
"""
    result = python(ctrun, code, "--memory", "200m", "--pids", "20", "--disk", "9m")
    enforced = result["enforced"]
    keys = ("memory", "pids", "file_size", "disk", "tmp", "shm")
    assert list(map(int, result["stdout"].split())) == [enforced[key] for key in keys]
    assert (enforced["memory"], enforced["pids"], enforced["disk"]) == (200 << 20, 20, 9 << 20)
    assert (enforced["limits_by"], enforced["cpus"], enforced["commands"]) == (
        "rlimit",
        None,
        False,
    )


@pytest.mark.parametrize("allocation", ["bytearray(100 << 20)", "mmap.mmap(-1, 100 << 20)"])
def test_memory_limit(ctrun, allocation):
    code = f"import mmap; {allocation}"
    assert python(ctrun, code)["status"] == "ok"
    assert "memory" in python(ctrun, code, "--memory", "64m")["stderr"].lower()


def test_cpu_time_limit(ctrun):
    result = python(ctrun, "while True: pass", "--cpus", "0.01", "--timeout", "60s")
    assert result["status"] == "timeout"
    assert result["cpu_ms"] < 1000 * (result["enforced"]["cpu_seconds"] + 1) < 10000


def test_sandbox_is_not_root_on_the_host(ctrun, open_folder):
    profile = ctrun.profile("writer", f"files: {{write: [{open_folder}]}}", extends="open")
    ctrun.ok("run", "-p", profile, "touch", open_folder / "made")
    assert (open_folder / "made").stat().st_uid == (os.getuid() or ROOTS_SANDBOX_USER)


@pytest.mark.skipif(os.getuid() != 0, reason="it is about root")
def test_root_is_told_of_a_folder_that_its_sandbox_cannot_use(ctrun, tmp_path):
    profile = ctrun.profile("closed", f"files: {{write: [{tmp_path}]}}", extends="open")
    message = ctrun.json("run", "-p", profile, "true")["error"]["message"]
    assert f"user {ROOTS_SANDBOX_USER}, who may not write to {tmp_path}" in message
    os.chown(tmp_path, ROOTS_SANDBOX_USER, -1)
    ctrun.ok("run", "-p", profile, "touch", tmp_path / "made")


@pytest.mark.skipif(os.getuid() != 0, reason="the other tests run as an ordinary user already")
def test_selftest_passes_for_an_ordinary_user(open_folder):
    for part in ("bin", "libexec"):
        shutil.copytree(BUILD / part, open_folder / part)
    env = {"PATH": "/usr/bin:/bin", "HOME": open_folder, "CTRUN_HOME": open_folder / "home"}
    user = {"user": ORDINARY_USER, "group": ORDINARY_USER, "extra_groups": [], "cwd": "/"}

    def run(*words):
        command = [open_folder / "bin/ctrun", *words]
        return subprocess.run(
            command, env=env | NO_ENGINE, capture_output=True, check=False, **user
        )

    done = run("selftest", "-p", "chatbot")
    assert run("stop").returncode == 0
    assert done.returncode == 0, done


def test_dry_run_gives_a_command_that_works(ctrun):
    shown = ctrun.ok("run", "-p", "open", "--dry-run", "id", "-u")
    line = shown[shown.index("bwrap ") :].splitlines()[0]
    assert subprocess.check_output(shlex.split(line), text=True) == "1000\n"


def test_missing_bubblewrap(new_ctrun, tmp_path):
    """Many times over, since the broker may meet the closed stream as it writes or as it reads."""
    ctrun = new_ctrun(PATH=str(tmp_path))
    for _ in range(100):
        error = ctrun.json("exec", "-p", "chatbot", "-c", "1")["error"]
        assert error["code"] == "confinement"
        assert "bubblewrap: install it" in error["message"]


@pytest.mark.parametrize(
    ("mode", "cause"),
    [
        ("without_namespaces", "need user namespaces: allow them"),
        ("without_landlock", "commands.allow needs Landlock"),
        ("with_network", "network isolation"),
    ],
)
def test_weaker_sandbox_is_refused(new_ctrun, open_folder, mode, cause):
    ctrun = new_ctrun(PATH=stand_in(open_folder, mode))
    result = ctrun.json("exec", "-p", "chatbot", "-c", "print(1)")
    assert (result["error"]["code"], result["stdout"]) == ("confinement", "")
    assert cause in result["error"]["message"]


def test_a_change_through_a_mapping_comes_out_with_no_inotify(new_ctrun, open_folder, tmp_path):
    ctrun = new_ctrun(PATH=stand_in(open_folder, "without_inotify"))
    (tmp_path / "d").write_text("hello")
    (tmp_path / "same").write_text("hello")
    code = """
import ctypes, mmap
assert ctypes.CDLL(None).inotify_init1(0) < 0
f = open("d", "r+b"); m = mmap.mmap(f.fileno(), 0); m[0] = m[0] - 32
"""
    result = ctrun.json("exec", "-p", "chatbot", "--here", "-c", code, cwd=tmp_path)
    assert (result["status"], [file["path"] for file in result["files"]]) == ("ok", ["d"])
    assert (tmp_path / "d").read_text() == "Hello"


def test_sandbox_goes_with_its_run(ctrun):
    live = ctrun.json("run", "-p", "open", "-s", "live", "true")["sandbox_id"]
    assert keepers(live)
    ctrun.ok("session", "rm", "live")
    used = python(ctrun, "")["sandbox_id"]
    wait_until(lambda: not keepers(live) and not keepers(used))


def kill_broker(ctrun):
    broker = os.pidfd_open(ctrun.json("status")["pid"])
    signal.pidfd_send_signal(broker, signal.SIGKILL)
    select.select([broker], [], [])
    os.close(broker)


def test_session_files_survive_a_killed_broker(new_ctrun):
    ctrun = new_ctrun(**NO_ENGINE)
    session = ("-p", "chatbot", "-s", "kept")
    old = ctrun.json("exec", *session, "-c", "open('f', 'w').write('still here')")["sandbox_id"]
    kill_broker(ctrun)
    assert ctrun.ok("run", *session, "cat", "f") == "still here"
    wait_until(lambda: not keepers(old))


def test_abandoned_sandbox_is_swept(new_ctrun):
    ctrun = new_ctrun(**NO_ENGINE)
    old = ctrun.json("run", "-p", "chatbot", "-s", "forgotten", "ls")["sandbox_id"]
    kill_broker(ctrun)
    shutil.rmtree(ctrun.state / "sessions")
    assert keepers(old)
    ctrun.ok("run", "-p", "chatbot", "ls")
    wait_until(lambda: not keepers(old))


class Greeter(BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b"hello")


def test_tier_2_reaches_only_listed_hosts(ctrun):
    with ThreadingHTTPServer(("127.0.0.2", 0), Greeter) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        host = f"127.0.0.2:{server.server_port}"
        curl = ("curl", "-sS", f"http://{host}/")
        assert ctrun.ok("run", "-p", "api-agent", "--allow-host", host, *curl) == "hello"
        other = ctrun.json("run", "-p", "api-agent", "--allow-host", "example.invalid", *curl)
        direct = ctrun.json("run", "-p", "api-agent", "--allow-host", host, *curl, "--noproxy", "*")
        server.shutdown()
    assert other["blocked_hosts"] == [host]
    assert direct["exit_code"] == 7  # curl could not connect
