"""What a broker holds, as the kernel sees it."""

import contextlib
from pathlib import Path

from harness import BUILD, wait_until

# A sanitizer keeps what is freed, so the size of such a process says nothing.
IS_SANITIZED = "CTRUN_SANITIZE:BOOL=ON" in (BUILD / "CMakeCache.txt").read_text()


def status_of(pid, key):
    """A number in /proc/PID/status; sizes are in KiB."""
    return int(Path(f"/proc/{pid}/status").read_text().split(f"\n{key}:")[1].split()[0])


def descriptors(pid):
    return len(list(Path(f"/proc/{pid}/fd").iterdir()))


def children(pid):
    """Zombies too."""
    found = []
    for task in Path(f"/proc/{pid}/task").iterdir():
        with contextlib.suppress(OSError):
            found += (task / "children").read_text().split()
    return found


def holdings(pid):
    return {
        "descriptors": descriptors(pid),
        "threads": status_of(pid, "Threads"),
        "children": len(children(pid)),
    }


def await_rest(ctrun):
    """Returns the broker's pid once it has no call, connection or sandbox."""

    def resting():
        status = ctrun.json("status")
        busy = status["active"] or status["connections"] or status["sandboxes"]
        return not busy and status["pid"]

    return wait_until(resting, 60)
