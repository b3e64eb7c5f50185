"""A pytest plugin that runs the end-to-end tests against what CTRUN_TEST_TARGET names."""

import contextlib
import os
import tempfile
from fnmatch import fnmatchcase
from pathlib import Path

import kubernetes_cluster
import private_engines
import pytest

# Each takes an empty folder, and is a context manager that yields environment variables.
TARGETS = {
    "podman": private_engines.podman,
    "gvisor": private_engines.gvisor,
    "ssh": private_engines.ssh,
    "tls": private_engines.tls,
    "kubernetes": kubernetes_cluster.target,
    # scripts/test-vm has booted it, and this runs inside.
    "vm": lambda _: contextlib.nullcontext({}),
}

# The targets, a pattern for FILE::TEST, and why the test cannot apply there.
EXCEPTIONS = [
    (
        "podman gvisor",
        "test_confinement.py::*reach the host's loopback*",
        "the private engine has a network namespace of its own, so the control cannot succeed",
    ),
    (
        "gvisor",
        "test_run.py::test_statuses_and_exit_codes*oom*",
        "at the memory cap the host kills gVisor as a whole, which ends as `sandbox_lost`",
    ),
    (
        "gvisor",
        "test_run.py::test_a_killed_child_of_a_program_*",
        "at the memory cap the host kills gVisor as a whole, not one process in it",
    ),
    (
        "gvisor",
        "test_run.py::test_a_signal_to_ctrun_stops_the_code*",
        "the test learns its container's id from the host's paths, which gVisor does not show",
    ),
    (
        "ssh tls",
        "test_selftest.py::test_every_promise_*docker*",
        "its profile lists a host folder, which a remote engine refuses",
    ),
    (
        "podman",
        "test_confinement.py::test_a_flood_of_empty_files_*",
        "Podman cannot cap the files in a tmpfs, so the flood ends as `oom`",
    ),
    *(
        ("kubernetes", pattern, reason)
        for reason, patterns in kubernetes_cluster.EXCEPTIONS.items()
        for pattern in patterns
    ),
]

TARGET = os.environ.get("CTRUN_TEST_TARGET")
left_out = {}


@pytest.fixture(scope="session", autouse=True)
def target():
    with (
        tempfile.TemporaryDirectory(prefix="ctrun-") as folder,
        TARGETS[TARGET](Path(folder)) as variables,
        pytest.MonkeyPatch.context() as patch,
    ):
        for name, value in variables.items():
            patch.setenv(name, value)
        yield


def pytest_configure():
    if TARGET not in TARGETS:
        raise pytest.UsageError(f"set CTRUN_TEST_TARGET to one of: {', '.join(TARGETS)}")


def pytest_collection_modifyitems(config, items):
    for item in items:
        name = f"{item.path.name}::{item.name}"
        for targets, pattern, reason in EXCEPTIONS:
            if TARGET in targets.split() and fnmatchcase(name, pattern):
                left_out[item] = f"{name}: {reason}"
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]


def pytest_terminal_summary(terminalreporter):
    if left_out:
        terminalreporter.section(f"not applicable to {TARGET}")
        for line in left_out.values():
            terminalreporter.line(line)
