"""The campaign's engine and state folder, and the faults that befall them.

It needs namespaces of its own for mounts, network and processes; campaign.py provides them.
"""

import contextlib
import errno
import os
import random
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
import time
from dataclasses import dataclass
from pathlib import Path

from harness import IMAGE, Ctrun, docker, wait_until

# What a call that overlaps a fault may end as, besides its right result.
BROKER_GONE = {"broker"}
BROKER_STOPPED = {"broker", "cancelled"}
SANDBOX_GONE = {"sandbox_lost", "engine"}
ENGINE_GONE = SANDBOX_GONE | {"engine_unavailable"}
ENGINE_SILENT = ENGINE_GONE | {"timeout", "sandbox_busy"}
NO_SPACE = {"audit", "disk_full"}
# A fault is felt for a moment after it has been mended.
AFTERMATH_SECONDS = 2


class Engine:
    """A dockerd that can be stopped and started."""

    def __init__(self, folder):
        self.folder, self.url = folder, f"unix://{folder}/socket"
        self.process = None

    def docker(self, *words, **options):
        return docker("--host", self.url, *words, **options)

    def start(self):
        (self.folder / "daemon.json").write_text("{}")
        paths = {"config-file": "daemon.json", "data-root": "root", "exec-root": "run"}
        command = ["dockerd", *(f"--{flag}={self.folder / name}" for flag, name in paths.items())]
        command += [f"--host={self.url}", "--bridge=none", "--iptables=false"]
        with open(self.folder / "log", "ab") as log:
            self.process = subprocess.Popen(command, stdout=log, stderr=log)
        wait_until(self.answers, 180)

    def answers(self):
        assert self.process.poll() is None, (self.folder / "log").read_text()[-2000:]
        probe = ["curl", "-sf", "--unix-socket", self.folder / "socket", "http://docker/_ping"]
        return subprocess.run(probe, capture_output=True, check=False).returncode == 0

    def stop(self, how=signal.SIGTERM):
        self.process.send_signal(how)
        self.process.wait()

    def containers(self):
        return self.docker("ps", "-aq", "--no-trunc").split()

    def volumes(self):
        return set(self.docker("volume", "ls", "-q").split())


@dataclass
class Episode:
    name: str
    excuses: set
    destroys: bool  # containers, and with them what their sessions had not saved
    began: float
    ended: float = float("inf")


def processes():
    found = {}
    for folder in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            found[int(folder.name)] = (folder / "comm").read_text().strip()
    return found


def mount_tmpfs(path, size):
    subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={size}", "tmpfs", path], check=True)


def small_image():
    """This machine's tools and Python, which take a tenth of the time of copying a whole image."""
    tools = ["sh", "sleep", "true", "cat", "cp", "ls", "tee", "wc", "md5sum"]
    library = Path(sysconfig.get_path("stdlib"))
    programs = [*map(shutil.which, tools), sys.executable]
    needs = subprocess.check_output(["ldd", *programs, *library.glob("lib-dynload/_ctypes.*")])
    files = [*programs, library, *set(re.findall(rb"(/\S+) \(0x", needs))]
    command = [
        "tar",
        "--create",
        "--dereference",
        "--hard-dereference",
        "--exclude=config-*",
        *files,
    ]
    return subprocess.run(command, capture_output=True, check=True).stdout


class World:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.episodes = []
        self.before_crash = set()  # process ids
        # From here on the machine's engine is out of reach, and nothing is left on its disk.
        mount_tmpfs("/run", "4g")
        self.folder = Path("/run/campaign")
        self.folder.mkdir(mode=0o755)
        self.engine = Engine(self.folder)
        self.engine.start()
        self.engine.docker("import", "-", IMAGE, input=small_image())
        self.ctrun = Ctrun(self.folder / "home", DOCKER_HOST=self.engine.url)
        self.ctrun.state.mkdir(parents=True)
        mount_tmpfs(self.ctrun.state, "128m")

    def since(self, moment):
        """The faults that could be felt at any time from `moment` on."""
        return [e for e in self.episodes if e.ended + AFTERMATH_SECONDS >= moment]

    def broker(self):
        return wait_until(lambda: self.ctrun.json("status").get("pid"), 120)

    @contextlib.contextmanager
    def episode(self, name, excuses, destroys=False):
        self.episodes.append(episode := Episode(name, excuses, destroys, time.monotonic()))
        yield
        episode.ended = time.monotonic()

    def kill_broker(self):
        self.ctrun("run", "-p", "light", "true")
        with self.episode("kill_broker", BROKER_GONE):
            os.kill(self.broker(), signal.SIGKILL)

    def stop_broker(self):
        with self.episode("stop_broker", BROKER_STOPPED):
            self.ctrun("stop", timeout=300)

    def remove_containers(self):
        containers = self.engine.containers()
        chosen = self.random.sample(containers, min(len(containers), 4))
        with self.episode("remove_containers", SANDBOX_GONE, destroys=True):
            command = ["docker", "--host", self.engine.url, "rm", "-f", *chosen]
            subprocess.run(command, capture_output=True, check=False)

    def restart_engine(self):
        with self.episode("restart_engine", ENGINE_GONE, destroys=True):
            self.engine.stop()
            self.engine.start()

    def crash_engine(self):
        with self.episode("crash_engine", ENGINE_GONE, destroys=True):
            self.engine.stop(signal.SIGKILL)
            time.sleep(1)  # The starts under way go on without it.
            self.before_crash |= set(processes())
            self.engine.start()

    def hang_engine(self, seconds=1, name="hang_engine"):
        with self.episode(name, ENGINE_SILENT):
            self.engine.process.send_signal(signal.SIGSTOP)
            time.sleep(seconds)
            self.engine.process.send_signal(signal.SIGCONT)

    def hang_engine_past_its_timeouts(self):
        self.hang_engine(70, "hang_engine_past_its_timeouts")

    @contextlib.contextmanager
    def full_state(self):
        with self.episode("fill_state", NO_SPACE):
            with open(self.ctrun.state / "ballast", "wb", buffering=0) as ballast:
                top_up(ballast)
                yield ballast
            (self.ctrun.state / "ballast").unlink()

    def fill_state(self):
        with self.full_state() as ballast:
            for _ in range(10):
                time.sleep(0.1)
                top_up(ballast)

    def kill_broker_while_full(self):
        with self.full_state():
            self.kill_broker()
            time.sleep(2)


def top_up(ballast):
    try:
        while True:
            ballast.write(bytes(1 << 20))
    except OSError as error:
        assert error.errno == errno.ENOSPC
