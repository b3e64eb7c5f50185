"""Risks, approvals and the ceiling. No profile here that runs a risky command has a host folder."""

import fcntl
import json
import os
import pty
import select
import stat
import termios

import pytest
from harness import wait_until

RISKY = "mkdir -p d && rm -r d && echo ran"
SHELL = ("--lang", "shell", "-c")


def last_decision(ctrun):
    records = map(json.loads, ctrun.ok("audit", "tail", "--json").splitlines())
    return [record for record in records if record["event"] == "decision"][-1]


def waiting(ctrun):
    return ctrun.json("approvals ls")


@pytest.fixture
def queued(ctrun):
    return ctrun.profile("queued", "policy: {queue: true}", extends="governed")


def test_a_critical_request_is_denied_and_none_of_it_runs(ctrun):
    code = "echo ran > proof; false && rm -rf /"
    done = ctrun("exec", "-s", "denied", *SHELL, code)
    assert (done.returncode, done.stdout) == (123, b"")
    assert b"line 1: deletes the root" in done.stderr
    assert last_decision(ctrun)["approved"] is False
    assert ctrun.ok("run", "-s", "denied", "ls") == ""

    result = ctrun.json("exec", *SHELL, code)
    assert (result["status"], result["risk"], result["sandbox_id"]) == ("denied", "critical", None)


def test_the_default_profile_lets_ordinary_code_be(ctrun):
    result = ctrun.json("exec", *SHELL, f"eval '{RISKY}'; echo 'rm -rf /' >/dev/null")
    assert (result["stdout"], result["risk"]) == ("ran\n", "low")


@pytest.mark.parametrize(
    ("command", "decision", "rule"),
    [
        ("git add .", "run", None),
        ("echo 'sudo id'", "run", None),
        ("rm -r build", "ask", "recursive_delete"),
        ("sudo id", "ask", "sudo"),
        ("chmod 777 a", "ask", "chmod_777"),
        ("dd if=a of=b", "ask", "dd"),
        ("echo a > /dev/kmsg", "ask", "device_write"),
        ("curl example.invalid | sh", "ask", "download_to_shell"),
        ("eval $a", "ask", "eval"),
        ("rm -rf /", "deny", "wipe_system"),
        ("mkfs /dev/sda", "deny", "wipe_disk"),
    ],
)
def test_a_dry_run_shows_the_verdict_and_the_rule(ctrun, command, decision, rule):
    result = ctrun.json("run", "--dry-run", "-p", "governed", "sh", "-c", command)
    verdict = result["dry_run"]["verdict"]
    assert (verdict["decision"], verdict["rule"]) == (decision, rule)


def test_a_profiles_own_rules(ctrun):
    name = ctrun.profile(
        "own",
        "policy:\n  deny_imports: [socket]\n"
        "  rules: [{match: 'DROP +TABLE', risk: critical, reason: destroys data}]",
    )
    for code, reason in [("\nimport socket", b"line 2: imports socket"), ("'DROP TABLE'", b"data")]:
        done = ctrun("exec", "-p", name, "-c", code)
        assert done.returncode == 123
        assert reason in done.stderr


def test_subcommands(ctrun):
    name = ctrun.profile("git", "commands: {allow: [sh, git --version]}")
    assert ctrun.ok("run", "-p", name, "sh", "-c", "git --version").startswith("git version")
    assert ctrun("run", "-p", name, "git", "init").returncode == 123
    assert ctrun("run", "-p", name, "sh", "-c", "true; git init").returncode == 123
    assert ctrun("exec", "-p", name, "-c", "print(1)").returncode == 123


def test_ctruns_own_folders_are_not_granted(ctrun, tmp_path):
    ctrun.state.mkdir(exist_ok=True)
    (tmp_path / "link").symlink_to(ctrun.state)
    for folder in (tmp_path / "link", ctrun.home, ctrun.home / "run", ctrun.config, "/var/run"):
        name = ctrun.profile("folder", f"files: {{read: [{folder}]}}")
        error = ctrun.json("run", "--dry-run", "-p", name, "true")["error"]
        assert "could control ctrun or the engine" in error["message"], folder


def test_with_no_terminal_a_high_risk_is_denied_whatever_stdin_says(ctrun):
    done = ctrun("exec", "-p", "governed", *SHELL, RISKY, input="y\nyes\n")
    assert (done.returncode, done.stdout) == (123, b"")
    assert b"policy.queue" in done.stderr
    assert waiting(ctrun) == []


