"""Finding the engine, engines that differ or fail, and what is left on one."""

import hashlib
import json
import os
import signal
import subprocess

import pytest
from engine_fixtures import refusal
from harness import CTRUN, IMAGE, container_exists, docker, wait_until

pytest_plugins = ["engine_fixtures"]

ONCE = ("--no-daemon", "--pull=never")
HELLO = ("run", *ONCE, "echo", "hello")


def containers_of(proxy):
    """Those that were created through `proxy` and are still there."""
    names = [r.path.split("name=")[1] for r in proxy.requests if r.creates_container()]
    assert names
    return docker("ps", "-aq", *(f"--filter=name={name}" for name in names)).split()


def findings(report):
    return {finding["check"]: finding for finding in report["checks"]}


@pytest.mark.parametrize(("oldest", "newest"), [(44, 52), (12, 41), (44, 99)])
def test_api_version_is_negotiated(new_proxy, new_ctrun, oldest, newest):
    def hook(request):
        if request.path == "/_ping":
            with proxy.response(request) as real:
                brand = {name: value for name, value in real.getheaders() if "Libpod" in name}
            return request.answer(200, "OK", Api_Version=f"1.{newest}", **brand)
        if not oldest <= (request.version or 0) <= newest:
            return request.answer(400, {"message": "unsupported version"})
        return False

    proxy = new_proxy(hook)
    assert new_ctrun(DOCKER_HOST=proxy.url).ok(*HELLO) == "hello\n"


@pytest.mark.parametrize(
    ("headers", "words"), [({"Api_Version": "1.24"}, "upgrade"), ({}, "not a container engine")]
)
def test_unusable_server(new_proxy, new_ctrun, headers, words):
    proxy = new_proxy(lambda request: request.answer(200, "OK", **headers))
    assert words in refusal(new_ctrun(DOCKER_HOST=proxy.url), *ONCE)["message"]


def test_context_is_used_without_docker_host(new_proxy, new_ctrun, tmp_path):
    proxy = new_proxy()
    folder = tmp_path / "contexts" / "meta" / hashlib.sha256(b"other").hexdigest()
    folder.mkdir(parents=True)
    meta = {"Name": "other", "Endpoints": {"docker": {"Host": proxy.url}}}
    (folder / "meta.json").write_text(json.dumps(meta))
    (tmp_path / "config.json").write_text('{"currentContext": "other"}')

    ctrun = new_ctrun(DOCKER_HOST="", DOCKER_CONTEXT="", DOCKER_CONFIG=str(tmp_path))
    assert ctrun.ok("run", "--pull=never", "echo", "hello") == "hello\n"
    assert proxy.count("POST", "/containers/create")
    assert '"typo"' in refusal(ctrun, *ONCE, env={"DOCKER_CONTEXT": "typo"})["message"]


@pytest.mark.no_target
def test_no_engine_at_all(new_ctrun):
    ctrun = new_ctrun(DOCKER_HOST="", DOCKER_CONTEXT="default", XDG_RUNTIME_DIR="/run/user/7")
    hidden = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", "/run"]
    done = subprocess.run([*hidden, CTRUN, *HELLO], env=ctrun.env, capture_output=True, check=False)
    assert (done.returncode, done.stderr.count(b"\n")) == (125, 1), done
    for words in (b"/var/run/docker.sock", b"/run/user/7/podman/podman.sock", b"-p chatbot"):
        assert words in done.stderr


def test_broker_finds_an_engine_that_comes_later(new_proxy, new_ctrun):
    proxy = new_proxy()
    ctrun = new_ctrun(DOCKER_HOST=proxy.url)
    away = proxy.path.rename(proxy.path.with_name("away"))
    error = refusal(ctrun, "--pull=never")
    assert error["code"] == "engine_unavailable"
    assert str(proxy.path) in error["message"]

    away.rename(proxy.path)
    assert ctrun.ok("run", "--pull=never", "echo", "hello") == "hello\n"


@pytest.mark.no_target
def test_other_schemes_are_refused(new_ctrun):
    error = refusal(new_ctrun(DOCKER_HOST="fd://3"), *ONCE)
    assert "DOCKER_HOST selects fd://3" in error["message"]


def test_no_permission_on_the_socket(new_proxy, new_ctrun):
    proxy = new_proxy()
    proxy.path.chmod(0)
    ordinary = ["setpriv", "--bounding-set=-dac_override"] if os.geteuid() == 0 else []
    env = new_ctrun(DOCKER_HOST=proxy.url).env
    done = subprocess.run([*ordinary, CTRUN, *HELLO], env=env, capture_output=True, check=False)
    assert done.returncode == 125
    assert f"no permission to use the container engine at {proxy.path}" in done.stderr.decode()


