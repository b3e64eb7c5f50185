"""Makes the exit quick where nobody could tell.

Taking the interpreter apart costs more than a short program does, and far more in a forked copy or
with large modules loaded. But it also flushes unclosed files and runs destructors, so it is cut
short only if the program has left nothing of that kind.
"""

import _io
import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from modules import Imports, c_address, c_function, import_unseen

gc = import_unseen("gc")
# Before 3.10, a second import of atexit forgets the handlers of the first.
atexit = import_unseen("atexit") if sys.hexversion >= 0x030A0000 else __import__("atexit")

WEAK_REFERENCE = sys.modules["_weakref"].ref
FILE_TYPES = {_io.TextIOWrapper, _io.BufferedWriter, _io.BufferedRandom, _io.FileIO}
# Past this many allocations, a list of all objects could take the memory that a program has left.
LARGE_HEAP = 2_000_000
CLONE_VM = 0x100


def is_unclosed_output(item: "Any") -> bool:
    return type(item) in FILE_TYPES and not item.closed and item.writable()


def has_last_act(item: "Any", preloaded: "set[str]") -> bool:
    kind = type(item)
    if kind is WEAK_REFERENCE:
        return getattr(item.__callback__, "__module__", None) in ("__main__", "builtins")
    if kind.__module__ == "_io":
        return is_unclosed_output(item)
    if kind.__name__ == "generator":
        # Each plot leaves one of matplotlib's suspended, with no `finally` to run.
        return bool(item.gi_frame) and item.gi_frame.f_globals["__name__"] not in preloaded
    return True


def objects_need_teardown(preloaded: "set[str]") -> bool:
    if sys.getallocatedblocks() > LARGE_HEAP:
        return True
    items = gc.get_objects()  # Those from before the program are frozen, and not among them.
    kinds = {kind for kind in set(map(type, items)) if hasattr(kind, "__del__")}
    kinds.add(WEAK_REFERENCE)
    return any(has_last_act(item, preloaded) for item in items if type(item) in kinds)


class PromptExit:
    """Ends a process that holds large modules, without the wait for its memory to be freed.

    The kernel reports an exit only after that, unless another process shares the memory. So one is
    left behind, asleep, and the guest kills it with the rest of the sandbox.
    """

    def __init__(self) -> None:
        self.finalize, self.clone, self.exit = map(c_function, ("__cxa_finalize", "clone", "exit"))
        self.sleep, self.stack = c_address("sleep"), bytes(16384)
        self.pid = os.getpid()
        self.descriptors = len(os.listdir("/dev/fd")) - 2  # The guest's and the script's will go.

    def __call__(self, status: int) -> None:
        try:
            # A copy's sandbox lives on, and a sleeper would keep what the program has left open.
            if os.getpid() == self.pid and len(os.listdir("/dev/fd")) == self.descriptors:
                self.finalize(0)  # The exit handlers of C, which should not meet the sleeper.
                self.clone(self.sleep, id(self.stack) + len(self.stack), CLONE_VM, 1)
        finally:
            self.exit(status)  # The modules' C libraries may have buffers of their own.


class Ending:
    def __init__(self, imports: "Imports") -> None:
        self.imports = imports
        self.status: int | None = None
        self.exit: Callable[[int], None] = os._exit
        self.may_shorten = atexit._ncallbacks() == 0  # Earlier handlers would run after this one.
        atexit.register(self.shorten)
        gc.freeze()

    def freeze_preloaded(self) -> None:
        """Hides what is there so far from the collector, and from `objects_need_teardown`."""
        if any(is_unclosed_output(item) for item in gc.get_objects()):
            self.may_shorten = False
        if self.imports.preloaded:
            self.exit = PromptExit()
        gc.freeze()

    def expect(self, status: object) -> None:
        if status is None or (isinstance(status, int) and 0 <= status < 256):
            self.status = status or 0

    def needs_teardown(self) -> bool:
        try:
            sys.stdout.flush()
            sys.stderr.flush()
            return (
                sys.modules["_thread"]._count() > 0
                or self.imports.has_new_extension()
                or objects_need_teardown(self.imports.preloaded)
            )
        except Exception:
            return True

    def allow_teardown(self) -> None:
        gc.unfreeze()
        if not self.imports.preloaded:
            return
        # Preloaded C code may hold the program's globals for good, and so its unclosed files. But
        # Python empties a module that is still alive at the end, so the globals get to hold theirs.
        for module in (sys.modules.get("__main__"), *self.imports.new_modules().values()):
            if module and sys.getrefcount(vars(module)) > 2:
                vars(module)["__module_object__"] = module

    def shorten(self) -> None:
        """Runs after the program's threads and its own exit handlers."""
        if self.status is None or not self.may_shorten or self.needs_teardown():
            self.allow_teardown()
        else:
            self.exit(self.status)
