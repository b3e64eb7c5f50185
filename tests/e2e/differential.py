"""Compares what a program does in ctrun with what it does under its plain interpreter."""

import json
import os
import re
import subprocess

from engine_fixtures import is_podman
from harness import docker

ARGUMENTS = ["first", "second word", ""]
STDIN = b"one\ntwo\n"


def write_program(folder, program, default_name):
    """Writes a row of a table of programs, and returns its main file."""
    files = program if isinstance(program, dict) else {default_name: program}
    for name, source in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(source if isinstance(source, bytes) else source.encode())
    return folder / next(iter(files))


def outcome(stdout, stderr, exit_code):
    """Addresses and process ids differ between any two processes."""
    return *(
        re.sub(r"0x[0-9a-f]{6,}|\(node:\d+\)", "*", text) for text in (stdout, stderr)
    ), exit_code


class Plain:
    """One container, in which `command` runs each program at the path that ctrun uses."""

    def __init__(self, image, *command):
        self.command = command
        writable = "mode=1777" if is_podman() else "uid=1000"
        self.container = docker(
            *("run", "--detach", "--rm", "--network=none", "--read-only", "--user=1000"),
            *(f"--tmpfs=/work:{writable}", "--tmpfs=/tmp", "--workdir=/work"),
            *("--env=HOME=/tmp/home", "--env=LC_CTYPE=C.UTF-8", "--env=PYTHONDONTWRITEBYTECODE=1"),
            *(image, "sleep", "3600"),
        ).strip()

    def run(self, main):
        # The files come first on stdin, and `head` takes no more than those.
        archive = subprocess.check_output(["tar", "-c", *os.listdir(main.parent)], cwd=main.parent)
        script = f'find . -mindepth 1 -delete; head -c {len(archive)} | tar -x; exec "$@"'
        command = [*self.command, main.name, *ARGUMENTS]
        done = subprocess.run(
            ["docker", "exec", "-i", self.container, "sh", "-c", script, "sh", *command],
            input=archive + STDIN,
            capture_output=True,
            check=False,
        )
        return outcome(done.stdout.decode(), done.stderr.decode(), done.returncode)

    def close(self):
        docker("rm", "--force", self.container)


def run_in_ctrun(ctrun, main, *options, warm=None):
    neighbours = [word for path in main.parent.iterdir() if path != main for word in ("-f", path)]
    done = ctrun("exec", "--json", *options, *neighbours, main, *ARGUMENTS, input=STDIN)
    result = json.loads(done.stdout)
    assert result["status"] in ("ok", "exit", "signal"), result
    assert warm is None or result["warm"] == warm, result
    return outcome(result["stdout"], result["stderr"], done.returncode)


def run_each_way(ctrun, main, language):
    ctrun.ok("warm", "--lang", language)
    ctrun.ok("run", "-s", language, "--lang", language, "find", ".", "-mindepth", "1", "-delete")
    return {
        "warm": run_in_ctrun(ctrun, main, warm=True),
        "cold": run_in_ctrun(ctrun, main, "--no-daemon", warm=False),
        "session": run_in_ctrun(ctrun, main, "-s", language),
    }
