"""What the tests of the process tiers and of selftest share. PYTEST_DONT_REWRITE"""

import os
import shutil
import tempfile
from pathlib import Path

import pytest


@pytest.fixture
def open_folder():
    """A folder that every user may use, as root's sandboxes need and pytest's own are not."""
    folder = Path(tempfile.mkdtemp(prefix="ctrun-test-", dir="/tmp"))
    folder.chmod(0o777)
    yield folder
    shutil.rmtree(folder)


def stand_in(folder, mode):
    """Puts stand_in_bwrap.py in `folder`, and returns a PATH on which it comes first."""
    source = Path(__file__).with_name("stand_in_bwrap.py").read_text()
    (folder / "bwrap").write_text(f"#!/usr/bin/python3 -IS\n{source}")
    (folder / "bwrap").chmod(0o755)
    (folder / "mode").write_text(mode)
    return f"{folder}:{os.environ['PATH']}"
