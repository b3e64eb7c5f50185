"""Stands in for bwrap and its guest together, and misbehaves on the stream to the broker.

It runs no program. The one command that its profile allows names what it does wrong: a function
here, whose `on` says at which frame. stand_in_bwrap.py lies beside it.
"""

import os
import struct
import sys
import time

from stand_in_bwrap import PROTECTIONS, decode, encode

STDOUT, ENTRY, CONTENT, TREE_END, RESULT, HELLO, READY = 2, 5, 6, 7, 14, 15, 16
RUN, GET, STARTED, EXITED, CHANGED, END, CREDIT, CONNECT = 20, 22, 24, 25, 26, 27, 29, 30
FOLDER, LINK, HARD_LINK = 1, 2, 3
CHUNK = b"x" * 65536
HERE = os.path.dirname(os.path.abspath(sys.argv[0]))
OUTSIDE = f"{HERE}/outside"
faults = {}


def on(kind):
    def register(fault):
        faults[kind, fault.__name__] = fault
        return fault

    return register


def write(data):
    sys.stdout.buffer.write(data)
    sys.stdout.buffer.flush()


def receive():
    header = sys.stdin.buffer.read(12)
    if len(header) < 12:
        sys.exit()
    kind, channel, size = struct.unpack(">III", header)
    return kind, channel, sys.stdin.buffer.read(size)


class Channel:
    def __init__(self, number, facts):
        self.number, self.facts = number, facts

    def frame(self, kind, payload=None, /, **fields):
        payload = encode(fields.items()) if payload is None else payload
        return struct.pack(">III", kind, self.number, len(payload)) + payload

    def send(self, kind, payload=None, /, **fields):
        write(self.frame(kind, payload, **fields))

    def ready(self, **lies):
        self.send(READY, **self.facts | lies)

    def verdict(self, **fields):
        self.send(EXITED, duration_us=1, **fields)

    def file(self, path, **fields):
        self.send(ENTRY, path=path, **{"mode": 0o644, "size": 4} | fields)
        self.send(CONTENT, b"evil")
        self.send(CONTENT)

    def end_tree(self):
        self.send(TREE_END)
        self.send(END)

    def stream(self, frames):
        """For ever, but within the window."""
        while True:
            write(frames)
            owed = len(frames)
            while owed > 128 << 10:
                kind, _, payload = receive()
                owed -= struct.unpack(">I", payload)[0] if kind == CREDIT else 0

    def trickle(self, kind, payload):
        while True:
            self.send(kind, payload)
            time.sleep(0.2)


# In place of a greeting


@on(HELLO)
def text_for_a_greeting(c):
    write(b"Welcome to Debian GNU/Linux\n")


@on(HELLO)
def oversized_greeting(c):
    write(struct.pack(">III", READY, 0, 0xFFFFFFFF))


@on(HELLO)
def empty_greeting(c):
    c.send(READY)


@on(HELLO)
def another_version(c):
    c.ready(version=2)


@on(HELLO)
def greeting_cut_short(c):
    write(c.frame(READY, **c.facts)[:-9])
    sys.exit()


@on(HELLO)
def no_facts(c):
    c.send(READY, version=1)


@on(HELLO)
def boundless_disk(c):
    c.ready(disk=-1)


@on(HELLO)
def greeting_claims_a_denial(c):
    c.ready(error="denied", message="policy said no")


@on(HELLO)
def silent_from_the_start(c):
    pass


# In place of a run


@on(RUN)
def unknown_frame(c):
    c.send(9999)


@on(RUN)
def brokers_frame(c):
    c.send(RESULT, b'{"status": "ok"}')


@on(RUN)
def oversized_output(c):
    c.send(STDOUT, CHUNK + b"x")


@on(RUN)
def second_greeting(c):
    Channel(0, c.facts).ready()


@on(RUN)
def unopened_channel(c):
    Channel(99, None).send(STDOUT, b"crossed")


@on(RUN)
def unasked_connections(c):
    write(b"".join(Channel(n, None).frame(CONNECT) for n in range(2, 2000, 2)))


@on(RUN)
def malformed_verdict(c):
    c.send(EXITED, b"exit_code\0\xff\xff\xff\xff1\0")
    c.send(END)


@on(RUN)
def no_verdict(c):
    c.send(END)


@on(RUN)
def two_verdicts(c):
    c.verdict(exit_code=1)
    c.verdict()


