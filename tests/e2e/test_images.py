"""Pulls from a registry on loopback that wants a password, and `ctrun image`."""

import base64
import json
import os
import re
import subprocess
import threading
import time

import pytest
from engine_fixtures import refusal
from harness import IMAGE, docker, wait_until

pytest_plugins = ["engine_fixtures"]
pytestmark = pytest.mark.docker_command

USER, PASSWORD = "tester", "p>>>???:x"
BCRYPT = "$2b$04$dpYNAy7g1HnmhlPmU.i8deJybc2JX1ihrFZZIb5ux5v6Cq.VMjWse"
SAY_NAME = ("sh", "-c", "read -r name < /name; echo $name")


class Registry:
    def __init__(self, host, folder, images):
        self.host, self.images = host, images
        self.signed_in = self.config(folder / "signed-in", self.auths(PASSWORD))

    def auths(self, password):
        pair = base64.b64encode(f"{USER}:{password}".encode()).decode()
        return {"auths": {self.host: {"auth": pair}}}

    @staticmethod
    def config(folder, settings):
        """Writes a config.json, and returns the variables that select it."""
        folder.mkdir(exist_ok=True)
        (folder / "config.json").write_text(json.dumps(settings))
        return {"DOCKER_CONFIG": str(folder)}

    def publish(self, name=None, files=None):
        """The name and digest of a new image that the registry has and the engine does not."""
        name = self.images.make(files, name or self.images.name(self.host))
        pushed = docker("push", name, env=os.environ | self.signed_in)
        docker("rmi", name)
        return name, re.search(r"sha256:\w{64}", pushed)[0]


@pytest.fixture(scope="module")
def registry(tmp_path_factory, images):
    folder = tmp_path_factory.mktemp("registry")
    (folder / "users").write_text(f"{USER}:{BCRYPT}\n")
    settings = {
        "version": "0.1",
        "http": {"addr": "127.0.0.1:0"},
        "storage": {"filesystem": {"rootdirectory": str(folder)}},
        "auth": {"htpasswd": {"realm": "test", "path": str(folder / "users")}},
    }
    (folder / "config.yml").write_text(json.dumps(settings))
    log = folder / "log"
    command = ["docker-registry", "serve", folder / "config.yml"]
    with log.open("w") as out, subprocess.Popen(command, stdout=out, stderr=out) as server:
        try:
            listening = wait_until(lambda: re.search(r"listening on ([\d.:]+)", log.read_text()))
            yield Registry(listening[1], folder, images)
        finally:
            server.kill()


@pytest.fixture(scope="module")
def published(registry):
    return registry.publish()[0]


def test_pull_policies(ctrun, registry):
    def run(*flags):
        script = ("sh", "-c", "read -r edition < /edition; echo $edition")
        return ctrun("run", "--image", name, *flags, *script, env=registry.signed_in)

    name, _ = registry.publish(files={"/edition": b"1\n"})
    assert f"ctrun image pull {name}" in run("--pull=never").stderr.decode()
    first = run()
    assert (first.stdout, first.stderr.split(b"\n")[0]) == (
        b"1\n",
        f"ctrun: pulling {name}".encode(),
    )

    kept = registry.images.name()
    docker("tag", name, kept)
    registry.publish(name, {"/edition": b"2\n"})
    docker("tag", kept, name)
    assert (run().stdout, run("--pull=always").stdout) == (b"1\n", b"2\n")


def test_pull_by_digest(ctrun, registry):
    name, digest = registry.publish()
    registry.images.names.append(f"{name}@{digest}")
    profile = ctrun.profile("pinned", f"image: {name}@{digest}")
    assert ctrun.ok("run", "-p", profile, *SAY_NAME, env=registry.signed_in) == f"{name}\n"


@pytest.mark.parametrize("password", [None, "wrong"])
def test_refused_pull_says_to_sign_in(ctrun, registry, published, tmp_path, password):
    env = registry.config(tmp_path, registry.auths(password) if password else {})
    error = refusal(ctrun, "--pull=always", "--image", published, env=env)
    assert error["code"] == "image"
    assert f"docker login {registry.host}" in error["message"]


@pytest.mark.parametrize("key", ["credsStore", "credHelpers"])
def test_credential_helpers(ctrun, registry, published, tmp_path, key):
    answer = json.dumps({"Username": USER, "Secret": PASSWORD})
    helper = tmp_path / "docker-credential-test"
    helper.write_text(f'#!/bin/sh\n[ "$1 $(cat)" = "get {registry.host}" ] && echo \'{answer}\'\n')
    helper.chmod(0o755)
    settings = {"credsStore": "absent"} | {
        key: "test" if key == "credsStore" else {registry.host: "test"}
    }
    env = registry.config(tmp_path, settings) | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    assert ctrun.json("image pull", published, env=env).get("present") is True


