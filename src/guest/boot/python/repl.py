"""Runs cells in a namespace that lasts."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from types import CodeType
    from typing import Any

    from plots import save_shown_figures

MAX_VALUE = 64 * 1024
CO_COROUTINE = 0x80


def compile_cell(source: bytes, name: str) -> "list[CodeType]":
    """The cell's statements and, apart from them, the expression that it ends with."""
    import _ast

    flags = _ast.PyCF_ALLOW_TOP_LEVEL_AWAIT
    tree = compile(source, name, "exec", flags | _ast.PyCF_ONLY_AST)
    last = tree.body.pop() if tree.body and isinstance(tree.body[-1], _ast.Expr) else None
    parts = [compile(tree, name, "exec", flags)]
    if last:
        parts.append(compile(_ast.Expression(last.value), name, "eval", flags))
    return parts


def exit_code(request: SystemExit) -> int:
    if request.code is None or isinstance(request.code, int):
        return (request.code or 0) & 0xFF
    print(request.code, file=sys.stderr)
    return 1


def adopt_new_packages() -> None:
    site = sys.modules["site"]
    folder = site.getusersitepackages()
    if site.ENABLE_USER_SITE and folder not in sys.path and os.path.isdir(folder):
        system = [index for index, entry in enumerate(sys.path) if entry.endswith("-packages")]
        sys.path.insert(min(system, default=len(sys.path)), folder)
        site.addsitedir(folder)
    for finder in sys.path_importer_cache.values():
        if hasattr(finder, "invalidate_caches"):
            finder.invalidate_caches()  # type: ignore[union-attr]


def renew_stdin() -> None:
    """Drops what the last cell's stdin had read ahead."""
    stream = open(0, errors="surrogateescape", newline="\n", closefd=False)  # noqa: SIM115
    vars(sys).update(stdin=stream, __stdin__=stream)


def flush_output() -> None:
    for stream in (sys.stdout, sys.stderr):
        try:  # noqa: SIM105
            stream.flush()
        except Exception:
            pass


class Repl:
    def __init__(self, namespace: "dict[str, Any]") -> None:
        # These come before the working folder can shadow them.
        import linecache
        import signal
        import traceback

        self.sources, self.signal, self.traceback = linecache.cache, signal, traceback
        self.namespace = namespace
        self.count = 0
        self.loop: Any = None
        self.pid = os.getpid()
        self.on_interrupt = self.ignore_interrupts()
        sys.path.insert(0, "")
        save_shown_figures()

    def ignore_interrupts(self) -> "Any":
        # Unlike SIG_IGN, a handler is not inherited by what a cell's threads start meanwhile.
        return self.signal.signal(self.signal.SIGINT, lambda *_: None)

    def run(self, source: bytes, arguments: "list[str]") -> "list[bytes]":
        """Returns the exit code and, if there is one, the value."""
        self.count += 1
        name = f"<cell {self.count}>"
        lines = [f"{line}\n" for line in source.decode("utf-8-sig", "replace").split("\n")]
        self.sources[name] = len(source), None, lines, name
        sys.argv[:] = name, *arguments
        adopt_new_packages()
        renew_stdin()

        code, value = 0, None
        try:
            value = self.evaluate(source, name)
        except SystemExit as request:
            code = exit_code(request)
        except BaseException as error:
            self.ignore_interrupts()  # The interrupt may have come as the cell ended.
            self.report(error)
            code = 130 if isinstance(error, KeyboardInterrupt) else 1
        flush_output()
        if os.getpid() != self.pid:
            os._exit(code)  # The cell forked, and only the original answers.
        if value is None:
            return [b"%d" % code]
        text = value[:MAX_VALUE].replace("\0", "\\x00").encode(errors="backslashreplace")
        return [b"%d" % code, text[:MAX_VALUE].decode(errors="ignore").encode()]

    def evaluate(self, source: bytes, name: str) -> "str | None":
        try:
            self.signal.signal(self.signal.SIGINT, self.on_interrupt)
            for part in compile_cell(source, name):
                value = eval(part, self.namespace)
                if part.co_flags & CO_COROUTINE:
                    value = self.complete(value)
            return None if value is None else repr(value)
        finally:
            self.on_interrupt = self.ignore_interrupts()

    def complete(self, coroutine: "Any") -> object:
        """One loop serves all cells, so that their tasks, queues and connections last."""
        import asyncio

        if not self.loop or self.loop.is_closed():
            self.loop = asyncio.new_event_loop()
        task = self.loop.create_task(coroutine)
        try:
            return self.loop.run_until_complete(task)
        finally:
            task.cancel()

    def report(self, error: BaseException) -> None:
        frames = error.__traceback__
        while frames and not frames.tb_frame.f_code.co_filename.startswith("<cell "):
            frames = frames.tb_next
        sys.last_type, sys.last_value, sys.last_traceback = type(error), error, frames
        # A cell may have closed or replaced sys.stderr.
        text = "".join(self.traceback.format_exception(type(error), error, frames))
        with open(2, "w", errors="backslashreplace", closefd=False) as stderr:
            stderr.write(text)