def test_memory_cap_that_is_silently_ignored(new_proxy, new_ctrun):
    def hook(request):
        if request.creates_container():
            request.edit_host_config(Memory=0, MemorySwap=0)

    proxy = new_proxy(hook)
    error = refusal(new_ctrun(DOCKER_HOST=proxy.url), *ONCE)
    assert error["code"] == "confinement"
    assert "memory" in error["message"]
    wait_until(lambda: not containers_of(proxy))


def test_cap_that_is_dropped_with_a_warning(new_proxy, new_ctrun):
    def hook(request):
        warning = "Your kernel does not support PIDs limit capabilities. PIDs limit discarded."
        return request.creates_container() and request.answer(
            201, proxy.ask(request) | {"Warnings": [warning]}
        )

    proxy = new_proxy(hook)
    error = refusal(new_ctrun(DOCKER_HOST=proxy.url), *ONCE)
    assert error["code"] == "confinement"
    assert "pids cap" in error["message"]
    assert not containers_of(proxy)


def test_full_disk_leaves_no_container(new_proxy, new_ctrun):
    def hook(request):
        message = {"message": "mkdir /var/lib/docker/x: no space left on device"}
        return request.path.endswith("/start") and request.answer(500, message)

    proxy = new_proxy(hook)
    assert refusal(new_ctrun(DOCKER_HOST=proxy.url), *ONCE)["code"] == "disk_full"
    assert not containers_of(proxy)


def test_a_removal_that_fails_is_tried_again(new_proxy, new_ctrun):
    def hook(request):
        if request.creates_container():
            request.edit_host_config(AutoRemove=False)
        if request.method != "DELETE" or request.path in refused:
            return False
        refused.add(request.path)
        return request.answer(500, {"message": "container state improper"})

    refused = set()
    proxy = new_proxy(hook)
    new_ctrun(DOCKER_HOST=proxy.url).ok(*HELLO)
    assert refused
    assert not containers_of(proxy)


@pytest.mark.docker_command
def test_unknown_runtime(ctrun):
    error = refusal(ctrun, *ONCE, "-p", ctrun.profile("odd", "runtime: absent"))
    assert error["code"] == "confinement"
    assert 'runtime "absent"' in error["message"]


def test_starting_broker_sweeps_its_predecessors_and_nothing_else(new_proxy, new_ctrun):
    def hook(request):
        """Holds the first start, so that a container is left created and never started."""
        if request.path.endswith("/start") and not held:
            held.append(request.path.split("/")[2])
            return not request.client.recv(1)
        return False

    held = []
    proxy = new_proxy(hook)
    ctrun = new_ctrun(DOCKER_HOST=proxy.url)
    with ctrun.spawn("run", "--pull=never", "true") as caller:
        wait_until(lambda: held)
        labels = json.loads(docker("inspect", "--format={{json .Config.Labels}}", held[0]))
        caller.kill()
    os.kill(ctrun.json("status")["pid"], signal.SIGKILL)
    wait_until(lambda: not ctrun.json("status").get("running"))

    # One of another owner, and one that has inherited the labels but is not ctrun's.
    flags = [f"--label={name}={value}" for name, value in labels.items()]
    bystanders = [
        docker("create", *flags, *extra, IMAGE).strip()
        for extra in (["--label=ctrun.owner=other", f"--name=ctrun-{held[0][:16]}"], [])
    ]
    try:
        assert container_exists(held[0])
        ctrun.ok("run", "--pull=never", "true")
        wait_until(lambda: not container_exists(held[0]))
        ctrun.ok("stop")
        assert all(map(container_exists, bystanders))
    finally:
        docker("rm", "-f", *bystanders)


def test_doctor_on_a_sound_machine(ctrun):
    report = ctrun.json("doctor")
    assert report["ok"], report
    checks = {"engine", "version", "cgroups", "limits", "seccomp", "images", "container", "state"}
    for check in checks | {"bubblewrap"}:
        assert findings(report)[check]["status"] == "ok", report


def test_doctor_gives_remedies(new_proxy, new_ctrun):
    def hook(request):
        lacks = {"SwapLimit": False, "SecurityOptions": []}
        return request.path == "/info" and request.answer(200, proxy.ask(request) | lacks)

    proxy = new_proxy(hook)
    done = new_ctrun(DOCKER_HOST=proxy.url)("doctor", "--json")
    found = findings(json.loads(done.stdout))
    assert done.returncode == 125
    assert found["limits"]["detail"] == "the engine cannot cap swap"
    assert found["limits"]["remedy"]
    assert found["seccomp"]["status"] == "problem"


@pytest.mark.no_target
def test_doctor_without_an_engine(new_ctrun, tmp_path):
    done = new_ctrun(DOCKER_HOST=f"unix://{tmp_path}/absent")("doctor")
    assert done.returncode == 125
    assert b"remedy:   start Docker" in done.stdout
