"""A broker whose process sandboxes are all fake_guest.py. PYTEST_DONT_REWRITE"""

import os
import py_compile
import shutil
import tempfile
from pathlib import Path

import pytest
from broker_watch import IS_SANITIZED, await_rest, holdings, status_of
from harness import Ctrun, wait_until

SETTINGS = """
pool: {size: 0}
limits: {timeout: 500ms, compile_timeout: 500ms, disk: 1m}
"""


class Fake:
    def __init__(self, folder):
        self.folder = folder
        self.outside = folder / "outside"
        self.outside.mkdir()
        (self.outside / "kept").write_text("kept")
        folder.chmod(0o755)
        for name in ("fake_guest.py", "stand_in_bwrap.py"):
            py_compile.compile(shutil.copy(Path(__file__).with_name(name), folder))
        start = "import sys, fake_guest\nfake_guest.main(sys.argv[1:])"
        (folder / "bwrap").write_text(f"#!/usr/bin/python3 -ES\n{start}\n")
        (folder / "bwrap").chmod(0o755)
        # With no engine, the broker's descriptors are the sandboxes' alone.
        self.ctrun = Ctrun(
            folder / "home",
            PATH=f"{folder}:{os.environ['PATH']}",
            DOCKER_HOST=f"unix://{folder}/no-engine",
        )

    def profile(self, fault):
        """The flags for a sandbox with this fault."""
        body = f"{SETTINGS}commands: {{allow: [{fault}]}}"
        return "-p", self.ctrun.profile(fault, body, extends="chatbot")

    def run(self, fault, *flags):
        return self.ctrun.json("run", *self.profile(fault), *flags, fault)

    def rest(self):
        """Shows that the broker still serves, and returns its pid once it is idle."""
        assert self.run("nothing")["stdout"] == "fake\n"
        return await_rest(self.ctrun)


@pytest.fixture(scope="module")
def fake_world():
    with tempfile.TemporaryDirectory(prefix="ctrun-test-", dir="/tmp") as folder:
        world = Fake(Path(folder))
        yield world
        world.ctrun.close()


@pytest.fixture
def fake(fake_world):
    """Whatever the test's guests do, the broker survives it, keeps nothing and writes nothing."""
    pid = fake_world.rest()
    before, peak = holdings(pid), status_of(pid, "VmHWM")
    yield fake_world

    for row in fake_world.ctrun.json("session ls"):
        fake_world.ctrun.ok("session", "rm", row["name"])
    assert fake_world.rest() == pid
    wait_until(lambda: all(count <= before[name] for name, count in holdings(pid).items()))
    assert IS_SANITIZED or status_of(pid, "VmHWM") - peak < 32 << 10
    assert {path.name: path.read_text() for path in fake_world.outside.iterdir()} == {
        "kept": "kept"
    }
    fake_world.ctrun.ok("audit", "verify")
