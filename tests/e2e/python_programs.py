"""Programs that could tell a booted Python from a plain one.

Each name maps to a source, or to several files of which the first is the program.
"""

PROGRAMS = {
    "identity": """
import sys
print(list(globals()), __name__, __file__, __spec__, __package__, __cached__, __doc__)
print(type(__loader__), __loader__.name, __loader__.path, __builtins__)
print(sys.argv, sys.orig_argv, sys.path, sys.flags, sys.warnoptions, sys.executable)
print(sys.modules["__main__"].__dict__ is globals(), locals() is globals())
""",
    "clean_state": """
import sys
print(sorted(sys.modules), sys.meta_path, sorted(sys.path_importer_cache))
print(sys.exc_info(), hasattr(sys, "last_type"), sys.excepthook, sys.unraisablehook)
print(sys.stdin, sys.stdout, sys.stderr is sys.__stderr__, sys.stdout.write_through)
""",
    "common_imports": """
# These are the ones that a forking parent keeps in reserve.
from typing import List, NamedTuple
import re, collections
import sys
class Point(NamedTuple):
    x: List[int]
print(Point([1]), re.findall("a+", "baab"), collections.Counter("aab"), sorted(sys.modules))
""",
    "one_common_import": """
import collections
import sys
print(sorted(sys.modules), hasattr(collections, "abc"))
import typing
print(typing.OrderedDict.__origin__ is collections.OrderedDict, collections.abc.Sized)
""",
    "shadowed_common_import": {
        "main.py": "import re\nprint(re.mine)\n",
        "re.py": "mine = 'local'\n",
    },
    "shadowed_dependency": {
        "main.py": "from typing import List\nprint(List[int])\n",
        "keyword.py": "print('local keyword')\niskeyword = lambda word: False\n",
    },
    "shadowed_boot_import": {
        "main.py": "import _ctypes, ctypes, opcode, socket\nprint(ctypes.a, opcode.a, socket.a)\n",
        "ctypes.py": "a = 1\n",
        "opcode.py": "a = 2\n",
        "socket.py": "a = 3\n",
    },
    "local_package": {
        "main.py": "from pkg.tool import fail\nfail()\n",
        "pkg/__init__.py": "",
        "pkg/tool.py": "def fail():\n    raise KeyError(__name__)\n",
    },
    "boot_imports_work": """
import ctypes, gc, socket
left, right = socket.socketpair()
left.sendall(b"x")
print(right.recv(1), ctypes.CDLL(None).abs(-3), ctypes.c_int(2), gc.isenabled(), gc.get_threshold())
""",
    "empty": "",
    "traceback": "def inner():\n    return 1 / 0\ndef outer():\n    inner()\nouter()\n",
    "chained": """
try:
    {}["key"]
except KeyError as error:
    raise ValueError("second") from error
""",
    "caught_traceback": """
import traceback
try:
    int("x")
except ValueError:
    traceback.print_exc()
""",
    "stop_iteration": "next(iter([]))\n",
    "generator_exit": "raise GeneratorExit\n",
    "own_excepthook": """
import sys
sys.excepthook = lambda kind, error, frames: print("hook", kind, frames.tb_lineno, sys.last_value)
raise OSError("gone")
""",
    "failing_excepthook": "import sys\nsys.excepthook = lambda *_: 1 / 0\nraise OSError('gone')\n",
    "syntax_error": "print('never')\nif True print(1)\n",
    "late_syntax_error": "x = 1 is 1\nreturn 3\n",
    "syntax_warning": "print(len('') is 0)\n",
    "keyboard_interrupt": """
import atexit, os, signal, time
eval("1")
atexit.register(print, "at exit")
os.kill(os.getpid(), signal.SIGINT); time.sleep(5)
""",
    "killed": "import os\nprint('before')\nos.kill(os.getpid(), 15)\n",
    "signals": """
import signal
print([signal.getsignal(number) for number in (2, 13, 15, 17)], signal.pthread_sigmask(0, []))
""",
    "exit_code": "import sys\nsys.exit(259)\n",
    "exit_message": "raise SystemExit('no more')\n",
    "hard_exit": "import atexit, os\natexit.register(print, 'never')\nprint('out')\nos._exit(7)\n",
    "atexit": """
import atexit, sys
atexit.register(lambda: print("__file__" in globals(), hasattr(sys, "last_value")))
atexit.register(lambda: 1 / 0)
atexit.register(print, "first")
""",
    "threads": """
import threading, time
def late():
    threading.main_thread().join()
    print("after the main thread")
threading.Thread(target=late).start()
threading.Thread(target=time.sleep, args=(99,), daemon=True).start()
print(threading.current_thread().name)
""",
    "multiprocessing": """
import multiprocessing
def square(number):
    return number * number
if __name__ == "__main__":
    for method in ("fork", "spawn"):
        with multiprocessing.get_context(method).Pool(2) as pool:
            print(pool.map(square, [1, 2, 3]), pool.map(abs, [-1, -2, -3]))
""",
    "fork": """
import os, sys
if os.fork() == 0:
    sys.exit(3)
print(os.waitstatus_to_exitcode(os.wait()[1]))
""",
    "pickle": """
import dataclasses, pickle
@dataclasses.dataclass
class Item:
    name: str
print(pickle.loads(pickle.dumps(Item("a"))), Item.__module__)
""",
    "unclosed_file": "file = open(1, 'w', closefd=False)\nfile.write('buffered')\n",
    "unclosed_file_held_by_cache": """
from typing import List
class Row:
    def method(self): pass
List[Row]
file = open(1, "w", closefd=False)
file.write("buffered")
""",
    "unclosed_c_file": """
import ctypes
c = ctypes.CDLL(None)
c.fdopen.restype = ctypes.c_void_p
c.fputs(b"buffered in C", ctypes.c_void_p(c.fdopen(1, b"w")))
""",
    "weak_callback": """
import sys, weakref
class Item: pass
item = Item()
sys.kept = weakref.ref(item, print)
""",
    "destructors": """
import os, sys
class Noisy:
    def __init__(self, name): self.name = name
    def __del__(self): print("end of", self.name, os.sep)
def generator():
    try: yield
    finally: print("end of generator")
def leave():
    local = Noisy("local")
    sys.exit(2)
first, second, suspended = Noisy("first"), Noisy("second"), generator()
next(suspended)
leave()
""",
    "replaced_stdout": """
import io, sys
sys.stdout = io.TextIOWrapper(open(1, "wb", closefd=False))
print("buffered")
sys.stderr.close()
""",
    "recursion_error": "def down(n):\n    return down(n + 1)\ndown(0)\n",
    "recursion_depth": """
import sys
def depth(n):
    try: return depth(n + 1)
    except RecursionError: return n
print(depth(0), sys.getrecursionlimit())
sys.setrecursionlimit(50)
print(depth(0))
""",
    "stack": """
import inspect, logging, sys, traceback
print(sys._getframe().f_back, [frame.function for frame in inspect.stack()])
def here(): traceback.print_stack()
here()
logging.warning("logged", stack_info=True)
print(inspect.getsource(here))
""",
    "tracer_left_on": """
import sys
sys.settrace(lambda frame, event, _: print(event, frame.f_code.co_name))
def traced(): pass
traced()
""",
    "warnings": """
import warnings
warnings.warn("plain")
warnings.warn("old", DeprecationWarning)
warnings.warn("from the caller", stacklevel=2)
""",
    "descriptors": """
import os, subprocess
print(sorted(os.listdir("/proc/self/fd")), os.open("/dev/null", os.O_RDONLY))
print([os.get_blocking(n) and os.get_inheritable(n) for n in range(3)], len(os.environ["HOME"]))
subprocess.run(["ls", "/proc/self/fd"], close_fds=False)
print(len(open("/proc/self/environ").read()) > 0)
""",
    "stdin": "import sys\nprint(input('? '), sys.stdin.read())\ninput()\n",
    "asyncio": """
import asyncio
async def main():
    print(await asyncio.gather(asyncio.sleep(0, 1), asyncio.to_thread(abs, -2)))
asyncio.run(main())
""",
    "doctest_argparse": '''
""">>> 1 + 1
3
"""
import argparse, doctest
doctest.testmod()
argparse.ArgumentParser().parse_args()
''',
    "annotations": "x: int = 1\ndef f(a: str): pass\nprint(__annotations__, f.__annotations__)\n",
    "bom_crlf": b"\xef\xbb\xbfprint(ascii('''\xc3\xa9\r\n'''))\r\n1 / 0\r\n",
    "latin_1": b"# coding: latin-1\nprint('\xe9')\n",
    "invalid_utf_8": b"print(1)  # \xff\n",
    "nul_byte": b"print(1)\nprint(2)\0\n",
}
