"""Installs pip packages into /work, which later sandboxes get read-only.

Arguments: pip's configuration file, "build" or "no-build", and the packages.
"""

import compileall
import os
import py_compile
import site
import subprocess
import sys
import sysconfig
from pathlib import Path

LAYER = Path("/work")
SITE = LAYER / "site"
# Python reads no .pth file from a folder that is only on PYTHONPATH.
READ_PTH_FILES = "import os, site\nsite.addsitedir(os.path.dirname(__file__))\n"


def choose_destination() -> list[str]:
    """With --user, what the image has counts as installed, and so stays in step with the rest."""
    if not site.ENABLE_USER_SITE or sys.prefix != sys.base_prefix:
        (LAYER / "bin").symlink_to("site/bin")
        return ["--target", str(SITE)]
    SITE.symlink_to(sysconfig.get_path("purelib", "posix_user", {"userbase": "."}))
    return ["--user"]


def install(config: str, build: str, *packages: str) -> int:
    env = {name: value for name, value in os.environ.items() if not name.startswith("PIP_")}
    env |= {"PIP_CONFIG_FILE": config, "PIP_BREAK_SYSTEM_PACKAGES": "1", "PYTHONUSERBASE": "/work"}
    command = [sys.executable, "-u", "-m", "pip", "install", *choose_destination()]
    command += ["--no-input", "--no-cache-dir", "--no-compile", "--no-warn-script-location"]
    command += ["--disable-pip-version-check", "--progress-bar=off", "--retries=2"]
    command += [] if build == "build" else ["--only-binary=:all:"]
    return subprocess.call([*command, "--", *packages], env=env, cwd="/tmp")


def finish() -> None:
    SITE.resolve().mkdir(parents=True, exist_ok=True)
    if any(SITE.glob("*.pth")):
        (SITE / "usercustomize.py").write_text(READ_PTH_FILES)
    # Nothing can write bytecode there later, or change a source.
    unchecked = py_compile.PycInvalidationMode.UNCHECKED_HASH
    compileall.compile_dir(SITE, quiet=2, invalidation_mode=unchecked)
    subprocess.check_call(["chmod", "-R", "a+rX", LAYER])


if status := install(*sys.argv[1:]):
    sys.exit(status)
finish()
