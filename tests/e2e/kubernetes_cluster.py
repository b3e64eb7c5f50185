"""The cluster of scripts/test-cluster, for the tests that need one."""

import contextlib
import os
import subprocess
from pathlib import Path

from harness import ROOT

SETTINGS = "backend: kubernetes\n"
FOLDER = Path(os.environ.get("CTRUN_CLUSTER", "/tmp/ctrun-cluster"))
KUBECONFIG = str(FOLDER / "kubeconfig")

EXCEPTIONS = {
    "it is about Docker's engine": [
        "test_container.py::*",
        "test_engine.py::*",
        "test_image*.py::*",
        "test_remote_engine.py::*",
        "test_serve_compose.py::*",
    ],
    "it reaches the container through Docker; tests/slow/test_kubernetes.py has its like": [
        "test_broker.py::test_stop_leaves_nothing_*",
        "test_broker.py::test_a_killed_broker_*",
        "test_run.py::test_a_signal_to_ctrun_*",
        "test_saved_sessions.py::test_a_lost_container_is_never_a_silently_empty_workspace*",
    ],
    "a pod takes no host folders": [
        "test_restrictions.py::test_script_brings_*tier-[34]*",
        "test_restrictions.py::test_listed_folders*tier-3*",
        "test_restrictions.py::test_tier_4_reads_folders_*",
    ],
    "a pod takes no packages": ["test_packages.py::*"],
    "a pod's volumes have no cap on files": ["test_confinement.py::test_a_flood_of_empty_files_*"],
    "a pod takes longer to go than the test keeps its session": [
        "test_saved_sessions.py::test_an_idle_session_is_saved_and_is_gone_after_keep"
    ],
}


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
        if not FOLDER.exists():
            stack.callback(node, "down")
            node("up")
        yield


@contextlib.contextmanager
def target(_):
    """For targets.py."""
    with running():
        present = node("enter", "ctr", "--namespace=k8s.io", "images", "list", "--quiet")
        for name in (ROOT / "scripts/lists/test.images").read_text().split():
            if f"/ctrun/{name}:" not in present:
                node("import", f"ctrun/{name}")
        yield {"KUBECONFIG": KUBECONFIG, "CTRUN_TEST_CONFIG": SETTINGS}
