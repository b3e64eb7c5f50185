"""What is imported ahead of a program, and whether the program could tell."""

import os
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from types import ModuleType
    from typing import Any

# Most short programs start by importing one of these. Each needs those before it.
COMMON_MODULES = ("collections", "re", "typing")
# Those parts of the standard library that write from C as their objects, or the process, end.
STATEFUL_EXTENSIONS = ("_ctypes", "_dbm", "_gdbm", "_sqlite3")

SAFE_PATH = getattr(sys.flags, "safe_path", False)
# This comes before any import: the script's folder is no place to look for modules.
if not SAFE_PATH:
    del sys.path[0]
sys.path_importer_cache.pop(sys.argv[0], None)


def withdraw(known: "set[str]") -> "dict[str, ModuleType]":
    """Takes what was imported since `known` out of sight, and returns it."""
    taken = {name: sys.modules.pop(name) for name in list(sys.modules) if name not in known}
    for name in taken:
        package, _, child = name.rpartition(".")
        if package in known:
            vars(sys.modules[package]).pop(child, None)
    return taken


def restore(modules: "dict[str, ModuleType]") -> None:
    sys.modules.update(modules)
    for name, module in modules.items():
        package, _, child = name.rpartition(".")
        if package and package not in modules:
            setattr(sys.modules[package], child, module)


def import_unseen(name: str) -> "Any":
    known = set(sys.modules)
    module = __import__(name)
    withdraw(known)
    return module


def c_address(name: str) -> int:
    ctypes = import_unseen("_ctypes")
    return ctypes.dlsym(ctypes.dlopen(None), name)  # type: ignore[no-any-return]


def c_function(name: str) -> "Callable[..., int]":
    """A function of the C library, of integers and addresses, without the weight of ctypes."""
    ctypes, address = import_unseen("_ctypes"), c_address(name)
    word = type("Word", (ctypes._SimpleCData,), {"_type_": "P"})
    return lambda *arguments: ctypes.call_function(address, tuple(map(word, arguments)))


def leading_imports(source: bytes) -> "list[bytes]":
    """The modules that a program imports before it does anything else."""
    names = []
    for line in source[:4096].split(b"\n"):
        words = line.partition(b"#")[0].replace(b",", b" ").split()
        if words and words[0] not in (b"import", b"from"):
            break
        names += words[1:2] if b"from" in words else words[1:]
    return names


def last_change(folder: str) -> "int | None":
    try:
        return os.stat(folder).st_ctime_ns
    except OSError:
        return None


def draw_first_plot() -> None:
    """Loads the backend, the font and the PNG writer, which every plot needs."""
    import io

    plotting = sys.modules["matplotlib.figure"]
    figure = plotting.Figure()
    figure.add_subplot(title="0").plot([0, 1])
    figure.savefig(io.BytesIO(), format="png")
    # The backend is chosen when it is first asked for.
    sys.modules["matplotlib"].get_backend()


class Imports:
    def __init__(self) -> None:
        self.at_start = set(sys.modules)
        self.newest = ""  # the last module that is not the program's
        self.preloaded: set[str] = set()
        self.rivals: set[str] = set()  # names that a program's own folder must not hold
        self.in_reserve: list[tuple[bytes, dict[str, ModuleType]]] = []
        self.reserve_rivals: set[str] = set()
        self.first_folder = os.getcwd()
        folders = [*sys.path, sys.modules["site"].getusersitepackages()]
        self.folders = {folder: last_change(folder) for folder in folders}

    def preload(self, names: "list[str]") -> None:
        for name in names:
            try:
                __import__(name)
                if name == "matplotlib.pyplot":
                    draw_first_plot()
            except (Exception, SystemExit):
                pass  # The program meets the same error if it needs the module.
        self.newest = next(reversed(sys.modules))
        self.preloaded = set(sys.modules) - self.at_start
        self.rivals = {name.partition(".")[0] for name in self.preloaded}
        if "matplotlib" in self.rivals:
            self.rivals.add("matplotlibrc")

    def fill_reserve(self) -> None:
        """Imports the common modules out of sight, for the programs that start with them."""
        known = []
        finders = sys.path_importer_cache.copy()
        for name in COMMON_MODULES:
            known.append(set(sys.modules))
            __import__(name)
        self.reserve_rivals = set(sys.modules) - known[0]
        for name in reversed(COMMON_MODULES):
            self.in_reserve.insert(0, (name.encode(), withdraw(known.pop())))
        sys.path_importer_cache = finders

    def outdated(self) -> bool:
        """Whether a package came or went since the boot, or a relative path has moved."""
        if "PYTHONPATH" in os.environ and os.getcwd() != self.first_folder:
            return True
        return any(last_change(folder) != then for folder, then in self.folders.items())

    def new_modules(self) -> "dict[str, ModuleType]":
        """What the program imported, but for lazy modules, which load when they are looked at."""
        found = {}
        for name, module in reversed(sys.modules.items()):
            if name == self.newest:
                break
            if type(module) is type(sys):
                found[name] = module
        return found

    def has_new_extension(self) -> bool:
        """Whether the program loaded C code, whose objects may have anything to do as they end."""
        for name, module in self.new_modules().items():
            file = str(vars(module).get("__file__"))
            foreign = file.endswith(".so") and "/lib-dynload/" not in file
            if name in STATEFUL_EXTENSIONS or (foreign and name.split(".")[0] not in self.rivals):
                return True
        return False

    def settle(self, folder: str, source: bytes) -> bool:
        """Readies sys.modules for a program in `folder`; false if that shadows a preloaded one."""
        wanted = leading_imports(source) if self.in_reserve else []
        needed = self.in_reserve[:]
        while needed and needed[-1][0] not in wanted:
            needed.pop()
        if not needed and not self.rivals:
            return True

        neighbours = {
            name.partition(".")[0]
            for name in os.listdir(folder)
            if "." not in name or name.endswith((".py", ".pyc", ".so"))
        }
        if neighbours.isdisjoint(self.reserve_rivals):
            for _, modules in needed:
                restore(modules)
                modules.clear()  # A module that is still held is torn down later at exit.
        return neighbours.isdisjoint(self.rivals)
