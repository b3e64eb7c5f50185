"""Makes the exit quick where nobody could tell.

Taking the interpreter apart costs more than a short program does, and far more in a forked copy or
with large modules loaded. But it also flushes unclosed files and runs destructors, so it is cut
short only if the program has left nothing of that kind.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from modules import Imports, import_unseen

gc = import_unseen("gc")
# Before 3.10, a second import of atexit forgets the handlers of the first.
atexit = import_unseen("atexit") if sys.hexversion >= 0x030A0000 else __import__("atexit")

WEAK_REFERENCE = sys.modules["_weakref"].ref
FILE_TYPES = ("TextIOWrapper", "BufferedWriter", "BufferedRandom", "FileIO")
# Past this many allocations, a list of all objects could take the memory that a program has left.
LARGE_HEAP = 2_000_000


def has_last_act(item: "Any") -> bool:
    kind = type(item)
    if kind is WEAK_REFERENCE:
        return getattr(item.__callback__, "__module__", None) == "__main__"
    if kind.__module__ == "_io":
        return kind.__name__ in FILE_TYPES and not item.closed and item.writable()
    return kind.__name__ != "generator" or item.gi_frame is not None


def objects_need_teardown() -> bool:
    if sys.getallocatedblocks() > LARGE_HEAP:
        return True
    items = gc.get_objects()  # Those from before the program are frozen, and not among them.
    kinds = {kind for kind in set(map(type, items)) if hasattr(kind, "__del__")}
    kinds.add(WEAK_REFERENCE)
    return any(has_last_act(item) for item in items if type(item) in kinds)


class Ending:
    def __init__(self, imports: "Imports") -> None:
        self.imports = imports
        self.status: int | None = None
        self.is_last = atexit._ncallbacks() == 0
        atexit.register(self.shorten)

    def expect(self, status: object) -> None:
        if status is None or (isinstance(status, int) and 0 <= status < 256):
            self.status = status or 0

    def needs_teardown(self) -> bool:
        try:
            sys.stdout.flush()
            sys.stderr.flush()
            threads = sys.modules["_thread"]._count()
            return bool(threads) or self.imports.has_new_extension() or objects_need_teardown()
        except Exception:
            return True

    def shorten(self) -> None:
        """Runs after the program's threads and its own exit handlers."""
        if self.status is None or not self.is_last or self.needs_teardown():
            gc.unfreeze()
        elif not self.imports.preloaded:
            os._exit(self.status)
        else:
            # The preloaded modules stay whole, but their C libraries get their usual exit.
            kept: list[object] = [sys.modules.pop(name, None) for name in self.imports.preloaded]
            kept.append(kept)
            gc.freeze()
