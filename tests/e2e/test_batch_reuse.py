"""`--reuse`: a job leaves nothing for the next, and its figures are its own."""

import tempfile
from pathlib import Path

import pytest
from batch_jobs import column, run_batch
from markers import BACKENDS

PRELUDE = """\
import ctypes, fcntl, glob, os, resource, signal, socket, struct, subprocess, time
libc = ctypes.CDLL(None)
PLACES = ["/work", "/tmp", "/tmp/home", "/dev/shm"]

def linger(body=lambda: time.sleep(99)):
    ready, tell = os.pipe()
    if os.fork() == 0:
        os.setsid()
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        os.close(1), os.close(2), os.close(tell)
        body()
        os._exit(0)
    os.close(tell)
    os.read(ready, 1)

def hop():
    end = time.time() + 60
    while time.time() < end:
        open("/tmp/hop", "w").close()
        if os.fork():
            os._exit(0)
        os.setsid()
        time.sleep(0.002)

def is_hopping():
    subprocess.run(["rm", "-f", "/tmp/hop"])
    time.sleep(0.5)
    return os.path.exists("/tmp/hop")

def nest(depth):
    for _ in range(depth):
        os.mkdir(f"d{depth}")
        os.chdir(f"d{depth}")

def is_taken(address, family=socket.AF_INET):
    try:
        socket.socket(family).bind(address)
    except OSError:
        return True
    return False

def listen(address, family=socket.AF_INET):
    server = socket.socket(family)
    server.bind(address)
    server.listen()
    return server

def rows(table):
    return open(f"/proc/sysvipc/{table}").readlines()[1:]
"""

# What a job does, and an expression that is true where that can still be seen.
WIPED = {
    "setsid": (
        'linger(lambda: os.execlp("sleep", "sleep", "98"))',
        'not subprocess.run(["pgrep", "-x", "sleep"], capture_output=True).returncode',
    ),
    **{
        place: (f'open("{place}/.x y", "w")', f'os.path.exists("{place}/.x y")')
        for place in ("/work", "/tmp", "/tmp/home", "/dev/shm")
    },
    "odd files": (
        'os.makedirs("a/b"); os.mkfifo("a/b/p"); os.symlink("/", "a/l"); os.symlink("/usr", "m")\n'
        'listen("a/s", socket.AF_UNIX); os.chmod("a/b", 0); os.chmod("a", 0)',
        'os.path.lexists("a") or os.path.lexists("m")',
    ),
    "nesting": ("nest(200)", 'os.path.exists("d200")'),
    "a build": ('os.mkdir("/tmp/.ctrun-build")', 'os.path.exists("/tmp/.ctrun-build")'),
    "modes": (
        "for p in PLACES: os.chmod(p, 0o703)",
        "any(os.stat(p).st_mode & 0o777 == 0o703 for p in PLACES)",
    ),
    "times": ('os.utime("/dev/shm", (5, 5))', 'os.stat("/dev/shm").st_mtime == 5'),
    "a default ACL": (
        'acl = struct.pack("<I" + "HHi" * 3, 2, 1, 7, -1, 4, 7, -1, 32, 7, -1)\n'
        'for p in PLACES: os.setxattr(p, "system.posix_acl_default", acl)',
        'any("system.posix_acl_default" in os.listxattr(p) for p in PLACES)',
    ),
    "SysV memory": ("libc.shmget(1, 4096, 0o1000)", 'rows("shm")'),
    "SysV semaphores": ("libc.semget(1, 1, 0o1000)", 'rows("sem")'),
    "SysV queue": ("libc.msgget(1, 0o1000)", 'rows("msg")'),
    "POSIX queue": ('libc.mq_open(b"/q", os.O_CREAT, 0, None)', 'os.listdir("/dev/mqueue")'),
    "a port": ('s = listen(("127.0.0.1", 7001)); linger()', 'is_taken(("127.0.0.1", 7001))'),
    "an abstract socket": (
        's = listen("\\0x", socket.AF_UNIX); linger()',
        'is_taken("\\0x", socket.AF_UNIX)',
    ),
}

# These may cost the container.
STUBBORN = {
    "fork hopping": ("linger(hop)", "is_hopping()"),
    "deep nesting": ("nest(600)", 'os.path.exists("d600")'),
    "a closed connection": (
        's = listen(("127.0.0.1", 7002)); c = socket.create_connection(s.getsockname())\n'
        "s.accept()[0].close(); c.close()",
        'is_taken(("127.0.0.1", 7002))',
    ),
    "a slower guest": (
        "os.setpriority(os.PRIO_PROCESS, 1, 7)",
        "os.getpriority(os.PRIO_PROCESS, 1) == 7",
    ),
}


