"""Podman and gVisor, each as a private engine, and an engine that hangs. These need root."""

import os
import signal
import tempfile
from pathlib import Path

import pytest
from engine_fixtures import refusal
from harness import docker
from private_engines import gvisor, podman

pytest_plugins = ["engine_fixtures"]


@pytest.fixture(scope="module", params=[podman, gvisor])
def engine(request):
    with tempfile.TemporaryDirectory() as folder, request.param(Path(folder)) as variables:
        yield variables["DOCKER_HOST"]


def test_run_is_confined(engine, new_ctrun):
    script = """
        for place in /work /tmp /dev/shm /run /var/tmp /etc; do
            touch $place/new 2>/dev/null && echo $place
        done; id -un; getent hosts localhost >/dev/null
    """
    result = new_ctrun(DOCKER_HOST=engine).json("run", "--pull=never", "sh", "-c", script)
    assert result["status"] == "ok", result
    assert result["stdout"].split() == ["/work", "/tmp", "/dev/shm", "sandbox"]


def test_memory_cap_holds(engine, new_ctrun):
    ctrun = new_ctrun(DOCKER_HOST=engine)
    words = ("--pull=never", "-c", "data = b'x' * 300 * 2**20; print('held')")
    assert ctrun.json("exec", "--memory=512m", *words)["stdout"] == "held\n"
    result = ctrun.json("exec", "--memory=200m", *words)
    assert result["stdout"] == ""
    assert result["status"] == "oom"


def test_session_outlives_its_broker(engine, new_ctrun):
    ctrun = new_ctrun(DOCKER_HOST=engine)
    ctrun.ok("run", "--pull=never", "-s", "one", "sh", "-c", "echo kept > file")
    os.kill(ctrun.json("status")["pid"], signal.SIGKILL)
    assert ctrun.ok("run", "--pull=never", "-s", "one", "cat", "file") == "kept\n"
    ctrun.ok("stop")
    assert docker("--host", engine, "ps", "-aq") == ""


def test_engine_that_hangs(new_proxy, new_ctrun):
    proxy = new_proxy(lambda request: not request.client.recv(1))
    error = refusal(new_ctrun(DOCKER_HOST=proxy.url), "--no-daemon", "--pull=never")
    assert error["code"] == "engine_unavailable"
    assert "gave no answer" in error["message"]
