"""What is particular to a rootless engine, in the machine of scripts/test-vm."""

import os
import subprocess

from engine_fixtures import refusal


def test_doctor_knows_the_engine(new_ctrun):
    report = new_ctrun().json("doctor")
    assert report["ok"], report
    assert any(row["detail"].startswith("rootless Podman") for row in report["checks"])


def test_a_private_folder_is_usable_and_what_is_written_is_the_callers(new_ctrun, tmp_path):
    ctrun = new_ctrun()
    tmp_path.chmod(0o700)
    profile = ctrun.profile("writer", f"files: {{write: [{tmp_path}]}}")
    ctrun.ok("run", "-p", profile, "touch", tmp_path / "made")
    assert (tmp_path / "made").stat().st_uid == os.getuid()


def delegate(controllers):
    subprocess.run(["sudo", "delegate", *controllers.split()], check=True)
    subprocess.run(["systemctl", "--user", "start", "podman.socket"], check=True)


def test_nothing_runs_where_the_cpu_controller_is_not_delegated(new_ctrun):
    """Before version 252, that is systemd's default."""
    ctrun = new_ctrun()
    delegate("memory pids")
    try:
        error, report = refusal(ctrun, "--no-daemon"), ctrun.json("doctor")
    finally:
        delegate("cpu memory pids")
    assert (error["code"], "`cpu`" in error["message"]) == ("confinement", True), error
    [problem] = [row for row in report["checks"] if row["status"] == "problem"]
    assert "Delegate=cpu memory pids" in problem["remedy"]
