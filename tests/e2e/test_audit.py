"""The audit log as the broker writes it, and `ctrun audit` on a log that ctrun 0.1 wrote."""

import hashlib
import json
import os
import shutil
import signal
import stat
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from harness import wait_until

FIXTURE = Path(__file__).parent / "fixtures" / "audit-v1"


def log_path(ctrun):
    return Path(ctrun.ok("audit", "path").strip())


def records(ctrun):
    return [json.loads(line) for line in log_path(ctrun).read_text().splitlines()]


@pytest.fixture
def stored(new_ctrun):
    ctrun = new_ctrun()
    shutil.copytree(FIXTURE, ctrun.state / "audit")
    return ctrun


def test_a_run_leaves_a_decision_and_an_outcome_but_no_secret_or_output(ctrun):
    code = "import os\npassword = 'hunter2'\nprint(os.environ['A'] == 'swordfish', 'out' + 'put')\n"
    code += "# padding\n" * 10
    result = ctrun.json("exec", "-e", "A=swordfish", "-c", code, env={"TZ": "Asia/Tokyo"})
    assert result["stdout"] == "True output\n"

    decision, outcome = (r for r in records(ctrun) if r["run_id"] == result["run_id"])
    assert decision["action"] == code.replace("hunter2", "***").replace("swordfish", "***")[:100]
    assert decision["code_sha256"] == hashlib.sha256(code.encode()).hexdigest()
    assert (decision["risk"], decision["approved"], decision["profile"]) == (
        "low",
        True,
        "code-exec",
    )
    assert abs(datetime.fromisoformat(decision["timestamp"]) - datetime.now(UTC)) < timedelta(
        minutes=10
    )
    for key in ("status", "cpu_ms", "peak_memory_bytes", "stdout_bytes"):
        assert outcome[key] == result[key]

    path = log_path(ctrun)
    assert not [word for word in ("hunter2", "swordfish", "output") if word in path.read_text()]
    assert [stat.S_IMODE(p.stat().st_mode) for p in (path, path.parent)] == [0o600, 0o700]


def test_the_decision_comes_before_the_run_and_outlasts_a_killed_broker(new_ctrun):
    ctrun = new_ctrun()
    with ctrun.spawn("run", "sh", "-c", "echo started; sleep 60") as caller:
        assert caller.stdout.readline() == b"started\n"
        assert [record["event"] for record in records(ctrun)] == ["decision"]
        os.kill(ctrun.json("status")["pid"], signal.SIGKILL)
    with log_path(ctrun).open("a") as log:
        log.write('{"version":1,"seq":2,"timest')
    assert ctrun.json("audit verify")["intact"]

    ctrun.ok("run", "true")
    assert [record["event"] for record in records(ctrun)] == ["decision", "decision", "outcome"]
    assert ctrun.json("audit verify")["intact"]


@pytest.mark.host_folders
def test_no_record_means_no_run(new_ctrun, tmp_path):
    ctrun = new_ctrun()
    tmp_path.chmod(0o777)
    name = ctrun.profile("writes", f"files: {{write: [{tmp_path}]}}")
    command = ("-p", name, "touch", tmp_path / "proof")
    log_path(ctrun).mkdir(parents=True)
    result = ctrun.json("run", *command)
    assert (result["status"], result["error"]["code"]) == ("error", "audit")
    assert str(log_path(ctrun)) in result["error"]["message"]
    assert not (tmp_path / "proof").exists()

    log_path(ctrun).rmdir()
    ctrun.ok("run", *command)
    assert (tmp_path / "proof").exists()


def test_separate_brokers_share_one_chain_and_a_tail_follows_a_rotation(new_ctrun):
    ctrun = new_ctrun()
    ctrun.ok("run", "--no-daemon", "true")
    with ctrun.spawn("audit", "tail", "-f", "--json") as tail:
        try:
            lines = [tail.stdout.readline() for _ in range(2)]
            callers = [ctrun.spawn("run", "--no-daemon", "true") for _ in range(4)]
            wait_until(lambda: log_path(ctrun).read_text().count("\n") > 2)
            log_path(ctrun).rename(log_path(ctrun).with_suffix(".jsonl.1"))
            assert [caller.communicate(timeout=60) for caller in callers] == [(b"", b"")] * 4
            lines += [tail.stdout.readline() for _ in range(8)]
        finally:
            tail.kill()
    assert [json.loads(line)["seq"] for line in lines] == list(range(1, 11))
    assert ctrun.json("audit verify").items() >= {"intact": True, "records": 10}.items()


