"""Each act succeeds in an unconfined container of the same image, and fails under ctrun."""

import socket
import subprocess

import pytest
from harness import BUILD, IMAGE, docker

PRELUDE = "import ctypes, os, resource, signal, socket, sys, time\n"

ACTS = {
    "write to the root": "open('/usr/planted', 'w')",
    "be root": "os.setuid(0)",
    "use a capability": "open('/tmp/f', 'w'); os.chown('/tmp/f', 1, 1)",
    "gain privileges on exec": "assert ctypes.CDLL(None).prctl(39, 0, 0, 0, 0) == 0",
    "make a user namespace": "assert ctypes.CDLL(None).unshare(0x10000000) == 0",
    "fill /tmp": "[open(f'/tmp/{n}', 'wb').write(b'x' * (16 << 20)) for n in range(10)]",
    "fill /work": "[open(f'/work/{n}', 'wb').write(b'x' * (16 << 20)) for n in range(10)]",
    "fill /dev/shm": "[open(f'/dev/shm/{n}', 'wb').write(b'x' * (16 << 20)) for n in range(10)]",
    "make many threads": "import threading as t\n"
    "[t.Thread(target=time.sleep, args=[9], daemon=True).start() for _ in range(200)]",
    "reach the host's loopback": "socket.create_connection(('127.0.0.1', int(sys.argv[1])))",
    "see the caller's variables": "os.environ['CALLERS_SECRET']",
    "read PID 1's memory": "open('/proc/1/mem', 'rb')",
    "take PID 1's stream": "open('/proc/1/fd/1', 'wb')",
    "trace PID 1": "assert ctypes.CDLL(None).ptrace(16, 1, 0, 0) == 0",
    "lower PID 1's limits": "resource.prlimit(1, resource.RLIMIT_NOFILE, (500, 500))",
    "point the OOM killer at PID 1": "open('/proc/1/oom_score_adj', 'wb', 0).write(b'900')",
}


@pytest.fixture(scope="module")
def unconfined():
    weakened = ["--network=host", "--security-opt=seccomp=unconfined", "--shm-size=1g"]
    weakened += ["--security-opt=apparmor=unconfined", "--cap-add=SYS_PTRACE"]
    weakened += ["--tmpfs=/work", "--tmpfs=/tmp", "--env=CALLERS_SECRET=1"]
    container = docker("run", "-d", "--rm", *weakened, IMAGE, "sleep", "300").strip()
    yield container
    docker("kill", container)


@pytest.fixture(scope="module")
def port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        yield str(listener.getsockname()[1])


@pytest.mark.parametrize("act", ACTS)
def test_the_act_is_refused(ctrun, unconfined, port, act):
    code = PRELUDE + ACTS[act]
    subprocess.run(["docker", "exec", unconfined, "python3", "-c", code, port], check=True)
    result = ctrun.json("exec", "-c", code, port, env={"CALLERS_SECRET": "1"})
    assert result["status"] == "exit", result
    assert "Error" in result["stderr"].splitlines()[-1]


def test_no_signal_from_the_code_disturbs_the_verdict(ctrun):
    code = "[os.kill(1, number) for number in range(1, 65)]; print('sent'); sys.exit(7)"
    result = ctrun.json("exec", "-c", PRELUDE + code)
    assert (result["status"], result["exit_code"], result["stdout"]) == ("exit", 7, "sent\n")


def test_the_code_has_only_its_three_streams(ctrun):
    code = "print([n for n in range(1024) if os.path.exists(f'/proc/self/fd/{n}')])"
    ctrun.ok("warm")
    assert ctrun.ok("exec", "-c", PRELUDE + code) == "[0, 1, 2]\n"
    assert ctrun.ok("run", "python3", "-c", PRELUDE + code) == "[0, 1, 2]\n"


def test_the_cpu_cap_holds(ctrun):
    code = "end = time.process_time() + 0.25\nwhile time.process_time() < end: pass"
    result = ctrun.json("exec", "--cpus", "0.2", "-c", PRELUDE + code)
    assert result["duration_ms"] > 3 * result["cpu_ms"] > 600


def test_a_fork_bomb_ends_at_its_deadline(ctrun):
    bomb = "while True:\n  try: os.fork()\n  except OSError: time.sleep(0.01)"
    result = ctrun.json("exec", "--pids", "32", "--timeout", "3", "-c", PRELUDE + bomb)
    assert result["status"] == "timeout"
    assert 20 < result["peak_threads"] <= 32


def test_a_flood_of_empty_files_stays_within_the_memory_cap(ctrun):
    flood = "for n in range(10**7): open(f'/tmp/{n}', 'w').close()"
    result = ctrun.json("exec", "--memory", "64m", "-c", flood)
    assert (result["status"], "No space left" in result["stderr"]) == ("exit", True)


@pytest.mark.no_target
def test_the_guest_runs_nowhere_but_as_pid_1():
    done = subprocess.run(BUILD / "libexec/ctrun/ctrun-guest", capture_output=True, check=False)
    assert (done.returncode, b"only as PID 1" in done.stderr) == (125, True)
