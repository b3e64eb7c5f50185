"""Tiers 1 and 2 have no cgroup, and still hold the sandbox as a whole to its memory cap."""

import pytest
from harness import wait_until

MANY_PROCESSES = """
import os, sys, time
hold, release = os.pipe()
for _ in range(4):
    ready, filled = os.pipe()
    if os.fork() == 0:
        os.close(release)
        pages = b"x" * (30 << 20)
        os.close(filled)
        os.read(hold, 1)
        os._exit(0)
    os.close(filled)
    os.read(ready, 1)
time.sleep(0.5)
os.close(release)
sys.exit(any(os.wait()[1] for _ in range(4)))
"""
MANY_MAPPINGS = """
import mmap, time
maps = [mmap.mmap(-1, 20 << 20) for _ in range(6)]
for pages in maps:
    pages[::4096] = b"x" * 5120
time.sleep(0.5)
"""
MANY_FILES = "import os\nfor n in range(100_000): os.mknod(f'/tmp/{n}')"


def python(ctrun, code, memory, *options):
    return ctrun.json("exec", "-p", "chatbot", "--memory", memory, *options, "-c", code)


@pytest.mark.parametrize(
    "code", [MANY_PROCESSES, MANY_MAPPINGS, MANY_FILES], ids=["processes", "mappings", "files"]
)
def test_what_no_rlimit_adds_up_ends_as_oom(ctrun, code):
    assert python(ctrun, code, "512m")["status"] == "ok"
    assert python(ctrun, code, "64m")["status"] == "oom"


def test_pages_that_forks_share_count_once(ctrun):
    code = """
import os, time
pages = b"x" * (30 << 20)
for _ in range(6):
    if os.fork() == 0:
        time.sleep(0.3)
        os._exit(0)
assert not any(os.wait()[1] for _ in range(6))
"""
    result = python(ctrun, code, "64m")
    assert (result["status"], result["oom_kills"]) == ("ok", 0)


def test_a_sessions_background_is_held_too(ctrun):
    code = """
import os, time
if os.fork() == 0:
    time.sleep(0.3)
    if hog := os.fork():
        open("verdict", "w").write(str(os.waitpid(hog, 0)[1]))
    else:
        exec(%r)
    os._exit(0)
"""
    assert python(ctrun, code % f"{MANY_MAPPINGS}time.sleep(1)", "64m", "-s", "s")["status"] == "ok"
    assert wait_until(lambda: ctrun("session", "get", "s", "verdict", "-").stdout) == b"9"
