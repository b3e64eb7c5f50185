"""What ctrun adds where gVisor is the kernel. These need root."""

import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from batch_jobs import column, run_batch
from engine_fixtures import refusal
from harness import IMAGE, Ctrun, docker, wait_until
from private_engines import gvisor
from test_batch_reuse import STUBBORN, WIPED, leave_then_look, seen
from test_selftest import assert_passes

PRELUDE = """\
import ctypes, fcntl, os, platform, signal, sys, time
call = ctypes.CDLL(None).syscall
NUMBERS = {"x86_64": (200, 234, 129, 297, 56), "aarch64": (130, 131, 138, 240, 220)}
TKILL, TGKILL, QUEUE, TGQUEUE, CLONE = NUMBERS[platform.machine()]
CLONE_PARENT = 0x8000
queued = (ctypes.c_int * 32)(0, 0, -1)
"""
KILLS = {
    "kill": "os.kill(1, 9)",
    "tkill": "call(TKILL, 1, 9)",
    "tgkill": "call(TGKILL, 1, 1, 9)",
    "sigqueue": "call(QUEUE, 1, 9, queued)",
    "a thread's sigqueue": "call(TGQUEUE, 1, 1, 9, queued)",
    "a sibling's exit": "call(CLONE, CLONE_PARENT | 9, 0, 0, 0, 0) or os._exit(0)",
    **{
        f"a pipe's signal {number}": "r, w = os.pipe(); fcntl.fcntl(r, fcntl.F_SETOWN, 1)\n"
        f"ctypes.CDLL(None).fcntl(r, fcntl.F_SETSIG, {number})\n"
        "fcntl.fcntl(r, fcntl.F_SETFL, os.O_ASYNC); os.write(w, b'x')"
        for number in (9, 15)
    },
}


@pytest.fixture(scope="module")
def engine():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "disguised").symlink_to(shutil.which("runsc"))
        (folder / "not-runsc").symlink_to(shutil.which("runc"))
        others = {
            "disguised": {"path": f"{folder}/disguised", "runtimeArgs": ["--network=none"]},
            "impostor": {"path": f"{folder}/not-runsc"},
        }
        with gvisor(folder, **others) as variables:
            yield variables["DOCKER_HOST"]


@pytest.fixture(scope="module")
def ctrun(engine, tmp_path_factory):
    instance = Ctrun(tmp_path_factory.mktemp("home"), DOCKER_HOST=engine)
    yield instance
    instance.close()


def test_the_hardened_profile_holds(ctrun):
    assert_passes(ctrun.json("selftest", "-p", "hardened"))


@pytest.mark.parametrize("route", KILLS)
def test_no_route_of_a_signal_reaches_the_guest(engine, ctrun, route):
    code = f"{PRELUDE}{KILLS[route]}\ntime.sleep(0.5); sys.exit(7)"
    plain = ["docker", "--host", engine, "run", "--rm", "--network=none", "--user=65532", IMAGE]
    control = subprocess.run([*plain, "sh", "-c", 'python3 -c "$0"; exit', code], check=False)
    assert control.returncode in (128 + 9, 128 + 15)
    assert ctrun.json("exec", "-p", "hardened", "-c", code)["exit_code"] == 7


@pytest.mark.parametrize(
    ("runtime", "cause"), [("disguised", "is under gVisor"), ("impostor", "is not under gVisor")]
)
def test_a_runtime_that_is_not_what_it_seems_is_refused(ctrun, runtime, cause):
    error = refusal(ctrun, "-p", ctrun.profile(runtime, f"runtime: {runtime}"))
    assert (error["code"], cause in error["message"]) == ("confinement", True), error


def test_a_session_outlives_a_call_that_ran_out_of_memory(ctrun):
    hog = "open('f', 'w').write('kept'); data = b'x' * (1 << 30)"
    assert ctrun.json("exec", "-s", "hog", "--memory=64m", "-c", hog)["status"] == "oom"
    assert ctrun.ok("run", "-s", "hog", "cat", "f") == "kept"


def test_stop_saves_a_session_that_keeps_stopping_the_guest(ctrun):
    script = "echo kept >f; while kill -STOP 1; do sleep 0.01; done &"
    ctrun.ok("run", "-s", "pest", "sh", "-c", script)
    ctrun.ok("stop")
    result = ctrun.json("run", "-s", "pest", "cat", "f")
    assert (result["session_state"], result["stdout"]) == ("restored", "kept\n")


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_a_signal_to_ctrun_removes_its_container(engine, ctrun, number):
    def containers():
        return set(docker("--host", engine, "ps", "-aq").split())

    ctrun.ok("stop")
    with ctrun.spawn("run", "--no-daemon", "sh", "-c", "echo up; sleep 99") as process:
        process.stdout.readline()
        assert containers()
        process.send_signal(number)
    wait_until(lambda: not containers())


def test_memory_that_the_guest_cannot_see_ends_as_oom_too(ctrun):
    flood = "for n in range(10**7): open(f'/tmp/{n:0200}', 'w').close()"
    result = ctrun.json("exec", "--memory=32m", "--pids=8", "--timeout=110", "-c", flood)
    assert result["status"] == "oom", result


def test_gvisor_has_room_for_every_process_that_the_cap_allows(ctrun):
    script = "for i in $(seq 120); do sleep 99 & done; pgrep -c sleep"
    result = ctrun.json("run", "--timeout=100", "sh", "-c", script)
    assert (result["status"], int(result["stdout"]) > 100) == ("ok", True), result


def test_a_reused_container_is_wiped_or_replaced(ctrun):
    absent = {"a default ACL", "POSIX queue", "SysV memory", "SysV semaphores", "SysV queue"}
    wiped = {name: trick for name, trick in WIPED.items() if name not in absent}
    results = run_batch(ctrun, leave_then_look(wiped), "--reuse", "-j1")
    assert (seen(wiped, results), len(set(column(results, "sandbox_id")))) == (set(), 1)

    stubborn = STUBBORN | {
        call: (f"assert libc.{call}(1, {size}0o1000) >= 0", f"libc.{call}(1, {size}0) >= 0")
        for call, size in [("shmget", "4096, "), ("semget", "1, "), ("msgget", "")]
    }
    assert seen(stubborn, run_batch(ctrun, leave_then_look(stubborn), "--reuse", "-j1")) == set()
