"""The broker, its pool, and what a user gets for bad input."""

import json
import os
import signal
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from harness import CTRUN, container_exists, docker, wait_until


def test_warm_runs_each_get_a_sandbox_that_nothing_has_used(ctrun):
    assert ctrun.json("warm")["ready"] == 4
    code = "import os; print(os.listdir('/tmp/home')); open('/tmp/home/trace', 'w')"
    results = [ctrun.json("exec", "-c", code) for _ in range(3)]
    assert [(r["warm"], r["stdout"]) for r in results] == [(True, "[]\n")] * 3
    assert len({r["sandbox_id"] for r in results}) == 3
    wait_until(lambda: not any(container_exists(r["sandbox_id"]) for r in results))


def test_timeout_and_variables_need_no_pool_of_their_own(ctrun):
    ctrun.ok("warm")
    result = ctrun.json(
        "exec", "--timeout", "7", "-e", "A=b", "-c", "import os; print(os.getenv('A'))"
    )
    assert (result["warm"], result["stdout"]) == (True, "b\n")


def test_an_edited_profile_takes_effect_on_the_next_run(ctrun):
    for megabytes in (200, 100):
        name = ctrun.profile("edited", f"limits: {{memory: {megabytes}m}}\npool: {{size: 1}}")
        assert ctrun.json("run", "-p", name, "true")["enforced"]["memory"] == megabytes << 20
        ctrun.ok("warm", "-p", name)


def test_first_callers_share_one_broker_that_holds_none_of_their_pipes(new_ctrun):
    ctrun = new_ctrun()
    assert ctrun.json("status") == {"running": False}
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(lambda n: ctrun.ok("run", "echo", n), range(4))) == [
            f"{n}\n" for n in range(4)
        ]
    status = ctrun.json("status")
    assert status["runs"] == 4

    bare = {"CTRUN_HOME": str(ctrun.home)} | {
        name: value for name, value in ctrun.env.items() if name.startswith("DOCKER_")
    }
    seen = subprocess.run([CTRUN, "status", "--json"], env=bare, capture_output=True, check=True)
    assert json.loads(seen.stdout)["pid"] == status["pid"]


def containers_of(ctrun):
    owner = os.readlink(ctrun.state / "owner")
    return docker("ps", "-aq", "--filter", f"label=ctrun.owner={owner}").split()


@pytest.mark.docker_command
def test_stop_leaves_nothing_and_cancels_what_runs(new_ctrun):
    ctrun = new_ctrun()
    ctrun.ok("warm", "-p", ctrun.profile("two", "pool: {size: 2}"))
    with ctrun.spawn("run", "sh", "-c", "echo started; sleep 99") as process:
        process.stdout.readline()
        assert len(containers_of(ctrun)) >= 2
        ctrun.ok("stop")
        assert containers_of(ctrun) == []
        assert (process.wait(), process.stderr.read()) == (130, b"ctrun: the broker was stopped\n")
    assert ctrun.json("status") == {"running": False}


@pytest.mark.docker_command
def test_a_killed_broker_takes_its_pool_along_and_is_replaced(new_ctrun):
    ctrun = new_ctrun()
    ctrun.ok("warm", "-p", ctrun.profile("two", "pool: {size: 2}"))
    assert len(containers_of(ctrun)) == 2
    os.kill(ctrun.json("status")["pid"], signal.SIGKILL)
    wait_until(lambda: containers_of(ctrun) == [])
    assert ctrun.ok("run", "echo", "again") == "again\n"


def test_no_daemon_leaves_no_broker_and_no_container(new_ctrun):
    ctrun = new_ctrun()
    result = ctrun.json("exec", "--no-daemon", "-c", "print(1)")
    assert (result["stdout"], result["warm"]) == ("1\n", False)
    assert not container_exists(result["sandbox_id"])
    assert ctrun.json("status") == {"running": False}


def test_a_home_too_long_for_a_socket_address(new_ctrun, tmp_path):
    ctrun = new_ctrun(CTRUN_HOME=str(tmp_path / ("long" * 40)))
    assert ctrun.json("session ls") == []


def test_a_socket_folder_that_others_can_write_is_refused(new_ctrun):
    ctrun = new_ctrun()
    (ctrun.home / "run").mkdir()
    (ctrun.home / "run").chmod(0o777)
    assert b"is not yours alone" in ctrun("run", "true").stderr
    (ctrun.home / "run").chmod(0o700)


@pytest.mark.parametrize(
    ("words", "code", "says"),
    [
        (["exec", "missing.py"], "not_found", "missing.py"),
        (["exec", "/"], "is_directory", "directory"),
        (["exec"], "usage", "nothing to run"),
        (["exec", "--lang", "pyhton", "-c", "1"], "language", "python"),
        (["exec", "-p", "strcit", "-c", "1"], "profile", "strict"),
        (["exec", "--memroy", "1g", "-c", "1"], "usage", '"--memory"'),
        (["exec", "--memory", "512", "-c", "1"], "usage", "unit"),
        (["exec", "--pull", "sometimes", "-c", "1"], "usage", "missing, never or always"),
        (["exec", "-e", "NOT_SET_ANYWHERE", "-c", "1"], "usage", "NOT_SET_ANYWHERE=VALUE"),
        (["exec", "-f", "missing.csv", "-c", "1"], "not_found", "missing.csv"),
        (["exec", "-o", "/etc/passwd/out", "-c", "1"], "not_found", "/etc/passwd/out"),
        (["exec", "--image", "absent", "--pull", "never", "-c", "1"], "image", "absent"),
        (["exec", "/dev/zero"], "too_large", "16 MiB"),
        (["run", "-p", "multi-user", "true"], "usage", "--session"),
        (["run", "--no-daemon", "-s", "a", "true"], "usage", "--no-daemon"),
        (["run", "-w", "nowhere", "true"], "not_found", "/work/nowhere"),
    ],
)
def test_bad_input_gets_one_line_and_125(ctrun, words, code, says):
    done = ctrun(*words)
    lines = done.stderr.decode().splitlines()
    assert (done.returncode, done.stdout, len(lines)) == (125, b"", 1), done
    assert lines[0].startswith("ctrun: ") and says in lines[0]
    result = ctrun.json(*words)
    assert (result["status"], result["error"]["code"]) == ("error", code)


def test_a_name_from_the_user_cannot_drive_the_terminal(ctrun):
    assert b"\\x1b[2J\\x0a.py" in ctrun("exec", "\x1b[2J\n.py").stderr


def test_output_that_cannot_be_written_is_an_error(ctrun):
    with (
        Path("/dev/full").open("wb") as full,
        ctrun.spawn("run", "echo", "x", stdout=full) as process,
    ):
        assert (process.wait(), b"No space left" in process.stderr.read()) == (125, True)


@pytest.mark.docker_command
def test_dry_run_runs_nothing(new_ctrun):
    ctrun = new_ctrun()
    out = ctrun.ok("exec", "--dry-run", "-p", "strict", "-c", "print('ran')")
    assert "memory      256 MiB" in out and "\ndocker run " in out and "ran\n" not in out
    assert containers_of(ctrun) == []


def test_every_command_has_help(ctrun):
    listing = ctrun.ok("--help").split("--help:\n")[1].split("\n\n")[0]
    commands = [line.split()[0] for line in listing.splitlines()]
    assert "exec" in commands
    for command in commands:
        assert f"Usage: ctrun {command}" in ctrun.ok(command, "--help")