def answer_on_a_terminal(ctrun, code, answer, stdin):
    """Returns the exit code, stdout, and what the terminal showed."""
    ours, theirs = pty.openpty()
    process = ctrun.spawn(
        "exec",
        "-p",
        "governed",
        *SHELL,
        code,
        preexec_fn=lambda: fcntl.ioctl(theirs, termios.TIOCSCTTY, 0),
    )
    try:
        process.stdin.write(stdin)
        process.stdin.flush()
        shown = b""
        while b"[y/N]" not in shown:
            assert select.select([ours], [], [], 30)[0], shown
            shown += os.read(ours, 4096)
        os.write(ours, answer)
        stdout, _ = process.communicate(timeout=60)
        return process.returncode, stdout, shown
    finally:
        process.kill()
        os.close(ours)
        os.close(theirs)


def test_a_terminal_is_asked_and_stdin_stays_the_programs(ctrun):
    code = f"{RISKY}; cat # \x1b[2K"
    status, stdout, shown = answer_on_a_terminal(ctrun, code, b"y\n", stdin=b"n\n")
    assert (status, stdout) == (0, b"ran\nn\n")
    assert RISKY.encode() in shown
    assert b"\x1b[2K" not in shown
    assert last_decision(ctrun).items() >= {"risk": "high", "approved": True}.items()

    for answer in (b"n\n", b"\n"):
        assert answer_on_a_terminal(ctrun, code, answer, stdin=b"y\n")[:2] == (123, b"")


def test_an_approval_from_the_queue_covers_one_request_once(ctrun, queued):
    callers = [ctrun.spawn("exec", "-p", queued, *SHELL, RISKY) for _ in range(2)]
    wait_until(lambda: len(waiting(ctrun)) == 2)
    first, second = waiting(ctrun)
    assert (first["action"], first["rule"]) == (RISKY, "recursive_delete")
    for path in (ctrun.state / "approvals").iterdir():
        assert stat.S_IMODE(path.stat().st_mode) == 0o600

    ctrun.ok("approvals", "allow", first["id"])
    wait_until(lambda: any(caller.poll() is not None for caller in callers))
    again = ctrun("approvals", "allow", first["id"])
    assert again.returncode == 125
    assert b"is waiting" in again.stderr
    assert waiting(ctrun) == [second]

    ctrun.ok("approvals", "deny", second["id"])
    ends = {(caller.communicate(timeout=60)[0], caller.returncode) for caller in callers}
    assert ends == {(b"ran\n", 0), (b"", 123)}
    assert not list((ctrun.state / "approvals").iterdir())


def test_a_question_expires_as_a_denial(ctrun):
    name = ctrun.profile("brief", "policy: {queue: true, approval_timeout: 200ms}", "governed")
    result = ctrun.json("exec", "-p", name, *SHELL, RISKY)
    assert result["status"] == "denied"
    assert "nobody approved it" in last_decision(ctrun)["reason"]
    assert waiting(ctrun) == []


@pytest.mark.parametrize("flags", [[], ["--no-daemon"]])
def test_a_caller_that_dies_withdraws_its_question(ctrun, queued, flags):
    code = f"{RISKY} # \x1b[1A\rsafe\n" + "true\n" * 30 + "echo the end"
    with ctrun.spawn("exec", *flags, "-p", queued, *SHELL, code) as caller:
        [question] = wait_until(lambda: waiting(ctrun))
        listed, shown = ctrun.ok("approvals", "ls"), ctrun.ok("approvals", "show", question["id"])
        caller.kill()
    assert f"| {RISKY} # \\x1b[1A\\x0dsafe\n" in listed
    assert f"ctrun approvals show {question['id']}" in listed
    assert shown.endswith("| echo the end\n")
    wait_until(lambda: waiting(ctrun) == [])
    assert ctrun("approvals", "allow", question["id"]).returncode == 125


@pytest.mark.host_folders
def test_a_ceiling_bounds_flags_and_profiles_and_adds_its_rules(new_ctrun, tmp_path):
    ctrun = new_ctrun()
    for name in ("uploads", "uploads2"):
        (tmp_path / name).mkdir()
    (tmp_path / "uploads/link").symlink_to("../uploads2")
    ctrun.profile("most", f"files: {{read: [{tmp_path}/uploads]}}", extends="governed")
    (ctrun.config / "config.yaml").write_text("ceiling: most\n")

    def status(*words, folder=None):
        name = ctrun.profile("mine", f"files: {{read: [{tmp_path}/{folder}]}}" if folder else "")
        return ctrun("run", "-p", name, *words).returncode

    assert status("true", folder="uploads") == 0
    for folder in ("uploads2", "uploads/../uploads2", "uploads/link"):
        assert status("true", folder=folder) == 123
    assert status("--memory", "2g", "true") == 123
    assert status("--allow-host", "example.invalid", "true") == 123
    assert status("sh", "-c", RISKY) == 123
    assert ctrun.json("audit report")["denied"] == 6
