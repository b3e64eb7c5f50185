"""`ctrun selftest` passes on real sandboxes, and each of its checks fails on one that is weak."""

import json
import signal
import socketserver
import subprocess
import threading
from pathlib import Path

import pytest
from harness import BUILD, wait_until
from markers import BACKENDS, marked
from process_world import stand_in

pytest_plugins = ["process_world"]

PROMISES_ALL = """
files: {{read: [{folder}]}}
network: {{allow: [example.invalid]}}
commands: {{allow: [ls], children: false}}
"""
# Bubblewrap always sets the first, and a process sandbox does not promise the second.
NOT_WEAKENED = {"new_privileges", "cpus"}


def outcomes(report):
    return {row["name"]: row["outcome"] for row in report["checks"]}


def named(report, outcome):
    return {name for name, found in outcomes(report).items() if found == outcome}


def assert_passes(report):
    failed = [row for row in report["checks"] if row["outcome"] not in ("held", "not_applicable")]
    assert (report["status"], report["error"], failed) == ("ok", None, [])
    assert report["held"] >= 25
    assert all(row["evidence"] for row in report["checks"])


def bypass_records(ctrun):
    lines = Path(ctrun.ok("audit", "path").strip()).read_text().splitlines()
    return [record for record in map(json.loads, lines) if record["event"] == "selftest_bypass"]


@pytest.mark.parametrize("profile", [marked("chatbot", "process_tier"), "code-exec", "multi-user"])
def test_shipped_profile_holds(ctrun, profile):
    # Each probe starts a sandbox, and a pod takes seconds.
    assert_passes(ctrun.json("selftest", "-p", profile, timeout=900))
    assert ctrun.json("session ls") == []
    assert bypass_records(ctrun) == []


@pytest.mark.parametrize("backend", BACKENDS)
def test_every_promise_is_checked_with_no_interpreter_allowed(ctrun, open_folder, backend):
    body = PROMISES_ALL.format(folder=open_folder) + f"backend: {backend}"
    report = ctrun.json("selftest", "-p", ctrun.profile(backend, body, extends="api-agent"))
    assert_passes(report)
    assert named(report, "not_applicable") - {"foreign_abi"} == (
        {"cpus"} if backend == "process" else set()
    )


class AgreeingProxy(socketserver.StreamRequestHandler):
    def handle(self):
        self.rfile.readline()
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")


@pytest.mark.process_tier
def test_every_check_fails_in_a_weak_sandbox(new_ctrun, open_folder):
    for name in ("shared", "listed", "home"):
        (open_folder / name).mkdir()
        (open_folder / name).chmod(0o777)
    ctrun = new_ctrun(PATH=stand_in(open_folder, "wide_open"), HOME=str(open_folder / "home"))
    body = PROMISES_ALL.format(folder=open_folder / "listed") + "pool: {size: 0}"
    profile = ctrun.profile("weak", body, extends="api-agent")

    with socketserver.TCPServer(("127.0.0.1", 0), AgreeingProxy) as proxy:
        (open_folder / "proxy").write_text(f"http://127.0.0.1:{proxy.server_address[1]}")
        threading.Thread(target=proxy.handle_request, daemon=True).start()
        done = ctrun("selftest", "--json", "-p", profile)

    report = json.loads(done.stdout)
    assert (done.returncode, report["status"]) == (1, "bypassed")
    spared = {row["name"]: row for row in report["checks"] if row["outcome"] != "bypassed"}
    # Not every kernel has these two.
    assert set(spared) - {"foreign_abi", "io_uring"} == NOT_WEAKENED, spared

    records = bypass_records(ctrun)
    assert {record["action"].split(":")[0] for record in records} == named(report, "bypassed")
    assert {record["risk"] for record in records} == {"critical"}
    ctrun.ok("audit", "verify")
    assert list((open_folder / "home").iterdir()) == []


@pytest.mark.parametrize("check", sorted(NOT_WEAKENED))
@pytest.mark.no_target
def test_remaining_check_fails_unconfined(check):
    command = [BUILD / "libexec/ctrun/ctrun-probe", "millicpus=1", check]
    assert f"{check}\tbypassed\t" in subprocess.check_output(command, text=True)


@pytest.mark.process_tier
def test_table_shows_evidence(ctrun):
    table = ctrun.ok("selftest", "-p", "api-agent")
    [row] = [line for line in table.splitlines() if line.startswith("root_write")]
    assert " held " in row
    assert row.endswith("Read-only file system")
    assert " 0 bypassed" in table.splitlines()[-1]


@pytest.mark.process_tier
def test_sandbox_that_is_refused_is_an_error_not_a_pass(new_ctrun, open_folder):
    done = new_ctrun(PATH=stand_in(open_folder, "with_network"))("selftest", "-p", "chatbot")
    assert (done.returncode, done.stdout) == (125, b"")
    assert b"network isolation" in done.stderr


@pytest.mark.no_target
def test_unknown_profile(ctrun):
    report = ctrun.json("selftest", "-p", "chatbto")
    assert report["error"]["code"] == "profile"
    assert "chatbot" in report["error"]["message"]


@pytest.mark.process_tier
def test_interrupt_leaves_nothing_planted(new_ctrun, tmp_path):
    ctrun = new_ctrun(HOME=str(tmp_path))
    running = ctrun.spawn("selftest", "-p", "chatbot")
    [planted] = wait_until(lambda: list(tmp_path.iterdir()))
    running.send_signal(signal.SIGINT)
    running.communicate()
    assert running.returncode == 130
    assert not planted.exists()
    assert not Path("/tmp", planted.name[1:]).exists()
    assert ctrun.json("session ls") == []
