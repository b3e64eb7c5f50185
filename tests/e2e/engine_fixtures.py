"""Fixtures for tests of the engine: proxies, and small images that are made with no registry.

This is a plugin and an import as well, hence PYTEST_DONT_REWRITE.
"""

import hashlib
import io
import json
import re
import shutil
import subprocess
import tarfile
import uuid
from pathlib import Path

import pytest
from engine_proxy import EngineProxy
from harness import docker


@pytest.fixture
def new_proxy():
    """List it before `new_ctrun`, so that the brokers stop while their engine is there."""
    proxies = []

    def make(*hook):
        proxies.append(EngineProxy(*hook))
        return proxies[-1]

    yield make
    for proxy in proxies:
        proxy.close()


def is_podman():
    return "Podman" in docker("version")


def tar_of(files):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w") as tar:
        for name, content in files.items():
            entry = tarfile.TarInfo(name.lstrip("/"))
            entry.size, entry.mode = len(content), 0o755
            tar.addfile(entry, io.BytesIO(content))
    return data.getvalue()


def programs(*names):
    """Some of this machine's programs, with their libraries."""
    paths = {f"/bin/{name}": shutil.which(name) for name in names}
    needs = subprocess.check_output(["ldd", *paths.values()], text=True)
    paths |= {library: library for library in re.findall(r"(/\S+) \(0x", needs)}
    return {name: Path(path).read_bytes() for name, path in paths.items()}


class Images:
    """Images with `sh` and `sleep`, each unlike any other."""

    def __init__(self):
        self.names = []
        self.base = programs("sh", "sleep")
        self.architecture = docker("version", "--format", "{{.Server.Arch}}").strip()

    def name(self, registry="127.0.0.1:1"):
        """No registry listens at the default, so a pull by mistake stays on this machine."""
        self.names.append(f"{registry}/ctrun-test-{uuid.uuid4().hex[:12]}")
        return self.names[-1]

    def make(self, files=None, name=None, architecture=None, **config):
        name = name or self.name()
        layer = tar_of(self.base | {"/name": name.encode() + b"\n"} | (files or {}))
        description = {
            "os": "linux",
            "architecture": architecture or self.architecture,
            "config": config,
            # Podman builds on no image whose history leaves out a layer.
            "history": [{"created_by": "a test"}],
            "rootfs": {
                "type": "layers",
                "diff_ids": [f"sha256:{hashlib.sha256(layer).hexdigest()}"],
            },
        }
        manifest = [{"Config": "config", "RepoTags": [f"{name}:latest"], "Layers": ["layer"]}]
        parts = {"config": description, "manifest.json": manifest}
        encoded = {part: json.dumps(value).encode() for part, value in parts.items()}
        docker("load", input=tar_of(encoded | {"layer": layer}))
        return name

    def close(self):
        subprocess.run(["docker", "rmi", "-f", *self.names], capture_output=True, check=False)


@pytest.fixture(scope="module")
def images():
    instance = Images()
    yield instance
    instance.close()


def refusal(ctrun, *words, **options):
    """The `error` of a run that must be refused."""
    done = ctrun("run", "--json", *words, "sh", "-c", "echo ran", **options)
    result = json.loads(done.stdout)
    assert (done.returncode, result["status"], result["stdout"]) == (125, "error", ""), result
    assert "\n" not in result["error"]["message"]
    return result["error"]
