"""`ctrun batch`: lines in, results out."""

import json
import os
import pty
import signal

from batch_jobs import as_lines, column, parse, run_batch
from harness import container_exists, wait_until

# Its "compiler" stamps the program, so that each compilation shows in the output.
STAMPED = """\
stamped:
  images: [ctrun/python]
  extensions: [.stamped]
  compile:
    - sh
    - -ec
    - 'sh -n $0; (echo "echo $(date +%s%N)"; cat $0) >$1/program'
    - "{file}"
    - "{build}"
  run: [sh, "{build}/program"]
"""


def test_each_job_gets_a_fresh_sandbox_and_its_own_inputs(ctrun, tmp_path):
    (tmp_path / "hello.sh").write_text('echo "$1 $A $B"; cat data.txt')
    (tmp_path / "data.txt").write_text("from the host")
    jobs = [
        {"id": "slow", "code": "import time; time.sleep(9)", "timeout": 0.3},
        {"id": 7, "file": "hello.sh", "args": ["x"], "env": {"B": "job"}, "files": ["data.txt"]},
        {"command": "cat - d/b", "stdin": "in ", "files": {"d/b": {"base64": "Ymlu"}}},
    ]
    results = run_batch(ctrun, jobs, "-j", "3", "-e", "A=flag", "-e", "B=flag", cwd=tmp_path)
    assert column(results, "id") == ["slow", 7, None]
    assert column(results, "status") == ["timeout", "ok", "ok"]
    assert column(results, "stdout") == ["", "x flag job\nfrom the host", "in bin"]
    assert len(set(column(results, "sandbox_id"))) == 3


def test_bad_lines_get_their_numbers_and_the_rest_go_on(ctrun):
    text = (
        '\ufeff{"code": "print(1)"}\r\n\r\n  \n{"code": \r\n{"id": "t", "code": "", "timout": 1}\n'
        + "x" * (64 * 2**20 + 1)
        + '\n{"code": "", "lang": "pyton"}\n{"code": "print(2)"}'
    )
    results = parse(ctrun.ok("batch", "--reuse", "-j1", "-", input=text))
    assert column(results, "line") == [1, 4, 5, 6, 7, 8]
    assert column(results, "status") == ["ok", "error", "error", "error", "error", "ok"]
    assert results[1]["error"]["message"].startswith("line 4: not valid JSON")
    assert results[2]["id"] == "t"
    assert 'did you mean "timeout"' in results[2]["error"]["message"]
    assert results[3]["error"]["code"] == "too_large"
    assert results[5]["stdout"] == "2\n"


def test_what_no_job_could_survive_is_said_once(ctrun, new_ctrun, tmp_path):
    jobs = as_lines(*[{"code": ""}] * 50)
    for words, text, message in [
        (["--memory", "12", "-"], jobs, "is not a size"),
        (["-j", "0", "-"], jobs, "-j takes"),
        ([tmp_path / "missing"], "", "cannot read"),
        ([tmp_path], "", "Is a directory"),
        (["-"], jobs.encode("utf-16"), "UTF-16"),
    ]:
        done = ctrun("batch", *words, input=text)
        assert (done.returncode, done.stdout, done.stderr.count(b"\n")) == (125, b"", 1)
        assert message in done.stderr.decode()

    stranded = new_ctrun(DOCKER_HOST=f"unix://{tmp_path}/none", KUBECONFIG=f"{tmp_path}/none")
    done = stranded("batch", "-j1", "-", input=jobs)
    assert done.returncode == 125
    assert [result["error"]["code"] for result in parse(done.stdout)] == ["engine_unavailable"]


def test_cases_are_compiled_once_and_end_with_their_job(ctrun):
    ctrun.config.mkdir(exist_ok=True)
    (ctrun.config / "languages.yaml").write_text(STAMPED)
    cases = [{"stdin": "a"}, {"stdin": "b"}, {}]
    jobs = [
        {"lang": "stamped", "code": "cat - f; echo spoilt >f", "files": {"f": "!"}, "cases": cases},
        {"lang": "stamped", "code": "if", "cases": cases},
        {"lang": "stamped", "code": ""},
    ]
    results = run_batch(ctrun, jobs, "-j1")
    assert [result.get("case") for result in results] == [0, 1, 2, 0, 1, 2, None]
    stamps, outputs = zip(*(result["stdout"].split() for result in results[:3]), strict=True)
    assert (len(set(stamps)), outputs) == (1, ("a!", "b!", "!"))
    assert column(results[3:], "status") == ["compile_error"] * 3 + ["ok"]
    assert len(set(column(results[3:6], "run_id"))) == 1
    assert len(set(column(results, "sandbox_id"))) == 3

    twice = run_batch(ctrun, [{"lang": "stamped", "code": ""}] * 2, "-j1", "--reuse")
    assert len(set(column(twice, "sandbox_id"))) == 1
    assert len(set(column(twice, "stdout"))) == 2


def test_a_pipe_is_answered_at_once_and_an_interrupt_keeps_what_is_done(ctrun):
    with ctrun.spawn("batch", "--reuse", "-j2", "-") as batch:

        def send(*jobs):
            batch.stdin.write(as_lines(*jobs).encode())
            batch.stdin.flush()

        send({"code": "print(1)"})
        first = json.loads(batch.stdout.readline())
        runs = ctrun.json("status")["runs"]
        send({"code": "import time; time.sleep(99)"}, {"code": "print(3)"})
        wait_until(lambda: ctrun.json("status")["runs"] > runs)
        batch.send_signal(signal.SIGINT)
        assert batch.wait() == 130
        rest = parse(batch.stdout.read())
    assert column([first, *rest], "stdout") == ["1\n", "3\n"]
    wait_until(lambda: ctrun.json("status")["active"] == 0)
    wait_until(lambda: not any(map(container_exists, column([first, *rest], "sandbox_id"))))


def test_it_stops_when_nobody_reads(ctrun):
    with ctrun.spawn("batch", "-j1", "-") as batch:
        batch.stdout.close()
        batch.stdin.write(b"not a job\n")
        batch.stdin.flush()
        assert batch.wait() == 128 + signal.SIGPIPE


def test_only_a_terminal_gets_a_bar_and_a_summary(ctrun, tmp_path):
    jobs = tmp_path / "jobs.jsonl"
    jobs.write_text(as_lines({"code": ""}, {"code": "exit(3)"}))
    assert ctrun("batch", "--reuse", "-j1", jobs).stderr == b""

    ours, theirs = pty.openpty()
    ctrun.env["TERM"] = "xterm"
    with ctrun.spawn("batch", "--reuse", "-j1", jobs, stderr=theirs) as batch:
        assert len(parse(batch.stdout.read())) == 2
    os.write(theirs, b"\0")
    shown = b""
    while not shown.endswith(b"\0"):
        shown += os.read(ours, 1 << 16)
    assert b"%" in shown
    assert b"ctrun: 2 results in " in shown
    assert b": 1 ok, 1 exit" in shown
