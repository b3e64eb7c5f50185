"""What must hold after a campaign. Each check returns its problems, and has a control that plants
one, to show that the check can fail."""

import contextlib
import hashlib
import json
import os
import socket
import struct
import subprocess
import time

from broker_watch import IS_SANITIZED, holdings, status_of
from campaign_caller import Caller, digests_in, expect
from campaign_world import processes
from harness import IMAGE

# The standard three, the listener, the stop signal, the broker's lock, the engine's events, and
# up to three for each of the eight connections to the engine that are kept.
OWN_DESCRIPTORS = 7 + 24
# The listener, upkeep, and up to four that fill the pool.
OWN_THREADS = 2 + min((os.cpu_count() + 1) // 2, 4)
MOST_GROWTH_KIB = 4 << 10
# Its threads' stacks and its buffers. How many there are is up to the pool.
SANDBOX_KIB = 100
ENGINES = ("dockerd", "containerd")
RUNTIMES = ("containerd-shim", "runc")


def eventually(check, seconds):
    """Cleaning up takes a moment."""
    deadline = time.monotonic() + seconds
    while (problems := check()) and time.monotonic() < deadline:
        time.sleep(0.2)
    return problems


@contextlib.contextmanager
def changed_byte(path, offset):
    before = path.read_bytes()
    path.write_bytes(before[:offset] + bytes([before[offset] ^ 1]) + before[offset + 1 :])
    yield
    path.write_bytes(before)


class Inspection:
    """Made before the first fault."""

    def __init__(self, world, callers):
        self.world, self.ctrun, self.engine = world, world.ctrun, world.engine
        self.callers = callers
        self.first_volumes = self.engine.volumes()
        self.own_processes = {1, os.getpid()}
        self.pid, self.sizes = None, []
        self.figures = {"memory_kib": self.sizes}

    def weight(self):
        sandboxes = self.ctrun.json("status")["sandboxes"]
        return status_of(self.pid, "RssAnon") - SANDBOX_KIB * sandboxes

    def weigh_broker(self):
        """From the first time on it must be the same broker."""
        self.pid = self.pid or self.world.broker()
        self.sizes.append(self.weight())

    def noted(self, check):
        return [problem for caller in self.callers for problem in caller.problems[check]]

    @contextlib.contextmanager
    def extra_call(self, kind):
        self.callers.append(Caller(self.world, 0, len(self.callers)))
        self.callers[-1].perform(kind, "mine")
        yield
        self.callers.pop()

    def results(self):
        ids = [sandbox for caller in self.callers for sandbox in caller.fresh_ids]
        return self.noted("results") + ["a sandbox was used twice"] * (len(set(ids)) < len(ids))

    def plant_results(self):
        def crossed(caller):
            expect(caller.result("run", "-p", "light", "echo", "theirs")["stdout"], "mine\n")

        return self.extra_call(crossed)

    def hangs(self):
        return self.noted("hangs")

    def plant_hangs(self):
        return self.extra_call(lambda c: c.call("run", "-p", "light", "sleep", "9", patience=0.1))

    def memory(self):
        if self.ctrun.json("status").get("pid") != self.pid:
            return ["the broker has died"]
        # The allocator's reserves fill up first.
        settled, size = max(self.sizes[: len(self.sizes) // 2]), self.weight()
        return [f"from {settled} to {size} KiB"] * (size - settled > MOST_GROWTH_KIB)

    @contextlib.contextmanager
    def connections(self, count, first_bytes=b""):
        (path,) = (self.ctrun.home / "run").glob("*.sock")
        with contextlib.ExitStack() as stack:
            for _ in range(count):
                connection = stack.enter_context(socket.socket(socket.AF_UNIX))
                connection.connect(str(path))
                connection.sendall(first_bytes)
            yield

    def plant_memory(self):
        """Most of a CODE frame, which the broker holds while it waits for the rest."""
        return self.connections(2, struct.pack(">III", 8, 1, 16 << 20) + b"x" * (15 << 20))

    def sandboxes(self):
        """How many containers and process sandboxes the broker has a use for."""
        status = self.ctrun.json("status")
        wanted = {"docker": 0, "process": 0}
        for pool in status.get("pools", []):
            wanted[pool["backend"]] += pool["ready"]
        for row in self.ctrun.json("session ls") if status["running"] else []:
            wanted["docker" if row["profile"] == "boxed" else "process"] += row["state"] == "live"
        return wanted, status.get("sessions", 0)

    def descriptors(self):
        wanted, sessions = self.sandboxes()
        streams = wanted["docker"] + 2 * wanted["process"]
        most = {
            "descriptors": OWN_DESCRIPTORS + streams + sessions,
            "threads": OWN_THREADS + streams,
            "children": wanted["process"],
        }
        held = holdings(self.pid)
        shown = {name: f"{held[name]} {name} of at most {most[name]}" for name in most}
        problems = [shown[name] for name in most if held[name] > most[name]]
        if not problems:
            self.figures["held"] = list(shown.values())
        return problems

    def plant_descriptors(self):
        return self.connections(OWN_DESCRIPTORS)

    def containers(self):
        found, wanted = self.engine.containers(), self.sandboxes()[0]["docker"]
        return [f"{len(found)} containers in place of {wanted}"] * (len(found) != wanted)

    @contextlib.contextmanager
    def plant_containers(self):
        container = self.engine.docker("create", IMAGE, "true").strip()
        yield
        self.engine.docker("rm", container)

    def volumes(self):
        return sorted(self.engine.volumes() - self.first_volumes)

    @contextlib.contextmanager
    def plant_volumes(self):
        volume = self.engine.docker("volume", "create").strip()
        yield
        self.engine.docker("volume", "rm", volume)

    def programs(self):
        """Those of calls that were cancelled or timed out, while their sessions live on."""
        return [f"{name} {pid}" for pid, name in processes().items() if name == "sleep"]

    def processes(self):
        """An engine that crashes forgets the starts that it was in, which no client can end."""
        found = processes()
        debris = {pid for pid in self.world.before_crash if found.get(pid, "").startswith(RUNTIMES)}
        self.figures["left_by_the_engine"] = len(debris)
        return [
            f"{name} {pid}"
            for pid, name in found.items()
            if pid not in self.own_processes | debris and name not in ENGINES
        ]

    @contextlib.contextmanager
    def plant_processes(self):
        with subprocess.Popen(["sleep", "60"]) as stray:
            yield
            stray.kill()

    plant_programs = plant_processes

    def folder_of(self, session):
        (principal,) = (self.ctrun.state / "sessions").iterdir()
        return principal / hashlib.sha256(session.name.encode()).hexdigest()[:32]

    def sessions(self):
        """Each is on disk, whole, with all that it was last seen to hold and nothing beside it."""
        problems = self.noted("sessions")
        for session in (caller.session for caller in self.callers):
            folder = self.folder_of(session)
            found = digests_in((folder / "work.tar").read_bytes())
            problems += [
                f"{name} of {session.name} is damaged"
                for name in session.known
                if found.get(name) != session.attempted[name]
            ]
            if "sandbox" in json.loads((folder / "session.json").read_text()):
                problems.append(f"{session.name} was not saved")
            problems += set(os.listdir(folder)) - {"work.tar", "session.json"}
        return problems + os.listdir(self.ctrun.state / "brokers")

    def plant_sessions(self):
        session = self.callers[0].session
        path = self.folder_of(session) / "work.tar"
        name = max(session.known).encode()
        return changed_byte(path, path.read_bytes().index(name + b"\0") + 512)

    def audit(self):
        verified = self.ctrun("audit", "verify")
        logs = (self.ctrun.state / "audit").glob("audit*.jsonl")
        records = [json.loads(line) for log in logs for line in log.read_bytes().splitlines()]
        self.figures["audit_records"] = len(records)
        decided = {record["run_id"] for record in records if record["event"] == "decision"}
        unrecorded = {run for caller in self.callers for run in caller.run_ids} - decided
        problems = [f"run {run} has no record" for run in unrecorded]
        return problems + [repr(verified)] * (verified.returncode != 0)

    def plant_audit(self):
        path = self.ctrun.state / "audit" / "audit.jsonl"
        return changed_byte(path, path.read_bytes().index(b'"profile":"') + len('"profile":"'))

    def inspect(self, names, patience=0):
        """The problems that each check finds, among them that it missed a planted one."""
        found = {name: eventually(getattr(self, name), patience) for name in names}
        for name in names:
            with getattr(self, f"plant_{name}")():
                if eventually(lambda name=name: not getattr(self, name)(), 10):
                    found[name].append("the check missed a planted fault")
        return found

    def run(self):
        found = self.inspect(["programs", "containers", "descriptors"], patience=90)
        found |= self.inspect(["memory"] * (not IS_SANITIZED), patience=20)
        found |= self.inspect(["results", "hangs"])
        self.ctrun.close()
        found["containers"] += self.containers()
        found |= self.inspect(["processes"], patience=20)
        return found | self.inspect(["volumes", "sessions", "audit"])
