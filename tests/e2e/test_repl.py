"""`ctrun exec -s NAME --repl`, in Python and in JavaScript."""

import pytest


def cell_runner(ctrun, language):
    def run(source, *options, **keywords):
        words = ("-s", language, "--lang", language, "--repl", *options, "-c", source)
        return ctrun.json("exec", *words, **keywords)

    return run


@pytest.fixture
def python(ctrun):
    return cell_runner(ctrun, "python")


@pytest.fixture
def node(ctrun):
    return cell_runner(ctrun, "javascript")


def summary(result):
    return result["exit_code"], result["stdout"], result["stderr"], result.get("value")


def test_python_keeps_variables_and_gives_the_last_value(python):
    assert summary(python("x = 20\nprint('set')")) == (0, "set\n", "", None)
    assert summary(python("x += 1\n[x * 2, 'é']")) == (0, "", "", "[42, 'é']")
    assert summary(python("")) == (0, "", "", None)


def test_python_traceback_shows_the_lines_of_each_cell(python):
    python("def broken():\n    return 1 / 0")
    code, _, stderr, value = summary(python("kept = 1\nbroken()"))
    assert (code, value) == (1, None)
    assert stderr.count("File ") == stderr.count('File "<cell ') == 2
    assert "    broken()\n" in stderr and "    return 1 / 0\n" in stderr
    assert "SyntaxError" in python("if")["stderr"]
    assert python("kept")["value"] == "1"


def test_python_exit_keeps_variables(python):
    assert summary(python("import sys; y = 2; sys.exit(3)")) == (3, "", "", None)
    assert summary(python("sys.exit('no')")) == (1, "", "no\n", None)
    assert python("y")["value"] == "2"


@pytest.mark.parametrize("wait", ["while True: pass", "await asyncio.sleep(60)"])
def test_python_timeout_keeps_variables(python, wait):
    python(f"import asyncio\nz = {wait!r}")
    assert python(wait, "--timeout", "1.5")["status"] == "timeout"
    result = python("await asyncio.sleep(0, z)")
    assert (result["value"], result["session_state"]) == (repr(wait), "live")


def test_python_tasks_last_between_cells(python):
    python("import asyncio\nqueue = asyncio.Queue()\nawait queue.put(1)")
    python("await queue.get()\ntask = asyncio.create_task(queue.get())")
    assert python("await queue.put(2)\nawait task")["value"] == "2"


def test_the_background_of_a_cell_may_write_between_cells(ctrun, python):
    script = "until [ -e go ]; do sleep .01; done; seq 100000; touch done"
    python(f"import subprocess; job = subprocess.Popen({script!r}, shell=True)")
    ctrun.ok("run", "-s", "python", "sh", "-c", "touch go; until [ -e done ]; do sleep .01; done")
    assert summary(python("job.wait()")) == (0, "", "", "0")


def test_python_cell_has_its_own_stdin_and_environment(python):
    source = "import os; input(), os.environ.get('A')"
    assert python(source, "-e", "A=1", input="a\nunread\n")["value"] == "('a', '1')"
    assert python(source, input="b\n")["value"] == "('b', None)"
    assert "EOFError" in python(source)["stderr"]


def test_python_imports_what_an_earlier_cell_wrote(python):
    assert python("import fresh")["exit_code"] == 1
    python("open('fresh.py', 'w').write('value = 5')")
    assert python("import fresh; fresh.value")["value"] == "5"


def test_python_value_is_bounded_text(python):
    assert python("'é' * 100_000")["value"] == "'" + "é" * 32767
    odd = "class Odd:\n    def __repr__(self): return '\\0\\ud800'\nOdd()"
    assert python(odd)["value"] == r"\x00\ud800"


def test_python_cell_may_use_processes(python):
    python("import multiprocessing, os\ndef double(n): return 2 * n")
    pool = "with multiprocessing.Pool(2) as pool: doubled = pool.map(double, [1, 2])\ndoubled"
    assert python(pool)["value"] == "[2, 4]"
    assert python("os.fork() and os.wait()[1] + 1")["value"] == "1"
    assert python("double(4)")["value"] == "8"


def test_python_that_dies_is_replaced(python):
    assert python("gone = 1; import os; os._exit(9)")["exit_code"] == 9
    result = python("'gone' in globals()")
    assert (result["value"], result["session_state"]) == ("False", "repl_reset")


def test_node_keeps_declarations_and_gives_the_last_value(node):
    assert summary(node("const a = 1; let b = 2; console.log('set')")) == (0, "set\n", "", None)
    assert node("const a = await Promise.resolve(40); ({ sum: a + b })")["value"] == "{ sum: 42 }"
    assert [node(source)["value"] for source in ("'é'", "1n", "null")] == ["'é'", "1n", "null"]


def test_node_errors_and_exit_keep_variables(node):
    code, _, stderr, _ = summary(node("let kept = 1; function f() { null.x }\nf()"))
    assert code == 1 and stderr.startswith("TypeError: ")
    assert stderr.count("    at ") == stderr.count("<cell-") == 2
    assert "SyntaxError" in node("let let")["stderr"]
    assert node("Promise.reject(new Error('lost')); 1")["exit_code"] == 1
    assert summary(node("process.exit(3)")) == (3, "", "", None)
    assert node("kept")["value"] == "1"


@pytest.mark.parametrize("wait", ["for (;;);", "await new Promise(() => {})"])
def test_node_timeout_keeps_variables(node, wait):
    node(f"let z = {wait!r}")
    assert node(wait, "--timeout", "1.5")["status"] == "timeout"
    assert node("z")["value"] == repr(wait)


def test_node_cell_has_its_own_stdin_and_environment(node):
    source = "[require('fs').readFileSync(0, 'utf8'), process.env.A]"
    assert node(source, "-e", "A=1", input="a")["value"] == "[ 'a', '1' ]"
    assert node(source, input="b")["value"] == "[ 'b', undefined ]"
    stream = "await require('stream/consumers').text(process.stdin)"
    assert [node(stream, input=text)["value"] for text in ("c", "")] == ["'c'", "''"]


def test_node_loads_modules_of_the_working_folder(node):
    node("const { writeFileSync: write } = require('fs')")
    node("write('a.js', 'exports.a = 1'); write('b.mjs', 'export const b = 2')")
    source = "[require('./a').a, (await import('./b.mjs')).b, 'import(']"
    assert node(source)["value"] == "[ 1, 2, 'import(' ]"
