"""Live sessions: files, background work, overlapping calls, isolation and the terminal."""

import fcntl
import json
import os
import pty
import random
import select
import struct
import termios
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import CTRUN, container_exists, wait_until


def sh(ctrun, session, script, *flags):
    return ctrun.json("run", "-s", session, *flags, "sh", "-c", script)


def test_files_persist_and_shell_state_does_not(ctrun):
    ctrun.ok("warm")
    first = sh(ctrun, "basic", "echo 1 > f; mkdir d; cd d; export A=1")
    second = sh(ctrun, "basic", 'cat f; pwd; echo "[$A]"; ls -A')
    assert (first["session_state"], first["warm"], second["session_state"]) == ("new", True, "live")
    assert second["stdout"] == "1\n/work\n[]\nd\nf\n"
    assert ctrun.ok("run", "-s", "basic", "-w", "d", "pwd") == "/work/d\n"


def test_each_call_lists_only_its_own_changes(ctrun):
    def changed(script):
        return [file["path"] for file in sh(ctrun, "changes", script)["files"]]

    assert changed("echo 1 > a; mkdir -p d/e; echo 1 > d/e/b") == ["a", "d/e/b"]
    assert changed("cat a; touch gone; rm gone") == []
    assert changed("echo 2 > d/e/b") == ["d/e/b"]
    assert changed("mv d moved") == ["moved/e/b"]
    assert changed("echo 3 >> moved/e/b; rm a") == ["moved/e/b"]
    assert changed("echo 1 > x; ln x y") == changed("echo 2 >> x") == ["x", "y"]


def test_code_never_replaces_a_file_of_the_session(ctrun, tmp_path):
    ctrun.ok("session", "put", "named", "-", "main.py", input="WORD = 'theirs'")
    (tmp_path / "main.py").write_text("import main; print(main.WORD)")
    assert ctrun.ok("exec", "-s", "named", tmp_path / "main.py") == "theirs\n"
    assert sh(ctrun, "named", "ls -A; cat main.py")["stdout"] == "main.py\nWORD = 'theirs'"


def test_eight_first_calls_share_one_container(ctrun):
    def call(n):
        return ctrun.json("exec", "-s", "crowd", "-c", f"print({n} * 2)")

    with ThreadPoolExecutor(8) as threads:
        results = list(threads.map(call, range(8)))
    assert [r["stdout"] for r in results] == [f"{n * 2}\n" for n in range(8)]
    assert len({r["sandbox_id"] for r in results}) == 1


def test_a_later_conflicting_flag_is_an_error(ctrun):
    assert sh(ctrun, "fixed", "true", "--memory", "256m")["status"] == "ok"
    assert sh(ctrun, "fixed", "true")["enforced"]["memory"] == 256 << 20
    assert sh(ctrun, "fixed", "true", "--memory", "256MiB", "--timeout", "5")["status"] == "ok"
    for flags in (["--memory", "1g"], ["-p", "strict"]):
        assert sh(ctrun, "fixed", "true", *flags)["error"]["code"] == "session"


def test_two_sessions_see_nothing_of_each_other(ctrun):
    serve = "echo private | tee f /tmp/f /dev/shm/f; python3 -m http.server 8000 &"
    look = """
        cat f /tmp/f /dev/shm/f | wc -l; pgrep -fc 'http[.]server'
        cat /proc/[0-9]*/environ | grep -ac 'TOKEN=alice[s]'; curl -s localhost:8000/f
    """
    flags = ["-p", "multi-user"]
    sh(ctrun, "alice", serve, *flags, "-e", "TOKEN=alices")
    wait_until(lambda: sh(ctrun, "alice", look)["stdout"] == "3\n1\n1\nprivate\n")
    assert sh(ctrun, "bob", look, *flags)["stdout"] == "0\n0\n0\n"


def test_a_timeout_kills_all_of_that_call_and_nothing_else(ctrun):
    sh(ctrun, "tree", "echo kept > f; sleep 901 &")
    with ctrun.spawn("run", "-s", "tree", "sh", "-c", "echo up; read line; echo $line") as other:
        other.stdout.readline()
        stubborn = (
            "trap '' TERM; (setsid sleep 902 &); bash -c 'ulimit -x 5; sleep 903' & sleep 904"
        )
        assert sh(ctrun, "tree", stubborn, "--timeout", "0.5")["status"] == "timeout"
        assert other.communicate(b"alive\n")[0] == b"alive\n"
    assert sh(ctrun, "tree", "cat f; pgrep -ax sleep | cut -d' ' -f3")["stdout"] == "kept\n901\n"


