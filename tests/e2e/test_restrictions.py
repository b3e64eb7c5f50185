"""`files`, `commands` and the system call filter, under each back end."""

import json
import os
import platform
import socket
import subprocess

import pytest
from markers import marked
from process_world import stand_in

pytest_plugins = ["process_world"]

TIERS = {
    "tier-1": "tier: permissions",
    "tier-1-in-docker": "tier: permissions\nbackend: docker",
    "tier-3": "tier: container",
    "tier-4": "tier: session",
}
EACH_TIER = [marked("tier-1", "process_tier"), *list(TIERS)[1:]]


class Sandbox:
    """Runs code under a profile of the test's own, at one tier."""

    def __init__(self, ctrun, tier, body):
        self.ctrun = ctrun
        name = f"p{os.urandom(4).hex()}"
        ctrun.profile(name, f"{TIERS[tier]}\npool: {{size: 0}}\n{body}")
        self.options = ("-p", name, *(("-s", name) if tier == "tier-4" else ()))

    def python(self, code):
        result = self.ctrun.json("exec", *self.options, "-c", code)
        assert result["status"] == "ok", result
        return json.loads(result["stdout"])

    def attempts(self, expressions):
        return self.python(attempting(expressions))


@pytest.fixture(params=EACH_TIER)
def sandbox(request, ctrun):
    return lambda body: Sandbox(ctrun, request.param, body)


def attempting(expressions):
    """A program that prints, for each expression, "ok" or the name of what stopped it."""
    return f"""
import ctypes, errno, fcntl, glob, json, os, resource, shutil, socket, subprocess, termios
import threading

def run(*words):
    subprocess.run(words, check=True, capture_output=True)

def run_from_memory(path):
    fd = os.memfd_create("m")
    os.write(fd, open(path, "rb").read())
    run(f"/proc/{{os.getpid()}}/fd/{{fd}}")

def syscall(*numbers):
    if ctypes.CDLL(None, use_errno=True).syscall(*map(ctypes.c_long, numbers)) < 0:
        raise OSError(ctypes.get_errno(), "")

def attempt(expression):
    try:
        eval(expression)
        return "ok"
    except OSError as e:
        return errno.errorcode[e.errno]
    except subprocess.CalledProcessError as e:
        return f"exit {{e.returncode}}"

[loader, *_] = glob.glob("/lib*/ld-linux-[xa]*.so.?")
print(json.dumps({{e: attempt(e) for e in {list(expressions)!r}}}))
"""


def unconfined(expressions, folder):
    command = ["/usr/bin/python3", "-c", attempting(expressions)]
    return json.loads(subprocess.check_output(command, cwd=folder))


PROGRAMS = {
    "run('ls')": "ok",
    "run('sh', '-c', 'ls | ls')": "ok",
    "run('sh', '-c', 'ls; id')": "exit 126",
    "run('/usr/bin/id')": "EACCES",
    "run(shutil.copy('/usr/bin/id', './ls'))": "EACCES",
    "os.symlink('/usr/bin/id', 'link'), run('./link')": "EACCES",
    "run_from_memory('/usr/bin/id')": "ENOSYS",
    "run(loader, '/usr/bin/id')": "exit -9",
    "run(loader, shutil.copy('/usr/bin/id', './copy'))": "exit -9",
    "run(shutil.copy(loader, './ld'), '/usr/bin/id')": "EACCES",
    "os.mkdir('d'), os.rename('copy', 'd/moved')": "ok",
}


def test_only_listed_programs_run(sandbox):
    assert sandbox("commands: {allow: [python3, sh, ls]}").attempts(PROGRAMS) == PROGRAMS


def test_booted_interpreter_is_restricted_too(ctrun):
    profile = ctrun.profile("warm", "commands: {allow: [python3, sh, ls]}", extends="chatbot")
    ctrun.ok("warm", "-p", profile)
    result = ctrun.json("exec", "-p", profile, "-c", attempting(PROGRAMS))
    assert (result["warm"], json.loads(result["stdout"])) == (True, PROGRAMS)


def test_programs_run_unconfined(tmp_path):
    assert set(unconfined(PROGRAMS, tmp_path).values()) == {"ok"}


@pytest.mark.host_folders
def test_script_brings_its_interpreter_and_git_its_helpers(sandbox, open_folder):
    script = open_folder / "tool"
    script.write_text("#!/usr/bin/env bash\necho ran\n")
    script.chmod(0o755)
    box = sandbox(f"files: {{read: [{open_folder}]}}\ncommands: {{allow: [{script}, git]}}")
    assert box.ctrun.ok("run", *box.options, script) == "ran\n"
    # Only the helper git-remote-http gets as far as a port, which is the sandbox's own.
    result = box.ctrun.json("run", *box.options, "git", "ls-remote", "http://127.0.0.1:9/")
    assert "port 9" in result["stderr"]
    assert result["enforced"]["commands"] is True


