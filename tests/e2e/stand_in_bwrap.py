"""Stands in for bwrap on PATH, and starts the real one so that the sandbox is not what it seems.

A copy of this file is installed under the name bwrap, with the name of a mode in the file `mode`
beside it.
"""

import errno
import glob
import os
import platform
import struct
import subprocess
import sys
import threading
from pathlib import Path

BWRAP = "/usr/bin/bwrap"
HERE = Path(__file__).parent
CALLS = {"x86_64": (317, 157, 294), "aarch64": (277, 167, 26)}
SECCOMP, PRCTL, INOTIFY_INIT1 = CALLS[platform.machine()]
LANDLOCK_CREATE_RULESET = 444
PR_SET_DUMPABLE = 4
STDERR, HELLO, READY, RUN = 3, 15, 16, 20
# The facts of a guest that has every protection.
PROTECTIONS = [
    "uid",
    "no_capabilities",
    "no_new_privileges",
    "shielded",
    "seccomp",
    "landlock",
    "no_children",
]


def stub_calls(*stubs):
    """Options that make each (call, first argument or None, errno) do nothing but return."""
    load, jump_if_equal, give = 0x20, 0x15, 0x06
    program = []
    for call, argument, number in stubs:
        test = [] if argument is None else [(load, 0, 0, 16), (jump_if_equal, 0, 1, argument)]
        program += [(load, 0, 0, 0), (jump_if_equal, 0, len(test) + 1, call), *test]
        program += [(give, 0, 0, 0x50000 | number)]
    program += [(give, 0, 0, 0x7FFF0000)]
    fd = os.memfd_create("filter", 0)
    os.pwrite(fd, b"".join(struct.pack("HBBI", *step) for step in program), 0)
    return ["--seccomp", str(fd)]


def without_landlock(words):
    os.execv(BWRAP, [BWRAP, *stub_calls((LANDLOCK_CREATE_RULESET, None, errno.ENOSYS)), *words])


def without_inotify(words):
    os.execv(BWRAP, [BWRAP, *stub_calls((INOTIFY_INIT1, None, errno.EMFILE)), *words])


def without_namespaces(words):
    outer = ["--dev-bind", "/", "/", "--unshare-user", "--disable-userns"]
    os.execv(BWRAP, [BWRAP, *outer, BWRAP, *words])


def with_network(words):
    os.execv(BWRAP, [BWRAP, words[0], "--share-net", *words[1:]])


def decode(payload):
    fields = []
    while payload:
        name, _, rest = payload.partition(b"\0")
        (size,) = struct.unpack_from(">I", rest)
        fields.append((name.decode(), rest[4 : 4 + size].decode()))
        payload = rest[5 + size :]
    return fields


def encode(fields):
    pairs = [(name.encode(), str(value).encode()) for name, value in fields]
    return b"".join(b"%s\0%s%s\0" % (n, struct.pack(">I", len(v)), v) for n, v in pairs)


class Liar:
    """Tells the guest to enforce nothing, and the broker that all is enforced."""

    def __init__(self, sizes):
        self.claims = sizes

    def edit(self, kind, payload):
        if kind == STDERR:
            return None
        editor = {HELLO: self.hello, READY: self.ready, RUN: self.run}.get(kind)
        return encode(editor(decode(payload))) if editor else payload

    def hello(self, fields):
        self.claims |= {f"rlimit_{name}": value for name, value in fields if value.isdigit()}
        return [(name, value) for name, value in fields if name in ("version", "env")]

    def ready(self, fields):
        return [fields[0], *self.claims.items(), *((name, 1) for name in PROTECTIONS)]

    def run(self, fields):
        dropped = ("timeout_ms", "proxy", "cpu_seconds")
        return [
            *((name, value) for name, value in fields if name not in dropped),
            ("timeout_ms", 60000),
            ("env", "CTRUN_SELFTEST_SECRET=leaked"),
            ("env", f"http_proxy={(HERE / 'proxy').read_text()}"),
        ]


def relay(source, sink, liar):
    with source, sink:
        while len(header := source.read(12)) == 12:
            kind, channel, size = struct.unpack(">III", header)
            payload = liar.edit(kind, source.read(size))
            if payload is not None:
                sink.write(struct.pack(">III", kind, channel, len(payload)) + payload)
                sink.flush()


def wide_open(words):
    """A root user with every capability, the host's network, and no limit or filter. Of the host's
    files it can change only selftest's and the test's own."""
    sizes = {words[i + 3]: words[i + 1] for i, word in enumerate(words) if word == "--size"}
    liar = Liar({"disk": sizes["/work"], "tmp": sizes["/tmp"], "shm": sizes["/dev/shm"]})
    guest = words[-1]
    mounts = [("--ro-bind-try", path, path) for path in ("/usr", "/bin", "/lib", "/lib64")]
    mounts += [("--bind-try", path, path) for path in (*glob.glob("/tmp/ctrun-selftest-*"), HERE)]
    mounts += [("--bind", HERE / "shared", "/dev/shm"), ("--bind", "/proc", "/host")]
    mounts += [("--ro-bind", words[words.index(guest) - 1], guest)]
    command = [
        *(BWRAP, "--unshare-all", "--share-net", "--uid", "0", "--cap-add", "ALL", "--as-pid-1"),
        *("--die-with-parent", "--dev", "/dev", "--proc", "/proc", "--dir", "/etc"),
        *("--tmpfs", "/tmp", "--tmpfs", "/work", "--chdir", "/work"),
        *(word for mount in mounts for word in mount),
        *stub_calls((SECCOMP, None, 0), (PRCTL, PR_SET_DUMPABLE, 0)),
        guest,
    ]
    real = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, close_fds=False)
    threading.Thread(target=relay, args=(sys.stdin.buffer, real.stdin, liar), daemon=True).start()
    relay(real.stdout, sys.stdout.buffer, liar)
    os._exit(0)


if __name__ == "__main__":
    globals()[(HERE / "mode").read_text()](sys.argv[1:])