def test_a_stored_log_follows_the_documented_format_and_can_be_continued(stored):
    assert stored("exec", "--lang", "shell", "-c", "false && rm -rf /").returncode == 123
    previous = "0" * 64
    for seq, line in enumerate(log_path(stored).read_bytes().splitlines(), 1):
        record = json.loads(line)
        assert (record["version"], record["seq"], record["prev"]) == (1, seq, previous)
        previous = hashlib.sha256(line.rpartition(b',"hash":')[0]).hexdigest()
        assert record["hash"] == previous
    assert stored.json("audit verify") == {
        "intact": True,
        "records": 12,
        "hash": previous,
        "problem": None,
    }


def test_report(stored):
    log = records(stored)
    outcomes = [record for record in log if record["event"] == "outcome"]
    report = stored.json("audit report")
    assert (report["requests"], report["denied"], report["success_rate"]) == (7, 3, 0.5)
    assert report["statuses"] == {"ok": 2, "exit": 1, "timeout": 1}
    assert report["risks"] == {"low": 4, "high": 1, "critical": 2}
    assert report["peak_cpu_ms"] == max(record["cpu_ms"] for record in outcomes)
    assert report["peak_memory_bytes"] == max(record["peak_memory_bytes"] for record in outcomes)
    assert report["recent"] == [record for record in log if record["event"] == "decision"]
    assert "Success rate       50.0%" in stored.ok("audit", "report")

    def count(*flags):
        return stored.json("audit report", *flags)["records"]

    middle = log[4]["timestamp"]
    in_tokyo = datetime.fromisoformat(middle) + timedelta(hours=9)
    assert (count("--until", middle), count("--since", middle)) == (4, 7)
    assert count("--since", f"{in_tokyo:%Y-%m-%dT%H:%M:%S.%f}+09:00") == 7
    assert (count("--session", "alice"), count("--since", "36500d")) == (4, 11)
    for wrong in ("yesterday", "2027", "2027-02-30", "2027-01-02T25:00"):
        assert stored.json("audit report", "--since", wrong)["error"]["code"] == "usage"


@pytest.mark.parametrize("form", [[], ["--json"]])
@pytest.mark.parametrize("command", ["path", "tail", "report", "verify"])
def test_output_that_cannot_be_written_is_an_error(stored, command, form):
    with Path("/dev/full").open("wb") as full:
        caller = stored.spawn("audit", command, *form, stdout=full)
    _, said = caller.communicate(timeout=60)
    assert caller.returncode == 125
    assert b"No space left on device" in said


def test_tail_keeps_code_from_driving_the_terminal(stored):
    lines = stored.ok("audit", "tail", "-n", "100").splitlines()
    assert len(lines) == 11
    assert "\\x1b[2J" in lines[-1]
    assert stored.ok("audit", "tail", "-n", "2").splitlines() == lines[-2:]


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        (lambda lines: [lines[0].replace("true", "false"), *lines[1:]], ":1: record 1 was edited"),
        (lambda lines: lines[:3] + lines[4:], ":4: record 5 follows record 3"),
        (lambda lines: [*lines[:2], lines[3], lines[2], *lines[4:]], "record 4 follows record 2"),
        (lambda lines: lines[:3] + lines[2:], "record 3 follows record 3"),
        (lambda lines: [*lines[:3], "{}\n", *lines[3:]], ":4: this line is not a record"),
        (lambda lines: lines[2:], "the records before 3 are missing"),
        (lambda lines: lines[:-1], "records 11 to 11 are missing"),
        (lambda lines: [], "records 1 to 11 are missing"),
    ],
)
def test_verify_finds_tampering(stored, change, problem):
    path = log_path(stored)
    path.write_text("".join(change(path.read_text().splitlines(keepends=True))))
    done = stored("audit", "verify")
    assert done.returncode == 1
    assert problem in done.stderr.decode()


def test_verify_takes_word_of_an_archive_and_an_anchor(stored):
    path, anchor = log_path(stored), stored.json("audit verify")["hash"]
    lines = path.read_text().splitlines(keepends=True)
    path.write_text("".join(lines[2:]))
    stored.ok("audit", "verify", "--from", "3", "--anchor", anchor)

    path.write_text("".join(lines[:-1]))
    (path.parent / "head").unlink()
    assert '"head" is missing' in stored.json("audit verify")["problem"]
    stored("exec", "--lang", "shell", "-c", "false && rm -rf /")
    assert stored.json("audit verify")["intact"]
    assert not stored.json("audit verify", "--anchor", anchor)["intact"]
