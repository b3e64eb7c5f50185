"""A pytest plugin that runs the end-to-end tests against what CTRUN_TEST_TARGET names.

exceptions/TARGET.toml has the tests that cannot apply to a target, each with the reason: under
`markers` by what they need (tests/pytest.ini), and under `tests` by a pattern for FILE::TEST.
"""

import contextlib
import os
import tempfile
from collections import Counter
from fnmatch import fnmatchcase
from pathlib import Path

import kubernetes_cluster
import private_engines
import pytest
import tomllib
from harness import IMAGE, target_images


def stocked(engine):
    """A private engine, which starts with IMAGE alone, with all that the tests use."""

    @contextlib.contextmanager
    def start(folder):
        with engine(folder) as variables:
            for name in set(target_images()) - {IMAGE}:
                private_engines.copy_image(name, variables["DOCKER_HOST"])
            yield variables

    return start


# Each takes an empty folder, and is a context manager that yields environment variables.
TARGETS = {
    "podman": stocked(private_engines.podman),
    "gvisor": stocked(private_engines.gvisor),
    "ssh": private_engines.ssh,
    "tls": private_engines.tls,
    "kubernetes": kubernetes_cluster.target,
    # For these, scripts/test has booted a machine, and this runs inside.
    "vm": lambda _: contextlib.nullcontext({}),
    "rootless": stocked(private_engines.rootless_podman),
    "arm64": lambda _: contextlib.nullcontext({}),
}

# What depends most on the target comes first, so that a slow run tells early.
FIRST = """
    vm rootless confinement selftest container run engine sessions saved_sessions files broker
    process_tiers restrictions egress batch_reuse batch
""".split()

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


def reason_to_leave_out(item, exceptions):
    markers = {marker.name for marker in item.iter_markers()}
    if "new_proxy" in item.fixturenames:
        markers.add("engine_socket")
    if "no_target" in markers:
        return "it never touches the target"
    for marker, reason in exceptions.get("markers", {}).items():
        if marker in markers:
            return reason
    for pattern, reason in exceptions.get("tests", {}).items():
        if fnmatchcase(f"{item.path.name}::{item.name}", pattern):
            return reason
    return None


def pytest_collection_modifyitems(config, items):
    exceptions = tomllib.loads((Path(__file__).parent / f"exceptions/{TARGET}.toml").read_text())
    for item in items:
        if reason := reason_to_leave_out(item, exceptions):
            left_out[item] = reason
    config.hook.pytest_deselected(items=list(left_out))
    items[:] = [item for item in items if item not in left_out]
    places = {f"test_{name}.py": place for place, name in enumerate(FIRST)}
    items.sort(key=lambda item: places.get(item.path.name, len(FIRST)))


def pytest_runtest_logreport(report):
    """A run that takes hours may be cut short, so a failure is shown as it happens."""
    if report.failed:
        crash = getattr(report.longrepr, "reprcrash", report.longrepr)
        print(f"\n{report.nodeid}: {crash}", flush=True)


def pytest_terminal_summary(terminalreporter):
    if left_out:
        terminalreporter.section(f"not applicable to {TARGET}")
        for reason, count in Counter(left_out.values()).most_common():
            terminalreporter.line(f"{count:4}  {reason}")
