"""Podman and gVisor, each as a private engine, and an engine that hangs. These need root."""

import contextlib
import json
import os
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from engine_fixtures import refusal
from harness import IMAGE, docker, wait_until

pytest_plugins = ["engine_fixtures"]


def podman(folder):
    settings = f'runtime="runc"\ncgroup_manager="cgroupfs"\ntmp_dir="{folder}/tmp"'
    (folder / "podman.conf").write_text(f'[engine]\n{settings}\nevents_logger="file"\n')
    return [
        *("env", f"CONTAINERS_CONF={folder}/podman.conf", "podman"),
        *(f"--root={folder}/root", f"--runroot={folder}/run"),
        *("system", "service", "--time=0", f"unix://{folder}/socket"),
    ]


def gvisor(folder):
    settings = {
        "runtimes": {"gvisor": {"path": shutil.which("runsc"), "runtimeArgs": ["--network=none"]}},
        "default-runtime": "gvisor",
        "hosts": [f"unix://{folder}/socket"],
        "data-root": f"{folder}/root",
        "exec-root": f"{folder}/run",
        "pidfile": f"{folder}/pid",
        "containerd-namespace": folder.name,
        "bridge": "none",
        "iptables": False,
    }
    (folder / "daemon.json").write_text(json.dumps(settings))
    return ["dockerd", f"--config-file={folder}/daemon.json"]


@contextlib.contextmanager
def serving(command):
    """In namespaces of its own, where it cannot touch the machine's bridges or mounts."""
    with subprocess.Popen(["unshare", "--net", "--mount", *command]) as server:
        try:
            yield
        finally:
            server.terminate()


@pytest.fixture(scope="module", params=[podman, gvisor])
def engine(request):
    with tempfile.TemporaryDirectory() as name, serving(request.param(Path(name))):
        url = f"unix://{name}/socket"
        wait_until(Path(name, "socket").exists)
        docker("save", "--output", f"{name}/image.tar", IMAGE)
        docker("--host", url, "load", "--input", f"{name}/image.tar")
        yield url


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
    assert result["status"] == "oom" or result["error"]["code"] == "sandbox_lost"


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
