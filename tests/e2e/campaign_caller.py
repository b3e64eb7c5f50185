"""One of the campaign's callers: its mix of calls, and what each must give."""

import collections
import hashlib
import io
import json
import random
import shutil
import signal
import subprocess
import tarfile
import time

HANG_SECONDS = 300
# Only the end of its call can end this in time.
SLEEPER = ("sleep", "3600")
CELL = """
import hashlib, os
with open({name!r}, "a") as file:
    file.write({name!r} + "\\n")
for name in os.listdir():
    with open(name, "rb") as file:
        print(hashlib.md5(file.read()).hexdigest(), name)
globals().setdefault("owner", {owner!r})
"""


class Wrong(Exception):
    """A wrong or crossed result."""


class Hang(Exception):
    pass


class Failed(Exception):
    """A call that gave an error, or that was killed. A fault may excuse it."""


def expect(found, wanted):
    if found != wanted:
        raise Wrong(f"{found!r:.300} in place of {wanted!r:.300}")


def digest(content):
    return hashlib.md5(content).hexdigest()


def digests_in(archive):
    with tarfile.open(fileobj=io.BytesIO(archive)) as tar:
        return {entry.name: digest(tar.extractfile(entry).read()) for entry in tar}


class Session:
    """What a session's files may be. Each write makes a file of its own."""

    def __init__(self, name, profile):
        self.name, self.profile = name, profile
        self.attempted = {}
        self.known = set()  # to have been written
        self.saved = set()  # to have been on disk
        self.known_at = time.monotonic()
        self.may_have_been_told = False

    def may_be_lost(self, world):
        return self.profile == "boxed" and any(e.destroys for e in world.since(self.known_at))

    def observe(self, world, found, began, restored=False):
        """Work may be lost only with a container, back to a save, and never without a word."""
        for name, found_digest in found.items():
            cut_short = name not in self.known and found_digest == digest(b"")
            if not cut_short:
                expect((name, found_digest), (name, self.attempted.get(name)))
        whole = {name for name in found if found[name] != digest(b"")}
        excused = self.may_have_been_told and self.may_be_lost(world)
        expect((self.saved if excused else self.known) - whole, set())
        if restored:
            self.saved = self.known & whole
        self.known, self.known_at, self.may_have_been_told = whole, began, False


