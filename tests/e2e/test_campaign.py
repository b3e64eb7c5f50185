"""A short fault campaign; docs/development.md has the long one."""

import json
import subprocess

import campaign
import pytest


@pytest.mark.no_target
def test_faults_leave_no_wrong_result_leak_or_damage():
    command = campaign.command("--runs", 350, "--callers", 6)
    done = subprocess.run(command, stdout=subprocess.PIPE, check=False)
    report = json.loads(done.stdout)
    assert not any(report["problems"].values()), report
    assert report["counts"]["end right"] > 175 and report["counts"]["restores"] > 0, report
