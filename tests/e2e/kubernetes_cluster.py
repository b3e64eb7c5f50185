"""The cluster of scripts/test-cluster, for the tests that need one."""

import contextlib
import os
import subprocess
from pathlib import Path
from unittest import mock

from harness import ROOT, target_images

SETTINGS = "backend: kubernetes\n"
FOLDER = Path(os.environ.get("CTRUN_CLUSTER", "/tmp/ctrun-cluster"))
KUBECONFIG = str(FOLDER / "kubeconfig")


def node(*words):
    """The stdout of scripts/test-cluster, which must succeed."""
    command = [ROOT / "scripts/test-cluster", *map(str, words)]
    return subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout.decode()


def kubectl(*words, input=None, check=True):
    command = ["kubectl", f"--kubeconfig={KUBECONFIG}", *map(str, words)]
    done = subprocess.run(command, input=input, capture_output=True, text=True, timeout=200)
    assert done.returncode == 0 or not check, done
    return done.stdout if check else done


def pod_exists(name):
    return bool(kubectl("get", "pod", name, "--ignore-not-found", "--output=name"))


@contextlib.contextmanager
def running():
    """One that the script has already started is used, and left up."""
    with contextlib.ExitStack() as stack:
        stack.enter_context(mock.patch.dict(os.environ, PATH=f"{FOLDER}/bin:{os.environ['PATH']}"))
        if not FOLDER.exists():
            stack.callback(node, "down")
            node("up")
        yield


@contextlib.contextmanager
def target(_):
    """For targets.py."""
    with running():
        present = node("enter", "ctr", "--namespace=k8s.io", "images", "list", "--quiet")
        for name in target_images():
            if f"/{name}:" not in present:
                node("import", name)
        yield {"KUBECONFIG": KUBECONFIG, "CTRUN_TEST_CONFIG": SETTINGS}
