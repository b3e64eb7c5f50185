"""One run: streams, statuses and exit codes."""

import base64
import hashlib
import json
import random
import signal
import subprocess

import pytest
from harness import CTRUN, container_exists, wait_until

FORK_POOL = """
import multiprocessing, sys
if __name__ == "__main__":
    with multiprocessing.get_context(sys.argv[1]).Pool(2) as pool:
        print(pool.map(abs, [-1, -2, -3]))
"""


def test_a_file_gets_its_arguments_stdin_and_variables(ctrun, tmp_path):
    script = tmp_path / "my code.py"
    script.write_text("import os, sys; print(sys.argv, input(), os.environ['A'], os.environ['B'])")
    out = ctrun.ok(
        "exec", "-e", "A=1 2", "-e", "B", script, "--json", "", input="in\n", env={"B": "mine"}
    )
    assert out == "['my code.py', '--json', ''] in 1 2 mine\n"


def test_code_comes_from_stdin_in_any_language(ctrun):
    assert ctrun.ok("exec", "-", "x", input="import sys; print(sys.argv[1:])") == "['x']\n"
    assert ctrun.ok("exec", "--lang", "shell", "-", input="echo $((6 * 7)); ls") == "42\n"


def test_a_command_gets_its_words_through_no_shell(ctrun):
    assert ctrun.ok("run", "printf", "[%s]", "a b", "$HOME;", "{file}") == "[a b][$HOME;][{file}]"


@pytest.mark.parametrize(
    ("words", "status", "code"),
    [
        (["exec", "-c", "import sys; sys.exit(137)"], "exit", 137),
        (["exec", "-c", "import os; os.kill(os.getpid(), 11)"], "signal", 139),
        (["run", "no-such-program"], "exit", 127),
        (["run", "/etc/passwd"], "exit", 126),
        (["exec", "--memory", "64m", "-c", "b'x' * (200 << 20)"], "oom", 137),
    ],
)
def test_statuses_and_exit_codes(ctrun, words, status, code):
    done = ctrun(words[0], "--json", *words[1:])
    assert (json.loads(done.stdout)["status"], done.returncode) == (status, code)


def test_a_killed_child_of_a_program_that_ends_well_is_ok(ctrun):
    hog = "python3 -c \"b'x' * (200 << 20)\"; echo survived"
    result = ctrun.json("run", "--memory", "64m", "sh", "-c", hog)
    assert (result["status"], result["stdout"], result["oom_kills"]) == ("ok", "survived\n", 1)


def test_a_timeout_keeps_the_output_so_far(ctrun):
    done = ctrun("exec", "--timeout", "1", "-c", "import time; print('so far'); time.sleep(60)")
    assert (done.returncode, done.stdout) == (124, b"so far\n")
    assert done.stderr == b"ctrun: timed out after 1s; raise it with --timeout\n"


def test_usage_figures(ctrun):
    code = """
import threading, time
done = threading.Event()
threads = [threading.Thread(target=done.wait) for _ in range(9)]
[thread.start() for thread in threads]
block = b"x" * (100 << 20)
end = time.process_time() + 0.3
while time.process_time() < end: pass
done.set()
"""
    result = ctrun.json("exec", "-c", code)
    assert 100 << 20 < result["peak_memory_bytes"] < 140 << 20
    assert result["peak_threads"] == 10
    assert result["cpu_ms"] > 200
    assert result["duration_ms"] >= 300


@pytest.mark.parametrize("method", ["fork", "spawn"])
def test_multiprocessing(ctrun, method):
    assert ctrun.ok("exec", "-c", FORK_POOL, method) == "[1, 2, 3]\n"


def test_ordinary_code_has_what_it_expects(ctrun):
    script = """
        printf '#!/bin/sh\\necho second\\n' > second; chmod +x second; ./second
        mkdir -p ~/.cache && touch ~/.cache/x && id -un && pwd
        python3 -c 'import socket; print(socket.gethostbyname("localhost"), "\\u00fc")'
        echo "$OMP_NUM_THREADS" > /dev/stdout
    """
    out = ctrun.ok("exec", "--lang", "shell", "-c", script)
    assert out == "second\nsandbox\n/work\n127.0.0.1 ü\n1\n"