CHILDREN = {
    "os.fork() or os._exit(0)": "EPERM",
    "run('true')": "EPERM",
    "os.posix_spawn('/bin/true', ['true'], {})": "EPERM",
    "threading.Thread(target=int).start()": "ok",
}


def test_no_children(sandbox, tmp_path):
    assert sandbox("commands: {children: false}").attempts(CHILDREN) == CHILDREN
    assert set(unconfined(CHILDREN, tmp_path).values()) == {"ok"}


def folder_attempts(folder):
    """Sets up folders for reading and writing, and returns what a sandbox may do with them."""
    for name in ("in", "in/out", "in2", "out", "out/in"):
        (folder / name).mkdir()
        (folder / name).chmod(0o777)
        (folder / name / "file").touch()
    (folder / "in/link").symlink_to(folder / "in2/file")
    return {
        f"open('{folder}/in/file')": "ok",
        f"open('{folder}/in/new', 'w')": "EROFS",
        f"open('{folder}/out/new', 'w')": "ok",
        f"open('{folder}/in/out/new', 'w')": "ok",
        f"open('{folder}/out/in/new', 'w')": "EROFS",
        f"open('{folder}/in2/file')": "ENOENT",
        f"open('{folder}/in/../in2/file')": "ENOENT",
        f"open('{folder}/in/link')": "ENOENT",
    }


@pytest.mark.parametrize("tier", EACH_TIER[:3])
@pytest.mark.host_folders
def test_listed_folders(ctrun, open_folder, tier):
    expected = folder_attempts(open_folder)
    f = open_folder
    files = f"files: {{read: [{f}/in, {f}/out/in], write: [{f}/out, {f}/in/out]}}"
    box = Sandbox(ctrun, tier, files)
    assert box.attempts(expected) == expected
    assert (open_folder / "out/new").exists()
    assert set(unconfined(expected, open_folder).values()) == {"ok"}


@pytest.mark.host_folders
def test_tier_4_reads_folders_but_shares_none_for_writing(ctrun, open_folder):
    expected = {k: v for k, v in folder_attempts(open_folder).items() if "/out/" not in k}
    box = Sandbox(ctrun, "tier-4", f"files: {{read: [{open_folder}/in]}}")
    assert box.attempts(expected) == expected
    box = Sandbox(ctrun, "tier-4", f"files: {{write: [{open_folder}/out]}}")
    assert ctrun.json("run", *box.options, "true")["error"]["code"] == "profile"


@pytest.mark.process_tier
def test_host_socket_is_closed_on_a_kernel_without_landlock(new_ctrun, open_folder):
    ctrun = new_ctrun(PATH=stand_in(open_folder, "without_landlock"))
    path = str(open_folder / "socket")
    expected = {
        f"socket.socket(socket.AF_UNIX).connect('{path}')": "EACCES",
        "socket.socketpair(type=socket.SOCK_DGRAM)": "EACCES",
        "socket.socketpair()": "ok",
    }
    with socket.create_server(path, family=socket.AF_UNIX):
        os.chmod(path, 0o777)
        box = Sandbox(ctrun, "tier-1", f"files: {{read: [{open_folder}]}}")
        assert box.attempts(expected) == expected
        assert set(unconfined(expected, open_folder).values()) == {"ok"}


def test_guest_cannot_be_limited_through_any_thread(sandbox):
    box = sandbox("commands: {allow: [python3]}")
    limit = "resource.prlimit(int({}), resource.RLIMIT_CORE, (0, 0))"
    expected = {
        limit.format("os.listdir('/proc/1/task')[0]"): "EPERM",
        limit.format("os.listdir('/proc/1/task')[1]"): "EPERM",
        limit.format("os.getpid()"): "ok",
    }
    assert box.attempts(expected) == expected


# The numbers on x86-64 and arm64. Their arguments are invalid, so unconfined they fail otherwise.
CALLS = {
    "unshare": (272, 97),
    "setns": (308, 268),
    "mount": (165, 40),
    "keyctl": (250, 219),
    "bpf": (321, 280),
    "io_uring_setup": (425, 425),
}


def test_dangerous_calls_are_refused(ctrun, tmp_path):
    column = ["x86_64", "aarch64"].index(platform.machine())
    expected = {f"syscall({pair[column]}, -1, -1, -1, -1)": "EPERM" for pair in CALLS.values()}
    expected |= {
        "fcntl.ioctl(os.pipe()[0], termios.TIOCSTI, 'x')": "EPERM",
        f"syscall({(16, 29)[column]}, os.pipe()[0], 1 << 32 | termios.TIOCSTI, 0)": "EPERM",
        "syscall(435, 0, 0)": "ENOSYS",  # clone3
        "socket.socket(socket.AF_PACKET)": "EAFNOSUPPORT",
    }
    assert Sandbox(ctrun, "tier-1", "").attempts(expected) == expected
    control = unconfined(expected, tmp_path)
    assert [attempt for attempt in expected if control[attempt] == expected[attempt]] == []