def test_missing_tag_and_missing_registry(ctrun, registry, published):
    for name in (f"{published}:absent", registry.images.name()):
        error = refusal(ctrun, "--image", name, env=registry.signed_in)
        assert error["code"] == "image"
        assert f"cannot pull {name}" in error["message"]


def test_own_images_are_never_pulled(new_proxy, new_ctrun):
    proxy = new_proxy(lambda request: request.method == "POST" and request.answer(500, {}))
    ctrun = new_ctrun(DOCKER_HOST=proxy.url)
    error = refusal(ctrun, "--no-daemon", "--pull=always", "--image=ctrun/absent")
    assert "ctrun image build absent" in error["message"]
    assert b"ctrun image build absent" in ctrun("image", "pull", "ctrun/absent").stderr
    assert proxy.count("POST", "/") == 0


def test_slow_pull_is_shared_and_not_part_of_the_timeout(new_proxy, new_ctrun, registry):
    def hook(request):
        if not request.path.startswith("/images/create"):
            return False
        request.client.sendall(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n")
        for step in range(300):
            detail = {"current": step * 1024, "total": 300 * 1024}
            message = {"status": "Downloading", "id": "layer", "progressDetail": detail}
            request.client.sendall(json.dumps(message).encode() + b"\r\n")
            time.sleep(0.015)
        all_joined.wait(60)
        return proxy.ask(request)

    all_joined = threading.Event()
    proxy = new_proxy(hook)
    ctrun = new_ctrun(DOCKER_HOST=proxy.url, **registry.signed_in)
    words = (
        "run",
        "--timeout=4s",
        "--image",
        registry.publish()[0],
        "sh",
        "-c",
        "sleep .5; echo 1",
    )
    callers = [ctrun.spawn(*words, bufsize=0) for _ in range(3)]
    assert all(caller.stderr.readline().startswith(b"ctrun: pulling") for caller in callers)
    all_joined.set()
    outputs, errors = zip(*(caller.communicate(timeout=60) for caller in callers), strict=True)
    assert outputs == (b"1\n",) * 3
    assert proxy.count("POST", "/images/create") == 1
    assert 1 <= b"".join(errors).count(b"KiB received") < 30


def test_failure_inside_a_stream_and_cancellation(new_proxy, new_ctrun, images):
    def hook(request):
        if not request.path.startswith("/images/create"):
            return False
        request.client.sendall(b"HTTP/1.1 200 OK\r\nConnection: close\r\n\r\n")
        if hung_up:
            request.client.sendall(b'{"errorDetail": {"message": "unexpected EOF"}}\r\n')
        else:
            hung_up.append(request.client.recv(1))
        return True

    hung_up = []
    proxy = new_proxy(hook)
    ctrun, name = new_ctrun(DOCKER_HOST=proxy.url), images.name()
    with ctrun.spawn("run", "--image", name, "true") as caller:
        wait_until(lambda: proxy.count("POST", "/images/create"))
        caller.kill()
    wait_until(lambda: hung_up)
    assert "unexpected EOF" in refusal(ctrun, "--image", name)["message"]


def test_ls(ctrun):
    rows = {row["image"]: row for row in ctrun.json("image ls")}
    assert rows[IMAGE]["id"] == docker("inspect", "--format={{.Id}}", IMAGE).strip()
    assert "python" in rows[IMAGE]["languages"]
    assert {row["source"] for row in rows.values()} == {"build", "pull"}
    assert re.search(rf"^{IMAGE} +yes ", ctrun.ok("image", "ls"), re.MULTILINE)


def test_build_on_a_base_from_the_registry(ctrun, registry):
    # Stand-ins for the tools that the definition calls, so that it needs no Debian archive.
    tools = dict.fromkeys(("/bin/xargs", "/bin/rm"), b"#!/bin/sh\n")
    base, tag = registry.publish(files=tools)[0], registry.images.name()
    done = ctrun("image", "build", "python", "--base", base, "-t", tag, env=registry.signed_in)
    assert done.returncode == 0, done
    assert b"ctrun: step 2/" in done.stderr.lower()
    script = "while read -r package; do echo $package; done < /etc/ctrun-packages"
    assert "procps" in ctrun.ok("run", "--no-daemon", "--image", tag, "sh", "-c", script).split()


def test_build_failures(ctrun, images):
    done = ctrun("image", "build", "python", "--base", images.make(), "-t", images.name())
    assert done.returncode == 125
    assert b"cannot build" in done.stderr.splitlines()[-1]
    assert b"there are: " in ctrun("image", "build", "pyton").stderr