def test_a_caller_that_dies_takes_only_its_call_along(ctrun):
    with ctrun.spawn("run", "-s", "orphan", "sh", "-c", "touch f; echo up; sleep 905") as process:
        process.stdout.readline()
        process.kill()
    wait_until(lambda: sh(ctrun, "orphan", "ls; pgrep -x sleep")["stdout"] == "f\n")


def test_a_reader_that_stalls_blocks_only_itself(ctrun):
    with ctrun.spawn("run", "-s", "slow", "head", "-c", "20M", "/dev/zero") as stalled:
        stalled.stdout.read(1)
        assert sh(ctrun, "slow", "pgrep -c head")["stdout"] == "1\n"
        assert len(stalled.stdout.read()) == (20 << 20) - 1


def test_a_hog_in_the_background_stops_neither_calls_nor_rm(ctrun):
    hog = """
import os
if os.fork() == 0:
    for _ in range(4): os.fork() or exec("while True: pass")
    blocks = []
    while True: blocks.append(b"x" * (1 << 20))
"""
    ctrun.ok("exec", "-s", "hog", "--memory", "128m", "--cpus", "0.5", "-c", hog)
    result = sh(ctrun, "hog", "echo answered")
    assert result["stdout"] == "answered\n"
    ctrun.ok("session", "rm", "hog")
    assert not container_exists(result["sandbox_id"])


def test_with_no_pids_left_a_call_names_the_cause_and_files_still_move(ctrun):
    hog = """
import os, time
if os.fork() == 0:
    while True:
        try: os.fork()
        except OSError: time.sleep(0.05)
"""
    ctrun.ok("exec", "-s", "full", "--pids", "16", "-c", hog)
    refusal = wait_until(lambda: sh(ctrun, "full", "true")["error"])
    assert (refusal["code"], "pids" in refusal["message"]) == ("sandbox_busy", True)
    ctrun.ok("session", "put", "full", "-", "f", input="moved")
    assert ctrun.ok("session", "get", "full", "f", "-") == "moved"
    ctrun.ok("session", "rm", "full")


def test_a_full_disk_can_be_cleared(ctrun):
    assert sh(ctrun, "stuffed", "cat /dev/zero > f", "--disk", "4m")["status"] == "exit"
    ctrun.ok("exec", "-s", "stuffed", "-c", "import os; os.remove('f')")


def test_put_and_get(ctrun, tmp_path):
    data = random.Random(3).randbytes(3 << 20)
    (tmp_path / "in/deep").mkdir(parents=True)
    (tmp_path / "in/deep/data").write_bytes(data)
    (tmp_path / "in/deep/data").chmod(0o750)
    ctrun.ok("session", "put", "copies", tmp_path / "in")

    assert ctrun("session", "get", "copies", "in/deep/data", "-").stdout == data
    ctrun.ok("session", "get", "copies", "/work/in", tmp_path / "renamed")
    ctrun.ok("session", "get", "copies", "in/deep/data", tmp_path)
    ctrun.ok("session", "get", "copies", ".", tmp_path / "all")
    for copy in ("renamed/deep/data", "data", "all/in/deep/data"):
        assert (tmp_path / copy).read_bytes() == data
        assert (tmp_path / copy).stat().st_mode & 0o777 == 0o750


