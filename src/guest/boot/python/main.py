"""The interpreter's side of "Booted interpreters" in docs/protocol.md.

The files of this folder are joined into one script, with this one last. They import each other
for the type checker only, and quote annotations, so that types cost nothing at run time.

With arguments, the script runs that file at once. That is how a program gets an interpreter with
nothing preloaded that still saves its plots.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import NoReturn

    from ending import gc
    from modules import Imports, c_function, import_unseen
    from plots import save_shown_figures
    from program import SCRIPT, Program, let_stop_iteration_through, reads_alike
    from repl import Repl

GUEST = 3
PR_SET_DUMPABLE = 4

sockets = import_unseen("_socket")


def receive() -> "tuple[list[bytes], list[int]]":
    """The next message's strings, and the descriptors that came with it."""
    guest = sockets.socket(sockets.AF_UNIX, sockets.SOCK_STREAM, 0, GUEST)
    guest.setblocking(True)  # A cell may have set a default timeout.
    try:
        header, extras, _, _ = guest.recvmsg(4, sockets.CMSG_SPACE(16), sockets.MSG_WAITALL)
    finally:
        guest.detach()
    size = int.from_bytes(header, "big")
    body = bytearray()
    while len(body) < size and (piece := os.read(GUEST, size - len(body))):
        body += piece
    if not body or len(body) < size:
        os._exit(0)
    descriptors = [number for _, _, data in extras for number in memoryview(data).cast("i")]
    return bytes(body).split(b"\0")[:-1], descriptors


def send(*strings: bytes) -> None:
    body = b"".join(string + b"\0" for string in strings)
    message = len(body).to_bytes(4, "big") + body
    while message:
        message = message[os.write(GUEST, message) :]


def take_descriptors(descriptors: "list[int]") -> None:
    for target, descriptor in enumerate(descriptors):
        os.dup2(descriptor, target)
        os.close(descriptor)


def take_context(strings: "list[bytes]") -> "list[bytes]":
    """Takes on the folder and the environment of a `run` or a `cell`, and returns the rest."""
    end = 3 + int(strings[2])
    os.chdir(strings[1])
    wanted = strings[3:end]
    present = [b"=".join(pair) for pair in os.environb.items()]
    if wanted[: len(present)] == present:
        del wanted[: len(present)]
    else:
        os.environb.clear()
    for variable in wanted:
        name, _, value = variable.partition(b"=")
        os.environb[name] = value
    return strings[end:]


def preload_quietly(imports: "Imports", names: "list[bytes]") -> None:
    outputs = os.dup(0), os.dup(1), os.dup(2)
    take_descriptors([os.open(os.devnull, os.O_RDWR) for _ in outputs])
    imports.preload([name.decode() for name in names])
    take_descriptors(list(outputs))


def rehearse() -> None:
    """The first compile builds the syntax tree's types, and each step has pages to fault in."""
    source = b"import a\ndef f(b, c=1):\n for d in b: print(f'{d}' + 'e', [g * 2.0 for g in d])\n"
    reads_alike(source)
    compile(source, os.path.realpath("rehearsal"), "exec")


class Forker:
    def __init__(self, imports: "Imports") -> None:
        self.prctl = c_function("prctl")
        self.set_dumpable(False)
        imports.fill_reserve()
        gc.freeze()

    def set_dumpable(self, dumpable: bool) -> None:
        self.prctl(PR_SET_DUMPABLE, int(dumpable), 0, 0, 0)

    def fork(self, descriptors: "list[int]") -> bool:
        """Returns true in the copy, once it is an orphan, and false in the parent."""
        adopted, adoption = os.pipe()
        try:
            middle = os.fork()
        except OSError:
            middle = -1
        if middle == 0:
            self.leave_orphan()
            os.close(adoption)
            os.read(adopted, 1)
            os.close(adopted)
            self.become_copy(descriptors)
            return True
        if middle > 0:
            os.waitpid(middle, 0)
        for descriptor in (adopted, adoption, *descriptors):
            os.close(descriptor)
        return False

    @staticmethod
    def leave_orphan() -> None:
        try:
            if os.fork() == 0:
                return
        except OSError:
            pass
        os._exit(0)

    def become_copy(self, descriptors: "list[int]") -> None:
        os.setsid()
        take_descriptors(descriptors)
        # Only now does it hold nothing that leads to the parent.
        self.set_dumpable(True)
        send(b"ready", b"%d" % os.getpid())
        # `random` does this by itself in a child.
        if "numpy.random" in sys.modules:
            sys.modules["numpy.random"].seed()


def serve_cells(program: "Program", strings: "list[bytes]", stdin: "list[int]") -> "NoReturn":
    os.close(SCRIPT)
    os.set_inheritable(GUEST, False)
    repl = Repl(vars(program.main[0]))
    while True:
        take_descriptors(stdin)
        source, *arguments = take_context(strings)
        send(b"done", *repl.run(source, [os.fsdecode(word) for word in arguments]))
        strings, stdin = receive()


def await_program(program: "Program") -> "list[str]":
    """Serves the guest until it names a program, and returns that with its arguments."""
    strings, _ = receive()
    preload_quietly(program.imports, strings[1:])
    rehearse()
    program.ending.freeze_preloaded()
    send(b"ready")

    forker = None
    strings, descriptors = receive()
    while strings[0] == b"fork":
        forker = forker or Forker(program.imports)
        forker.fork(descriptors)
        strings, descriptors = receive()
    if strings[0] == b"cell":
        serve_cells(program, strings, descriptors)
    os.close(GUEST)
    return [os.fsdecode(word) for word in take_context(strings)]


def main() -> "NoReturn":
    if sys.version_info >= (3, 12):
        let_stop_iteration_through()
    if any(os.path.isdir(f"{folder}/matplotlib") for folder in sys.path):
        save_shown_figures()

    program = Program(Imports())
    program.load(sys.argv[1:] or await_program(program))
    raise KeyboardInterrupt  # The program starts now: see program.py.


# Warnings that name __main__ are shown by default, and those are for the program alone.
__name__ = "ctrun"
main()