def test_a_large_private_script_copies_a_large_stdin(ctrun, tmp_path):
    script = tmp_path / "private" / "copy.py"
    script.parent.mkdir(mode=0o700)
    padding = "# padding\n" * (2**21 // 10)
    script.write_text(
        f"{padding}import shutil, sys; shutil.copyfileobj(sys.stdin.buffer, sys.stdout.buffer)"
    )
    script.chmod(0o600)
    data = random.Random(1).randbytes(10 << 20)

    done = ctrun("exec", script, input=data)
    assert hashlib.sha256(done.stdout).digest() == hashlib.sha256(data).digest(), done.stderr
    assert (script.stat().st_mode & 0o777, script.parent.stat().st_mode & 0o777) == (0o600, 0o700)


def test_streams_and_exit_code_never_mix(ctrun):
    """Each of the 200 is a process of its own; the last 20 have a container of their own too."""
    for place in [["-s", "quick"]] * 180 + [[]] * 20:
        done = ctrun("exec", *place, "--lang", "shell", "-c", "echo a; echo b >&2; exit 9")
        assert (done.stdout, done.stderr, done.returncode) == (b"a\n", b"b\n", 9)


def test_output_and_input_are_live(ctrun):
    with ctrun.spawn("exec", "-c", "print('ready'); print(input()[::-1])") as process:
        assert process.stdout.readline() == b"ready\n"
        assert process.communicate(b"abc\n") == (b"cba\n", b"")


def test_capture_is_flagged_only_past_its_size(ctrun):
    profile = ctrun.profile("small", "limits: {capture: 1k, output: 1m}")

    def emit(size):
        code = f"print('H' + 'é' * {(size - 2) // 2} + '.' * {size % 2}, end='T')"
        return ctrun.json("exec", "-p", profile, "-c", code)

    exact, over, flood = emit(1024), emit(1025), emit(2 << 20)
    assert (exact["stdout_truncated"], len(exact["stdout"].encode())) == (False, 1024)
    assert (over["stdout_truncated"], over["stdout_bytes"]) == (True, 1025)
    assert over["stdout"].startswith("Hé") and over["stdout"].endswith("é.T")
    assert "stdout_base64" not in over
    assert (flood["status"], flood["stdout_bytes"]) == ("output_limit", 1 << 20)
    assert ctrun("run", "-p", profile, "yes").returncode == 122


def test_every_byte_survives(ctrun):
    code = "import sys; sys.stdout.buffer.write(bytes(range(256)))"
    assert ctrun("exec", "-c", code).stdout == bytes(range(256))
    assert base64.b64decode(ctrun.json("exec", "-c", code)["stdout_base64"]) == bytes(range(256))


@pytest.mark.parametrize(
    ("number", "flags"),
    [
        (signal.SIGINT, []),
        (signal.SIGTERM, []),
        (signal.SIGKILL, []),
        (signal.SIGKILL, ["--no-daemon"]),
    ],
)
def test_a_signal_to_ctrun_stops_the_code(ctrun, number, flags):
    script = "cat /proc/self/mountinfo; echo end; sleep 99"
    with ctrun.spawn("run", *flags, "sh", "-c", script) as process:
        mounts = b"".join(iter(process.stdout.readline, b"end\n")).decode()
        container = mounts.split("containers/")[1].split("/")[0]
        assert container_exists(container)
        process.send_signal(number)
        assert process.wait() == (-9 if number == signal.SIGKILL else 130)
    wait_until(lambda: not container_exists(container))
    assert ctrun.ok("run", "echo", "next") == "next\n"


def test_a_reader_that_goes_away_ends_the_run(ctrun):
    pipeline = f"{CTRUN} run yes | head -1; echo ${{PIPESTATUS[0]}}"
    done = subprocess.run(["bash", "-c", pipeline], env=ctrun.env, capture_output=True, check=True)
    assert (done.stdout, done.stderr) == (b"y\n141\n", b"")


def test_a_slow_reader_does_not_turn_a_finished_program_into_a_timeout(ctrun):
    code = "print('x' * 300_000); open('/dev/stderr', 'w').write('done')"
    with ctrun.spawn("exec", "--timeout", "2", "-c", code) as process:
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(2.5)
        out, err = process.communicate()
    assert (len(out), err, process.returncode) == (300_001, b"done", 0)