@pytest.mark.parametrize(
    ("words", "code"),
    [
        (["get", "errors", "absent"], "not_found"),
        (["get", "no such session", "f"], "not_found"),
        (["get", "errors", "secret"], "permission_denied"),
        (["get", "errors", "/root/.profile"], "permission_denied"),
        (["get", "errors", "pipe"], "unsafe_file"),
        (["get", "errors", "stream"], "unsafe_file"),
        (["get", "errors", "/proc/self/status"], "unsafe_file"),
        (["put", "errors", "-", "folder"], "is_directory"),
        (["put", "errors", "-", "secret"], "permission_denied"),
        (["put", "errors", "-", "/usr/planted"], "permission_denied"),
    ],
)
def test_each_failure_to_copy_has_its_own_code(ctrun, tmp_path, words, code):
    setup = "mkdir folder; mkfifo pipe; ln -s /proc/self/fd/0 stream; touch secret; chmod 0 secret"
    sh(ctrun, "errors", f"[ -e secret ] || {{ {setup}; }}")
    assert ctrun.json(f"session {words[0]}", *words[1:], cwd=tmp_path)["error"]["code"] == code
    assert os.listdir(tmp_path) == []


def test_a_copy_that_is_cut_off_leaves_the_old_file(ctrun):
    sh(ctrun, "cut", "echo old > f")
    with ctrun.spawn("session", "put", "cut", "-", "f") as process:
        process.stdin.write(b"new" * (1 << 20))
        process.kill()
    wait_until(lambda: sh(ctrun, "cut", "ls -A; cat f")["stdout"] == "f\nold\n")


def test_any_name_is_only_text(new_ctrun):
    ctrun = new_ctrun()
    names = ["../../escape", "-rf", "\x1b[2J\n$(id) ü"]
    for name in names:
        ctrun.ok("run", "-s", name, "true")
    assert [row["name"] for row in ctrun.json("session ls")] == sorted(names)
    assert "\x1b" not in ctrun.ok("session", "ls")
    assert not list(ctrun.home.parent.rglob("escape"))


def test_shell_has_a_terminal_that_resizes_and_interrupts(ctrun):
    pid, terminal = pty.fork()
    if pid == 0:
        os.execve(CTRUN, [CTRUN, "shell", "-s", "typing"], ctrun.env)

    def expect(text, after=b""):
        os.write(terminal, after)
        seen = b""
        while text not in seen:
            assert select.select([terminal], [], [], 30)[0], seen
            seen += os.read(terminal, 4096)

    expect(b"$ ")
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("HHHH", 31, 101, 0, 0))
    expect(b"31 101", after=b"until stty size | grep '31 '; do sleep 0.1; done\n")
    expect(b"asleep", after=b"sh -c 'echo as''leep; exec sleep 99'\n")
    expect(b"$ ", after=b"\x03")
    expect(b"code=130", after=b"echo code=$? | tee typed; exit 5\n")
    assert os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1]) == 5
    assert termios.tcgetattr(terminal)[3] & termios.ICANON
    assert ctrun.ok("session", "get", "typing", "typed", "-") == "code=130\n"


def test_a_cell_whose_reader_stalls_does_not_hold_the_repl(ctrun):
    cell = ["exec", "-s", "cells", "--repl", "--timeout", "1", "-c"]
    with ctrun.spawn(*cell, "x = 41; print('x' * 10**7)") as stalled:
        stalled.stdout.read(1)
        assert ctrun.ok(*cell[:4], "-c", "x + 1", timeout=20).endswith("42\n")
        stalled.kill()


def test_a_call_does_not_list_the_source_of_one_that_overlaps_it(ctrun):
    first = ctrun.spawn("run", "--json", "-s", "both", "sh", "-c", "touch up; read -r go")
    wait_until(lambda: sh(ctrun, "both", "test -e up")["status"] == "ok")
    second = ctrun.spawn("exec", "-s", "both", "-c", "print('up', flush=True); input()")
    assert second.stdout.readline() == b"up\n"
    assert [file["path"] for file in json.loads(first.communicate(b"\n")[0])["files"]] == ["up"]
    second.communicate(b"\n")


def test_a_default_profile_that_is_a_file_lasts_beyond_the_first_call(new_ctrun):
    ctrun = new_ctrun()
    ctrun.config.mkdir(exist_ok=True)
    (ctrun.config / "strict.yaml").write_text("version: 1\nlimits: {memory: 200m}\n")
    with (ctrun.config / "config.yaml").open("a") as settings:
        settings.write("\ndefault_profile: strict.yaml\n")
    for state in ("new", "live"):
        result = sh(ctrun, "s", "true")
        assert (result["session_state"], result["enforced"]["memory"]) == (state, 200 << 20)
