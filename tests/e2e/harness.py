"""Drives the built `ctrun` as a user would, under a CTRUN_HOME of its own."""

import json
import os
import re
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("CTRUN_BUILD", ROOT / "build"))
CTRUN = str(BUILD / "bin" / "ctrun")
IMAGE = "ctrun/python"


class Ctrun:
    def __init__(self, home, **variables):
        self.home = Path(home)
        self.config = self.home / "config"
        self.state = self.home / "state"
        # The broker has no stderr of its own, so the sanitizers write to files.
        log = f"log_path={self.home}/sanitizer"
        self.env = {
            **os.environ,
            "CTRUN_HOME": str(home),
            "ASAN_OPTIONS": log,
            "UBSAN_OPTIONS": f"{log}:print_stacktrace=1",
            **variables,
        }
        # A target that is chosen by configuration, and not by a variable.
        if settings := os.environ.get("CTRUN_TEST_CONFIG"):
            self.config.mkdir(parents=True, exist_ok=True)
            (self.config / "config.yaml").write_text(settings)

    def __call__(self, *words, input=b"", env=None, timeout=120, **options):
        """Runs ctrun to its end, with no terminal. Output is bytes."""
        return subprocess.run(
            [CTRUN, *map(str, words)],
            input=input.encode() if isinstance(input, str) else input,
            capture_output=True,
            env={**self.env, **(env or {})},
            timeout=timeout,
            start_new_session=True,
            check=False,
            **options,
        )

    def ok(self, *words, **options):
        """The stdout, as text, of a call that must succeed."""
        done = self(*words, **options)
        assert done.returncode == 0, done
        return done.stdout.decode()

    def json(self, command, *words, **options):
        """What `ctrun COMMAND --json WORDS` prints; COMMAND may be several words."""
        return json.loads(self(*command.split(), "--json", *words, **options).stdout)

    def spawn(self, *words, **options):
        pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
        return subprocess.Popen(
            [CTRUN, *map(str, words)], env=self.env, start_new_session=True, **pipes | options
        )

    def profile(self, name, body, extends="code-exec"):
        """Writes a profile of the user's own and returns its name."""
        folder = self.config / "profiles"
        folder.mkdir(parents=True, exist_ok=True)
        (folder / f"{name}.yaml").write_text(f"version: 1\nextends: {extends}\n{body}\n")
        return name

    def close(self):
        self.ok("stop")
        reports = "".join(path.read_text() for path in self.home.glob("sanitizer*"))
        # The leak checker says this of a thread that ends while it looks, and then carries on.
        assert not re.sub(r"==\d+==Unable to get registers from thread \d+\.\n", "", reports), (
            reports
        )


def docker(*words, **options):
    """The stdout, as text, of a Docker command that must succeed."""
    command = ["docker", *map(str, words)]
    return subprocess.run(command, stdout=subprocess.PIPE, check=True, **options).stdout.decode()


def target_images():
    """What a target is given. `CTRUN_TEST_IMAGES=python` lets a short run start sooner."""
    names = os.environ.get("CTRUN_TEST_IMAGES") or (ROOT / "scripts/lists/test.images").read_text()
    return [f"ctrun/{name}" for name in names.split()]


def container_exists(container_id):
    if os.environ.get("CTRUN_TEST_TARGET") == "kubernetes":
        command = ["kubectl", "get", "pod", container_id, "--ignore-not-found", "--output=name"]
        return bool(subprocess.check_output(command))
    return bool(docker("ps", "-aq", "--filter", f"id={container_id}").strip())


def wait_until(condition, seconds=30):
    """Returns the first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return value