def leave_then_look(tricks):
    for leave, look in tricks.values():
        yield f"{PRELUDE}\n{leave}"
        yield f"{PRELUDE}\nprint(bool({look}))"


def seen(tricks, results):
    assert [result["stderr"] for result in results if result["status"] != "ok"] == []
    looks = column(results[1::2], "stdout")
    return {name for name, output in zip(tricks, looks, strict=True) if output != "False\n"}


def test_control_each_trick_works_where_nothing_is_wiped(ctrun):
    tricks = WIPED | STUBBORN
    results = [ctrun.json("exec", "-s", "control", "-c", code) for code in leave_then_look(tricks)]
    ctrun.ok("session", "rm", "control")
    assert seen(tricks, results) == set(tricks)


def test_a_job_leaves_nothing_in_the_container(ctrun):
    results = run_batch(ctrun, leave_then_look(WIPED), "--reuse", "-j1")
    assert seen(WIPED, results) == set()
    assert len(set(column(results, "sandbox_id"))) == 1


def test_what_cannot_be_wiped_costs_the_container(ctrun):
    results = run_batch(ctrun, leave_then_look(STUBBORN), "--reuse", "-j1")
    assert seen(STUBBORN, results) == set()


PARENT = """\
import os, resource, signal
parent, = (int(p) for p in os.listdir("/proc") if p.isdigit() and int(p) not in (1, os.getpid()))
"""
OBSERVE = """\
import builtins, os, random, resource
print(resource.getrlimit(resource.RLIMIT_NOFILE), os.nice(0), os.umask(0), os.getcwd(),
      hasattr(builtins, "mark"), "MARK" in os.environ)
"""


def test_a_job_cannot_reach_the_next_through_the_interpreter(ctrun):
    tampering = [
        "resource.prlimit(parent, resource.RLIMIT_NOFILE, (40, 40))",
        "os.setpriority(os.PRIO_PROCESS, parent, 9)",
        "os.kill(parent, signal.SIGSTOP)",
        "os.kill(parent, signal.SIGINT)",
        "os.kill(parent, signal.SIGKILL)",
        "import builtins; builtins.mark = os.environ['MARK'] = '1'; os.umask(7); os.chdir('/')",
        "open('/proc/self/mem', 'rb')\n"
        "try: open(f'/proc/{parent}/mem', 'rb')\nexcept PermissionError: pass\nelse: exit(1)",
    ]
    jobs = [OBSERVE, *(job for act in tampering for job in (PARENT + act, OBSERVE))]
    results = run_batch(ctrun, jobs, "--reuse", "-j1")
    assert set(column(results, "status")) == {"ok"}, column(results, "stderr")
    assert set(column(results[::2], "stdout")) == {ctrun.ok("exec", "-c", OBSERVE)}


def test_verdicts_and_figures_are_each_jobs_own(ctrun):
    jobs = [
        "x = b'x' * (60 << 20)",
        "pass",
        "x = b'x' * (300 << 20)",
        "exit(137)",
        {"code": "while True: pass", "timeout": 0.3},
        "import os; os.abort()",
        "pass",
        *["import random; print(random.random())"] * 2,
    ]
    results = run_batch(ctrun, jobs, "--reuse", "-j1", "--memory", "128m")
    assert column(results, "status")[:7] == ["ok", "ok", "oom", "exit", "timeout", "signal", "ok"]
    assert column(results, "oom_kills") == [0, 0, 1] + [0] * 6
    assert results[0]["peak_memory_bytes"] > 60 << 20 > 2 * results[1]["peak_memory_bytes"]
    assert results[6]["cpu_ms"] < results[4]["cpu_ms"]
    assert results[7]["stdout"] != results[8]["stdout"]
    assert len(set(column(results, "sandbox_id"))) == 1


@pytest.mark.parametrize("backend", BACKENDS)
@pytest.mark.parametrize(("below", "sandboxes"), [("", 1), ("deeper", 2)])
def test_a_hosts_folder_beneath_tmp_is_not_wiped(ctrun, backend, below, sandboxes):
    with tempfile.TemporaryDirectory(dir="/tmp") as top:
        folder = Path(top, below)
        folder.mkdir(exist_ok=True)
        for path in (Path(top), folder):
            path.chmod(0o777)
        (folder / "precious").write_text("kept")
        profile = ctrun.profile(
            "host", f"backend: {backend}\ntier: 1\nfiles: {{write: [{folder}]}}"
        )
        job = {"command": f"cat {folder}/precious /tmp/x; echo left >/tmp/x"}
        results = run_batch(ctrun, [job] * 2, "--reuse", "-j1", "-p", profile)
        assert column(results, "stdout") == ["kept"] * 2
        assert len(set(column(results, "sandbox_id"))) == sandboxes
        assert (folder / "precious").read_text() == "kept"
