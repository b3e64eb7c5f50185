"""Past its capacity the broker queues fairly, and then refuses clearly."""

import contextlib
import json
import os
import resource
import socket
import subprocess
import sys

import mcp_wire
import pytest
from harness import CTRUN, ROOT, wait_until
from serve_client import Service, finish

# The queue is the same for every back end, and these sandboxes start soonest.
pytestmark = [pytest.mark.process_tier]


class Crowd:
    """Calls that run until they are let go, each `cat`, which first echoes its name."""

    def __init__(self, ctrun):
        self.ctrun, self.processes = ctrun, []

    def configure(self, capacity):
        self.ctrun.config.mkdir(exist_ok=True)
        settings = f"default_profile: light\ncapacity: {{{capacity}}}\n"
        (self.ctrun.config / "config.yaml").write_text(settings)
        self.ctrun.profile("light", "pool: {size: 0}\nsession: {max: 1}", extends="chatbot")

    def load(self):
        return self.ctrun.json("status").get("capacity", {})

    def await_load(self, **wanted):
        wait_until(lambda: wanted.items() <= self.load().items())

    def start(self, *flags, job=None, **load):
        """Returns once the load is as given. Calls with the same `job` are one caller."""
        process = subprocess.Popen(
            [CTRUN, "run", *flags, "cat"],
            env=self.ctrun.env,
            process_group=job.pid if job else 0,
            **dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE),
        )
        self.processes.append(process)
        self.await_load(**load)
        return process

    def close(self):
        for process in self.processes:
            process.kill()
            process.wait()


def assert_runs(process):
    process.stdin.write(b"turn\n")
    process.stdin.flush()
    assert process.stdout.readline() == b"turn\n"


def let_go(process):
    assert_runs(process)
    process.communicate(timeout=60)
    assert process.returncode == 0


def assert_refused(process, says=b"its queue is full"):
    assert process.wait(60) == 125
    assert says in process.stderr.read()


@pytest.fixture
def crowd(new_ctrun):
    with contextlib.closing(Crowd(new_ctrun())) as instance:
        yield instance


def test_a_flood_neither_delays_nor_pushes_out_another_caller(crowd):
    crowd.configure("calls: 2, queue: 3")
    flood = crowd.start(running=1)
    second = crowd.start(job=flood, running=2)
    waiting = [crowd.start(job=flood, queued=n) for n in (1, 2, 3)]
    assert_refused(crowd.start(job=flood, refused=1))

    other = crowd.start(refused=2, queued=3)
    assert_refused(waiting.pop())
    shown = crowd.ctrun.ok("status")
    assert "capacity  2 of 2 calls, with 1 GiB of " in shown
    assert "queue     3 of 3, and 2 refused\n" in shown

    let_go(second)
    assert_runs(other)
    assert crowd.load()["queued"] == 2
    for process in (other, *waiting, flood):
        let_go(process)
    crowd.await_load(running=0, queued=0, memory_taken=0)


def test_a_principal_gains_nothing_by_having_many_callers(crowd):
    crowd.configure("calls: 1, queue: 3")
    first = crowd.start(running=1)
    waiting = [crowd.start(queued=n) for n in (1, 2, 3)]
    with Service(crowd.ctrun) as service:
        call = service.tenant("acme", "-p", "light").start(command=["echo", "served"])
        assert_refused(waiting.pop())
        let_go(first)
        assert finish(call).json["stdout"] == "served\n"
    for process in waiting:
        let_go(process)


def test_memory_is_counted_once_for_each_sandbox(crowd):
    crowd.configure("memory: 1g")
    first = crowd.start("-s", "shared", running=1)
    whale = crowd.start("--memory", "64g", running=2)
    second = crowd.start("-s", "shared", running=3, memory_taken=1 << 30)
    small = crowd.start("--memory", "128m", queued=1)
    let_go(first)
    crowd.await_load(running=2, queued=1, memory_taken=1 << 30)
    for process in (second, small, whale):
        let_go(process)


def test_waiting_is_announced_is_not_timed_and_ends_with_the_caller(crowd):
    crowd.configure("calls: 1")
    first = crowd.start(running=1)
    doomed = crowd.start(queued=1)
    patient = crowd.start("--timeout", "1900ms", queued=2)
    doomed.kill()
    crowd.await_load(queued=1)
    assert b"waiting for a turn" in patient.stderr.readline()
    let_go(first)
    let_go(patient)


def test_a_queued_call_does_not_keep_its_session_in_the_way(crowd):
    crowd.configure("calls: 1")
    first = crowd.start("-s", "live", running=1)
    ahead = crowd.start("-s", "new", queued=1)
    behind = crowd.start("-s", "live", queued=2)
    for process in (first, ahead, behind):
        let_go(process)


def test_stop_cancels_the_queue(crowd):
    crowd.configure("calls: 1")
    calls = [crowd.start(running=1), crowd.start(queued=1)]
    crowd.ctrun.ok("stop")
    assert [process.wait(60) for process in calls] == [130, 130]


def test_every_interface_reports_a_refusal(crowd):
    ctrun = crowd.ctrun
    crowd.configure("calls: 1, wait: 50ms")
    crowd.start(running=1)
    says = "no turn came in 50ms; nothing ran"

    error = ctrun.json("run", "date")["error"]
    assert error["code"] == "overloaded" and says in error["message"]

    done = ctrun("batch", "-", input='{"command": ["date"]}\n' * 2)
    codes = [json.loads(line)["error"]["code"] for line in done.stdout.splitlines()]
    assert (done.returncode, codes) == (125, ["overloaded"] * 2)

    with mcp_wire.Server(ctrun, "-p", "light") as server:
        assert says in server.refusal("run_code", code="1")

    with Service(ctrun) as service:
        reply = service.tenant("acme", "-p", "light").exec(command=["date"])
    assert (reply.failure, reply.headers["Retry-After"]) == ((503, "overloaded"), "1")

    script = "import ctrun\ntry: ctrun.Client().run(['date'])\n"
    script += "except ctrun.CtrunError as error: print(error.code)"
    found = {"PYTHONPATH": f"{ROOT}/sdk/python/src", "PATH": os.path.dirname(CTRUN)}
    printed = subprocess.check_output([sys.executable, "-Bc", script], env=ctrun.env | found)
    assert printed == b"overloaded\n"


def test_capacity_keeps_within_the_limit_on_descriptors(crowd):
    ctrun = crowd.ctrun
    crowd.configure("calls: 1000")
    ctrun.ok(
        "run", "date", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (128, 128))
    )
    assert (crowd.load()["calls"], crowd.load()["queue"]) == (4, 8)

    with contextlib.ExitStack() as idle, contextlib.chdir(ctrun.home / "run"):
        for _ in range(128):
            idle.enter_context(socket.socket(socket.AF_UNIX)).connect(os.listdir()[0])
        error = ctrun.json("run", "date")["error"]
    assert error["code"] == "overloaded" and "32 connections" in error["message"]
    wait_until(lambda: ctrun("run", "date").returncode == 0)


def test_a_bad_setting_names_its_line(crowd):
    crowd.configure("calls: 0")
    assert b"config.yaml:2: capacity.calls" in crowd.ctrun("run", "date").stderr