class Caller:
    def __init__(self, world, seed, number):
        self.world, self.ctrun = world, world.ctrun
        self.random = random.Random(f"{seed}/{number}")
        self.session = Session(f"s{number}", "boxed" if number % 2 else "light")
        self.folder = world.folder / f"caller-{number}"
        self.tally = collections.Counter()
        self.problems = collections.defaultdict(list)
        self.run_ids, self.fresh_ids = [], []
        self.token = self.began = self.kill_after = None

    def call(self, *words, input=b"", interrupt=None, patience=HANG_SECONDS):
        with self.ctrun.spawn(*words, cwd=self.folder) as process:
            try:
                if self.kill_after is not None:
                    interrupt = (self.kill_after, signal.SIGKILL)
                if interrupt:
                    time.sleep(interrupt[0])
                    process.send_signal(interrupt[1])
                out, said = process.communicate(input, patience)
            except subprocess.TimeoutExpired:
                process.kill()
                raise Hang(" ".join(words)) from None
        # An interrupted ctrun waits 6 s for its result, and then leaves without one.
        if interrupt and (process.returncode == -interrupt[1] or not out):
            raise Failed("killed", "")
        if process.returncode < 0 or not out:
            raise Wrong(f"exit {process.returncode}: {said!r}")
        return out

    def check(self, result, status="ok"):
        if result["status"] != status:
            error = result["error"] or {"code": result["status"], "message": result["stderr"]}
            raise Failed(error["code"], error["message"])
        if result["run_id"] and status == "ok":
            self.run_ids.append(result["run_id"])
        return result

    def result(self, command, *words, status="ok", **options):
        result = json.loads(self.call(*command.split(), "--json", *words, **options))
        if any("lost its last container" in notice for notice in result["notices"]):
            self.session.may_have_been_told = True
        self.tally["restores"] += result["session_state"] == "restored"
        return self.check(result, status)

    def in_session(self):
        return "-s", self.session.name, "-p", self.session.profile

    def somewhere(self):
        """A fresh container costs as much as twenty other calls."""
        places = [self.in_session(), ("-p", "light"), ("-p", "boxed")]
        return self.random.choices(places, [10, 10, 1])[0]

    def content(self):
        return self.token.encode() + self.random.randbytes(self.random.choice([0, 1000, 70_000]))

    def fresh(self, profile="boxed"):
        line = f"ls -A /work /tmp/home | wc -l; cat; echo {self.token} | tee /tmp/home/used >&2"
        text = self.token * self.random.choice([1, 10_000])
        result = self.result("run", "-p", profile, "sh", "-c", line, input=text.encode())
        expect((result["stdout"], result["stderr"]), (f"3\n{text}", f"{self.token}\n"))
        self.fresh_ids.append(result["sandbox_id"])

    def tier_1(self):
        self.fresh("light")

    def code(self):
        words = ("-p", "boxed", "-c", f"print({self.token!r}); raise SystemExit(7)")
        result = self.result("exec", *words, status="exit")
        expect((result["stdout"], result["exit_code"]), (f"{self.token}\n", 7))
        self.fresh_ids.append(result["sandbox_id"])

    def files(self):
        (self.folder / "in").write_bytes(content := self.content())
        profile = self.random.choices(["light", "boxed"], [10, 1])[0]
        self.result("run", "-p", profile, "-f", "in", "-o", "out", "cp", "in", self.token)
        found = {path.name: path.read_bytes() for path in (self.folder / "out").iterdir()}
        expect(found, {self.token: content})

    def batch(self):
        tokens = [f"{self.token}-{n}" for n in range(4)]
        jobs = "".join(json.dumps({"id": t, "command": ["echo", t]}) + "\n" for t in tokens)
        (self.folder / "jobs").write_text(jobs)
        reuse = self.random.choice([[], ["--reuse"]])
        done = self.ctrun(
            "batch", "-p", "light", *reuse, "jobs", cwd=self.folder, timeout=HANG_SECONDS
        )
        results = [self.check(json.loads(line)) for line in done.stdout.splitlines()]
        if done.returncode != 0:
            raise Failed("cancelled" if done.returncode == 130 else "broker", done.stderr.decode())
        expect([(r["id"], r["stdout"]) for r in results], [(t, f"{t}\n") for t in tokens])

    def timeout(self):
        self.result("run", *self.somewhere(), "--timeout", "100ms", *SLEEPER, status="timeout")

    def cancel(self):
        interrupt = (
            self.random.uniform(0, 0.5),
            self.random.choice([signal.SIGINT, signal.SIGKILL]),
        )
        words = (*self.somewhere(), "--timeout", "2h", *SLEEPER)
        self.result("run", *words, status="cancelled", interrupt=interrupt)

    def write(self, command, *words):
        """The program appends, so one that ran twice would show."""
        self.session.attempted[self.token] = digest(f"{self.token}\n".encode())
        result = self.result(command, *self.in_session(), *words)
        found = dict(reversed(line.split()) for line in result["stdout"].splitlines())
        expect(found.get(self.token), self.session.attempted[self.token])
        self.session.observe(self.world, found, self.began, result["session_state"] == "restored")
        return result

    def command(self):
        self.write("run", "sh", "-c", f"echo {self.token} >> {self.token}; md5sum *")

    def cell(self):
        name = self.session.name
        result = self.write("exec", "--repl", "-c", CELL.format(name=self.token, owner=name))
        expect(result["value"], repr(name))

    def put_and_get(self):
        (self.folder / "in").write_bytes(content := self.content())
        self.session.attempted[self.token] = digest(content)
        self.result("session put", self.session.name, "in", self.token)
        self.session.known.add(self.token)
        self.result("session get", self.session.name, self.token, "back")
        expect((self.folder / "back").read_bytes(), content)

    def save(self):
        self.result("session save", self.session.name, "work.tar")
        found = digests_in((self.folder / "work.tar").read_bytes())
        self.session.observe(self.world, found, self.session.known_at)

    MIX = (
        (command, 40),
        (cell, 12),
        (put_and_get, 6),
        (save, 4),
        (tier_1, 18),
        (files, 6),
        (batch, 2),
        (fresh, 2),
        (code, 2),
        (timeout, 4),
        (cancel, 4),
    )

    def excuse(self, code, message):
        # Whoever is killed may have been told of a loss that moment.
        if code in ("session_lost", "killed", "broker", "cancelled"):
            self.session.may_have_been_told = True
        excuses = {"killed"}.union(*(e.excuses for e in self.world.since(self.began)))
        # A broker can also die between recording a new container and telling it to last.
        if code == "session_lost" and self.world.since(self.session.known_at):
            return
        if code not in excuses:
            raise Wrong(f"{code} with no fault to cause it: {message}")
        if code != "killed":
            time.sleep(0.2)

    def perform(self, kind, token, kill_after=None):
        """True if the call went through."""
        self.token, self.began, self.kill_after = token, time.monotonic(), kill_after
        shutil.rmtree(self.folder, ignore_errors=True)
        self.folder.mkdir()
        self.tally[f"call {kind.__name__}"] += 1
        try:
            try:
                kind(self)
            except Failed as failure:
                self.tally[f"end {failure.args[0]}"] += 1
                self.excuse(*failure.args)
                return False
        except (Wrong, Hang, subprocess.TimeoutExpired) as problem:
            check = "results" if isinstance(problem, Wrong) else "hangs"
            self.problems[check].append(
                f"{kind.__name__} {token} in {self.session.name}: {problem}"
            )
            return False
        self.tally["end right"] += 1
        return True

    def step(self, number):
        kinds, weights = zip(*self.MIX, strict=True)
        kill_after = self.random.uniform(0, 0.05) if self.random.random() < 0.04 else None
        self.perform(self.random.choices(kinds, weights)[0], f"t{number}", kill_after)

    def settle(self, token):
        """Reads the session through, once the faults are over. It may first be told of a loss."""
        if not any(self.perform(Caller.command, f"{token}-{n}") for n in range(2)):
            self.problems["sessions"].append(f"{self.session.name} cannot be used")
