"""Installs the SDK as a user would, and keeps the outside packages from calling home."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from harness import CTRUN, ROOT

SDK = ROOT / "sdk" / "python"

os.environ.update(
    LANGSMITH_TRACING="false",
    LANGCHAIN_TRACING_V2="false",
    OPENAI_AGENTS_DISABLE_TRACING="1",
    HF_HUB_OFFLINE="1",
    HF_HUB_DISABLE_TELEMETRY="1",
    INSPECT_TELEMETRY="",
)


def pytest_configure(config):
    folder = tempfile.TemporaryDirectory(prefix="ctrun-sdk-")
    config.add_cleanup(folder.cleanup)
    site = f"{folder.name}/site"
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--disable-pip-version-check"]
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "-q", *offline, "--target", site, SDK], check=True
    )
    sys.path[:0] = [site, str(SDK / "examples")]
    # Inspect keeps traces and caches under these two.
    os.environ.update(
        PYTHONPATH=site, XDG_DATA_HOME=f"{folder.name}/data", XDG_CACHE_HOME=f"{folder.name}/cache"
    )


@pytest.fixture(scope="module", autouse=True)
def home(ctrun):
    """The harness's ctrun, as the one that `Client()` finds."""
    with pytest.MonkeyPatch.context() as patch:
        for name, value in ctrun.env.items():
            patch.setenv(name, value)
        patch.setenv("PATH", str(Path(CTRUN).parent), prepend=os.pathsep)
        yield ctrun
