"""Runs a file exactly as `python3 -u FILE` would.

A program sees the frames beneath it: in tracebacks, in warnings and in how deep it may recurse. So
it runs after the boot script has ended, from two calls that CPython makes after any script:

1. CPython flushes sys.stderr. A stand-in returns a suspended generator, which CPython drops and so
   closes. Closing it first calls `close` on what it delegates to, with no frame on the stack, and
   that `close` is the program. What the program raises is thrown into the generator.
2. CPython reports the exception that ended the boot script. A stand-in for sys.excepthook reports
   the program's outcome in its place.
"""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Generator
    from types import CodeType, ModuleType
    from typing import Any, NoReturn

    from ending import Ending
    from modules import SAFE_PATH, Imports, import_unseen

SCRIPT = 4
INTERPRETER = getattr(sys, "orig_argv", [sys.executable])[0]
# A program that leaves one of these on would be told of the code that runs after it.
TRACERS = (b"settrace", b"setprofile", b"addaudithook", b"sys.monitoring")


def new_main_module() -> "ModuleType":
    module = type(sys)("__main__")
    if sys.version_info < (3, 14):
        vars(module)["__annotations__"] = {}
    vars(module)["__builtins__"] = sys.modules["builtins"]
    sys.modules["__main__"] = module
    return module


def start_again(*arguments: str) -> "NoReturn":
    os.execv(sys.executable, [INTERPRETER, "-u", *arguments])


def start_plainly(argv: "list[str]") -> "NoReturn":
    os.close(SCRIPT)
    start_again(*argv)


def reads_alike(source: bytes) -> bool:
    """Whether compile() takes this source as the interpreter's reader of files does."""
    source.decode()
    return b"\0" not in source and source.count(b"\r") == source.count(b"\r\n")


def await_outcome(program: "Program") -> "Generator[None, None, None]":
    try:
        yield from program
    except BaseException as error:
        program.record(error)


def let_stop_iteration_through() -> None:
    """From 3.12, `yield from` takes a StopIteration that is thrown in for its result."""
    opcodes = import_unseen("opcode").opmap
    code = bytearray(await_outcome.__code__.co_code)
    code[2 * code[::2].index(opcodes["CLEANUP_THROW"])] = opcodes["RERAISE"]
    await_outcome.__code__ = await_outcome.__code__.replace(co_code=bytes(code))


class Program:
    """Stands in for sys.stderr until the program starts, and then for a generator's delegate."""

    def __init__(self, imports: "Imports") -> None:
        self.imports = imports
        self.main = [new_main_module()]  # A list, like `errors`, to hand its reference away.
        self.errors: list[BaseException] = []
        self.stderr = sys.stderr
        self.ending = Ending(imports)

    def load(self, argv: "list[str]") -> None:
        """Anything that the interpreter would say about a file is left for a plain one to say."""
        self.argv = argv
        path = argv[0] if sys.version_info < (3, 9) else os.path.join(os.getcwd(), argv[0])
        folder = os.path.dirname(os.path.realpath(path))
        sys.stderr = self
        try:
            with open(path, "rb", buffering=0) as file:
                source = file.read()
            if not reads_alike(source) or any(word in source for word in TRACERS):
                start_plainly(argv)
            self.code: CodeType = compile(source, path, "exec", dont_inherit=True)
            if self.imports.outdated() or not self.imports.settle(folder, source):
                start_again(f"/dev/fd/{SCRIPT}", *argv)
        except Exception:
            start_plainly(argv)
        os.close(SCRIPT)
        self.introduce(path, folder)

    def introduce(self, path: str, folder: str) -> None:
        loader = sys.modules["_frozen_importlib_external"].SourceFileLoader("__main__", path)
        vars(self.main[0]).update(__loader__=loader, __file__=path, __cached__=None)
        sys.argv[:] = self.argv
        if hasattr(sys, "orig_argv"):
            sys.orig_argv[2:] = self.argv
        if not SAFE_PATH:
            sys.path.insert(0, folder)
        sys.path_importer_cache[path] = None

    def write(self, _warning: str) -> "NoReturn":
        start_plainly(self.argv)

    def flush(self) -> "Generator[None, None, None]":
        sys.stderr = self.stderr
        generator = await_outcome(self)
        next(generator)
        return generator

    def __iter__(self) -> "Program":
        return self

    def __next__(self) -> None:
        return None

    @property
    def close(self) -> object:
        # exec() would take a level of recursion.
        function_type: Any = type(start_again)
        return function_type(self.code, vars(self.main[0]))

    def record(self, error: BaseException) -> None:
        # The GeneratorExit that follows a normal end has passed through no frame of the program.
        frames = error.__traceback__ and error.__traceback__.tb_next
        if frames:
            self.errors.append(error.with_traceback(frames))
        try:  # noqa: SIM105
            sys.stderr.flush()
        except Exception:
            pass
        self.excepthook = getattr(sys, "excepthook", sys.__excepthook__)
        sys.excepthook = self.conclude

    def conclude(self, *_end_of_script: object) -> None:
        sys.excepthook = self.excepthook
        del self.excepthook
        for name in ("last_exc", "last_type", "last_value", "last_traceback"):
            vars(sys).pop(name, None)
        if self.errors and isinstance(self.errors[0], SystemExit):
            self.main.clear()
            self.ending.expect(self.errors[0].code)
            raise self.errors.pop()

        kind = type(self.errors[0]) if self.errors else None
        if kind:
            report_uncaught(self.errors.pop())
        for name in ("__file__", "__cached__"):
            vars(self.main[0]).pop(name, None)
        self.main.clear()
        if not kind or not issubclass(kind, KeyboardInterrupt):
            self.ending.expect(1 if kind else 0)
            raise SystemExit(1 if kind else 0)
        # CPython dies of SIGINT if the script, and the last source that it ran, ended with this.
        try:  # noqa: SIM105
            exec("raise kind")
        except BaseException:
            pass


def report_uncaught(error: BaseException) -> None:
    details = type(error), error, error.__traceback__
    sys.last_type, sys.last_value, sys.last_traceback = details
    if sys.version_info >= (3, 12):
        sys.last_exc = error
    try:
        sys.excepthook(*details)
    except SystemExit:
        raise
    except BaseException as failure:
        frames = failure.__traceback__ and failure.__traceback__.tb_next
        sys.stderr.write("Error in sys.excepthook:\n")
        sys.__excepthook__(type(failure), failure.with_traceback(frames), frames)
        sys.stderr.write("\nOriginal exception was:\n")
        sys.__excepthook__(*details)
