"""What the tests of pods share."""

import json
import os

import pytest
from kubernetes_cluster import KUBECONFIG, SETTINGS, kubectl, running


@pytest.fixture(scope="module")
def cluster():
    with running():
        yield


@pytest.fixture
def on_cluster(cluster, new_ctrun):
    """A ctrun whose sandboxes are pods, with no pool."""
    instance = new_ctrun(KUBECONFIG=KUBECONFIG)
    instance.profile("no-pool", "pool: {size: 0}")
    (instance.config / "config.yaml").write_text(f"{SETTINGS}default_profile: no-pool\n")
    return instance


def pods_of(ctrun, *flags):
    owner = os.readlink(ctrun.state / "owner")
    return kubectl("get", "pods", *flags, "-l", f"ctrun/owner={owner}", "-o", "name").split()


def start_session(ctrun, *flags):
    result = ctrun.json("run", "-s", "s", *flags, "sh", "-c", "echo kept > file")
    assert result["status"] == "ok", result
    return result["sandbox_id"]


def create(kind, name, api="v1", **fields):
    manifest = {"apiVersion": api, "kind": kind, "metadata": {"name": name}, **fields}
    kubectl("create", "-f-", input=json.dumps(manifest))


def wrapped_kubectl(folder, cases):
    """The variables that put a shell `case` on its arguments in front of kubectl."""
    wrapper = folder / "kubectl"
    wrapper.write_text(
        f'#!/bin/sh\nPATH=${{PATH#*:}}\ncase "$*" in\n{cases}\nesac\nexec kubectl "$@"\n'
    )
    wrapper.chmod(0o755)
    return {"PATH": f"{folder}:{os.environ['PATH']}"}