@on(RUN)
def ever_starting(c):
    write(c.frame(STARTED) * 3)


@on(RUN)
def files_before_the_verdict(c):
    c.send(CHANGED, path="a")


@on(RUN)
def unasked_tree(c):
    c.verdict()
    c.file("a")


@on(RUN)
def lists_a_file_outside(c):
    c.verdict()
    c.send(CHANGED, path="../outside/a.png", content="evil")
    c.send(END)


@on(RUN)
def lists_for_ever(c):
    c.verdict()
    c.stream(c.frame(CHANGED, path="a") * 10000)


@on(RUN)
def claims_nothing_ran(c):
    c.send(END, error="overloaded", message="nothing ran, so try again")


@on(RUN)
def output_for_ever_after_the_verdict(c):
    c.verdict()
    c.stream(c.frame(STDOUT, CHUNK) * 4)


@on(RUN)
def overruns_the_window(c):
    c.send(STARTED)
    while True:
        c.send(STDOUT, CHUNK)


@on(RUN)
def absurd_figures(c):
    c.verdict(exit_code=2**64 - 1, cpu_us=-1, peak_memory="lots", value="\x1b[2J")
    c.send(END, disk=-1)


@on(RUN)
def stalls_once_started(c):
    c.send(STARTED)


@on(RUN)
def prints_and_never_starts(c):
    c.trickle(STDOUT, b".")


@on(RUN)
def stalls_before_starting(c):
    pass


@on(RUN)
def trickles_credit(c):
    c.trickle(CREDIT, bytes(4))


@on(RUN)
def trickles_after_the_verdict(c):
    c.verdict()
    c.trickle(STDOUT, b".")


@on(RUN)
def exports_a_hostile_tree(c):
    c.verdict()
    hostile_tree(c, "")


# In place of a tree


def hostile_tree(c, top):
    c.file(f"{top}../outside/climbed")
    c.file(f"{top}../../outside/climbed")
    c.file(f"{OUTSIDE}/absolute")
    c.send(ENTRY, path=f"{top}door", type=LINK, target=OUTSIDE)
    c.file(f"{top}door/through")
    c.send(ENTRY, path=f"{top}twin", type=HARD_LINK, target=f"{OUTSIDE}/kept")
    c.file(f"{top}twin")
    c.file(f"{top}.git/config")
    c.file(f"{top}setuid", mode=0o6777)
    c.end_tree()


@on(GET)
def sends_a_hostile_tree(c):
    c.send(ENTRY, path="got", type=FOLDER, mode=0o755)
    hostile_tree(c, "got/")


@on(GET)
def content_without_an_entry(c):
    c.send(CONTENT, b"evil")
    c.end_tree()


@on(GET)
def tree_ends_within_a_file(c):
    c.send(ENTRY, path="got", size=100)
    c.send(CONTENT, b"half")
    c.end_tree()


@on(GET)
def call_ends_within_a_file(c):
    c.send(ENTRY, path="got", size=100)
    c.send(CONTENT, b"half")
    c.send(END)


@on(GET)
def entry_of_no_known_type(c):
    c.send(ENTRY, path="got", type=7)


@on(GET)
def file_without_end(c):
    c.send(ENTRY, path="got", size=4)
    c.stream(c.frame(CONTENT, CHUNK) * 4)


@on(GET)
def trickles_a_file(c):
    c.send(ENTRY, path="got", size=1 << 20)
    c.trickle(CONTENT, b".")


def behave(kind, c):
    if kind == HELLO:
        c.ready()
    elif kind == RUN:
        c.send(STDOUT, b"fake\n")
        c.verdict()
        c.send(END)
    elif kind == GET:
        c.end_tree()


def main(words):
    sizes = {words[i + 3]: words[i + 1] for i, word in enumerate(words) if word == "--size"}
    kind, number, payload = receive()
    hello = dict(decode(payload))
    facts = {
        "version": 1,
        "disk": sizes["/work"],
        "tmp": sizes["/tmp"],
        "shm": sizes["/dev/shm"],
        **{f"rlimit_{name}": hello[name] for name in ("memory", "file_size")},
        **dict.fromkeys(PROTECTIONS, 1),
    }
    while True:
        if fault := faults.get((kind, hello["program"])):
            fault(Channel(number, facts))
        else:
            behave(kind, Channel(number, facts))
        kind, number, _ = receive()


if __name__ == "__main__":
    main(sys.argv[1:])
