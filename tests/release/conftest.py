"""What comes with the programs: the manual, the completions and the schema."""

import os
import subprocess

import pytest
from harness import BUILD


@pytest.fixture(scope="session")
def prefix(tmp_path_factory):
    folder = tmp_path_factory.mktemp("prefix")
    subprocess.run(["cmake", "--install", BUILD, "--prefix", folder], check=True)
    return folder


@pytest.fixture(scope="module")
def env(ctrun, prefix):
    """That of a user who has installed ctrun."""
    return ctrun.env | {"PATH": f"{prefix / 'bin'}{os.pathsep}{ctrun.env['PATH']}"}
