"""A booted copy of this machine, in namespaces of its own, on which a test may install anything."""

import subprocess
import tempfile
from contextlib import ExitStack, contextmanager
from pathlib import Path

from harness import ROOT, wait_until

NAMESPACES = ["--mount", "--pid", "--net", "--uts", "--ipc"]
USER = "newcomer"


class Machine:
    def __init__(self, init):
        self.enter = ["nsenter", f"--target={init}", *NAMESPACES]

    def attempt(self, line, user="root"):
        """Runs a line of bash as a fresh login of `user` would."""
        login = ["setpriv", f"--reuid={user}", f"--regid={user}", "--init-groups", "--reset-env"]
        command = [*self.enter, *login, "bash", "-euo", "pipefail", "-c", f"cd; {line}"]
        return subprocess.run(command, input="", capture_output=True, text=True, timeout=600)

    def root(self, line, user="root"):
        """The stdout of a line that must succeed."""
        done = self.attempt(line, user)
        assert done.returncode == 0, f"{line}\n{done.stdout}{done.stderr}"
        return done.stdout

    def user(self, line):
        return self.root(line, USER)


def remove_cgroup(cgroup):
    wait_until(lambda: "populated 0" in (cgroup / "cgroup.events").read_text())
    for folder in sorted([cgroup, *cgroup.rglob("*/")], reverse=True):
        if folder.is_dir():
            folder.rmdir()


@contextmanager
def throwaway_machine(shared):
    """It has the folder `shared` and no checkout. Its USER is in the docker group."""
    with ExitStack() as stack:
        mounts = subprocess.check_output("findmnt -n -t cgroup2 -o TARGET".split(), text=True)
        cgroup = Path(tempfile.mkdtemp(prefix="ctrun-test-", dir=mounts.split()[0]))
        cgroup.chmod(0o755)
        stack.callback(remove_cgroup, cgroup)

        scratch = stack.enter_context(tempfile.TemporaryDirectory())
        boot = [Path(__file__).with_name("boot-throwaway"), scratch, shared]
        holder = subprocess.Popen(
            ["unshare", *NAMESPACES, "--cgroup", "--kill-child", *boot],
            stdin=subprocess.DEVNULL,
            preexec_fn=lambda: (cgroup / "cgroup.procs").write_text("0"),
        )
        stack.callback(holder.wait)
        stack.callback(holder.kill)

        children = Path(f"/proc/{holder.pid}/task/{holder.pid}/children")
        init = wait_until(lambda: children.read_text().strip())
        wait_until(lambda: Path(f"/proc/{init}/comm").read_text() == "systemd\n")
        machine = Machine(init)
        wait_until(lambda: machine.attempt("systemctl is-active basic.target").returncode == 0)
        # A covered part of /proc would keep bubblewrap from mounting another.
        machine.root("umount /proc/sys")
        machine.root(f"mkdir -p '{ROOT}'; mount -t tmpfs tmpfs '{ROOT}'")
        machine.root(f"useradd --create-home --groups docker {USER}")

        # The containers are the real engine's, and would outlast this machine.
        stack.callback(machine.attempt, "systemctl stop ctrun")
        stack.callback(machine.attempt, "PATH=$PATH:~/venv/bin:~/.local/bin ctrun stop", USER)
        yield machine
