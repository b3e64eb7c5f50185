"""Preloaded modules, and plots."""

import pytest

PNG = b"\x89PNG\r\n\x1a\n"
SESSION = ("-p", "data-science", "-s", "data")
TWO_FIGURES = """
import matplotlib.pyplot as plt
plt.plot([1, 2]); plt.figure(); plt.bar(["a"], [1])
plt.show()
print(plt.get_fignums())
"""


@pytest.fixture(scope="module")
def numpy_only(ctrun):
    body = "image: ctrun/data-science\nlimits: {cpus: 1, pids: 32}\n"
    return ctrun.profile("numpy", body + "pool: {size: 1, preload: [numpy.random, absent, this]}")


def run_warm(ctrun, profile, *words):
    ctrun.ok("warm", "-p", profile)
    result = ctrun.json("exec", "-p", profile, *words)
    assert result["warm"] and result["stderr"] == ""
    return result["stdout"]


def test_preloads_quietly_what_it_can(ctrun, numpy_only):
    code = "import sys; print('numpy' in sys.modules, 'this' in sys.modules)"
    assert run_warm(ctrun, numpy_only, "-c", code) == "True True\n"


def test_matrix_product_and_processes_fit_one_cpu_and_32_pids(ctrun, numpy_only):
    code = """
import multiprocessing, numpy
if __name__ == "__main__":
    print((numpy.ones((300, 300)) @ numpy.ones((300, 300))).sum())
    for method in ("fork", "spawn"):
        with multiprocessing.get_context(method).Pool(2) as pool:
            print(pool.map(abs, [-1, -2, -3]))
"""
    assert run_warm(ctrun, numpy_only, "-c", code) == "27000000.0\n" + "[1, 2, 3]\n" * 2


def test_no_two_runs_share_a_random_state(ctrun, numpy_only):
    code = "import numpy, random; print(numpy.random.random(), random.random())"
    outputs = [run_warm(ctrun, numpy_only, "-c", code) for _ in range(2)]
    outputs += [ctrun.ok("exec", *SESSION, "-c", code) for _ in range(3)]
    assert len(set(" ".join(outputs).split())) == 10


def test_local_module_shadows_a_preloaded_one(ctrun, numpy_only, tmp_path):
    (tmp_path / "numpy.py").write_text("origin = 'local'\n")
    code = "import numpy; print(numpy.origin)"
    assert run_warm(ctrun, numpy_only, "-f", tmp_path / "numpy.py", "-c", code) == "local\n"


def test_unclosed_file_is_flushed_though_a_preloaded_module_holds_it(ctrun):
    code = """
import matplotlib.pyplot as plt, numpy, typing
class Row:
    def method(self): pass
typing.List[Row]
numpy.set_printoptions(formatter={"all": lambda value: value})
file = open(1, "w", closefd=False)
file.write("buffered")
"""
    assert ctrun.ok("exec", *SESSION, "-c", code) == "buffered"


@pytest.mark.parametrize(
    "options",
    [
        ("-p", "data-science"),
        ("--image", "ctrun/data-science"),
        ("--image", "ctrun/data-science", "-e", "MPLBACKEND=agg"),
        ("--image", "ctrun/data-science", "-s", "cells", "--repl"),
    ],
    ids=["preloaded", "booted", "plain", "repl"],
)
def test_show_saves_each_figure_and_overwrites_nothing(ctrun, tmp_path, options):
    mine, out = tmp_path / "figure-1.png", tmp_path / "out"
    mine.write_text("mine")
    done = ctrun("exec", *options, "-f", mine, "-o", out, "-c", TWO_FIGURES)
    assert (done.returncode, done.stdout, done.stderr) == (0, b"[]\n", b"")
    assert sorted(path.name for path in out.iterdir()) == ["figure-2.png", "figure-3.png"]
    assert all(path.read_bytes().startswith(PNG) for path in out.iterdir())


def test_show_that_does_not_block_leaves_the_figure_open(ctrun):
    code = "import matplotlib.pyplot as p; p.plot([1]); p.show(block=False); print(p.get_fignums())"
    result = ctrun.json("exec", *SESSION, "-c", code)
    assert result["stdout"] == "[1]\n"
    assert [file["mime"] for file in result["files"]] == ["image/png"]


def test_show_is_replaced_in_a_matplotlib_that_the_image_lacks(ctrun):
    """The session's user site gets a stand-in, as it would get the real one from pip."""
    pyplot = "class Figure: pass\ndef show(): pass\n"
    install = (
        "import os, site, sys; folder = site.getusersitepackages() + '/matplotlib'\n"
        "os.makedirs(folder); open(folder + '/pyplot.py', 'w').write(sys.stdin.read())"
    )
    ctrun.ok("exec", "-s", "pip", "-c", install, input=pyplot)
    code = "import matplotlib.pyplot as plt; print(plt.show.__doc__)"
    assert "figure-N.png" in ctrun.ok("exec", "-s", "pip", "-c", code)


def test_c_libraries_end_as_usual_and_the_exit_code_is_kept(ctrun):
    profile = ctrun.profile("ctypes", "pool: {size: 1, preload: [ctypes]}")
    code = """
import ctypes, sys
libc = ctypes.CDLL(None)
libc.strdup.restype = libc.fdopen.restype = ctypes.c_void_p
libc.__cxa_atexit(libc.puts, ctypes.c_void_p(libc.strdup(b"handler")), None)
libc.fputs(b"buffered", ctypes.c_void_p(libc.fdopen(2, b"w")))
sys.exit(7)
"""
    ctrun.ok("warm", "-p", profile)
    result = ctrun.json("exec", "-p", profile, "-c", code)
    assert result["warm"] and result["exit_code"] == 7
    assert (result["stdout"], result["stderr"]) == ("handler\n", "buffered")


def test_a_call_in_a_session_leaves_no_process_behind(ctrun, numpy_only):
    session = ("-p", numpy_only, "-s", "tidy")
    ctrun.ok("warm", "-p", numpy_only)
    group = ctrun.ok("exec", *session, "-c", "import os; print(os.getsid(0))")
    assert group.strip() not in ctrun.ok("run", *session, "ps", "-eo", "sid=").split()
