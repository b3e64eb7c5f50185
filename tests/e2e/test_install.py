"""`cmake --install` gives a ctrun that needs neither the checkout nor the build folder."""

import subprocess
from pathlib import Path

import harness
import pytest
from harness import BUILD, ROOT


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that was moved afterwards, as packagers and users do."""
    folder = tmp_path_factory.mktemp("install")
    subprocess.run(["cmake", "--install", BUILD, "--prefix", folder / "first"], check=True)
    return (folder / "first").rename(folder / "a prefix")


def programs(folder):
    paths = [*folder.glob("bin/*"), *folder.glob("libexec/ctrun/*")]
    return {path.relative_to(folder) for path in paths}


def running_programs():
    found = set()
    for link in Path("/proc").glob("[0-9]*/exe"):
        try:
            found.add(link.readlink())
        except OSError:
            continue
    return found


def test_every_program_is_installed(prefix):
    assert programs(prefix) == programs(BUILD)


@pytest.mark.parametrize("linked", [False, True])
def test_the_installed_command_runs_code(prefix, linked, monkeypatch, new_ctrun, tmp_path):
    command = prefix / "bin/ctrun"
    if linked:
        (tmp_path / "ctrun").symlink_to(command)
        command = tmp_path / "ctrun"
    monkeypatch.setattr(harness, "CTRUN", str(command))

    output = new_ctrun().ok("exec", "-p", "strict", ROOT / "examples/hello.py", cwd="/")

    assert "root file system:    read-only" in output
    assert "network interfaces:  lo\n" in output
    assert prefix / "libexec/ctrun/ctrund" in running_programs()
