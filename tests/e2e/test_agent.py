"""`ctrun agent` against scripted models, with real sandboxes."""

import hashlib
import json
import os
import pty
import signal
import stat
import subprocess
from pathlib import Path

import pytest
from harness import CTRUN, Ctrun, wait_until
from model_server import KEY, NO_ACCOUNT, Fail, Hang, ModelServer, Raw, Say

APIS = pytest.mark.parametrize("api", ["openai", "anthropic"])


@pytest.fixture(scope="module")
def ctrun(tmp_path_factory):
    instance = Ctrun(tmp_path_factory.mktemp("home"), **NO_ACCOUNT)
    yield instance
    instance.close()


def python(code):
    return ("run_code", {"code": code})


def shell(line):
    return ("run_command", {"command": line})


def play(ctrun, script, *flags, api="openai", task="Do it", **options):
    with ModelServer(*script) as server:
        return ctrun(*server.command(api), *flags, task, **options), server


def sessions(ctrun):
    return [session["name"] for session in ctrun.json("session ls")]


@APIS
def test_works_on_files_and_gives_back_what_it_made(ctrun, tmp_path, api):
    (tmp_path / "in.txt").write_text("20 22")
    total = "n = sum(map(int, open('in.txt').read().split())); print(n, file=open('sum', 'w'))"
    script = [
        Say("Adding.", [python(total), ("write_file", {"path": "a/b.md", "content": "note"})]),
        Say(calls=[("read_file", {"path": "sum"})]),
        Say("It is 42.\nDone."),
    ]
    before = sessions(ctrun)
    flags = ["-f", "in.txt", "-o", "out", "--price", "big=2,10"]
    done, server = play(ctrun, script, *flags, api=api, cwd=tmp_path)
    assert (done.returncode, done.stdout) == (0, b"It is 42.\nDone.\n"), done
    assert "42" in server.heard(2)
    made = {p.name: p.read_text() for p in (tmp_path / "out").rglob("*") if p.is_file()}
    assert made == {"sum": "42\n", "b.md": "note"}
    assert done.stderr.endswith(b"ctrun: 3 steps, 3000 tokens in, 600 out, $0.0120\n")
    assert sessions(ctrun) == before


def test_denials_and_mistakes_go_back_to_the_model(ctrun):
    calls = [
        shell("mkdir kept"),
        shell("rm -rf kept"),
        ("run_code", {"code": "print(1)", "timeout": 3600}),
        ("run_code", {"code": "print(1)", "profile": "coding"}),
        ("run_code", "{not json"),
        ("launch", {}),
        shell("ls"),
    ]
    done, server = play(ctrun, [Say(calls=calls), Say("No.")])
    assert done.returncode == 0, done
    results = [m["content"] for m in server.requests[1].body["messages"] if m["role"] == "tool"]
    words = ["approval", "timeout", "profile", "JSON", "launch", "kept"]
    assert all(word in text for word, text in zip(words, results[1:], strict=True)), results
    assert "rm -rf kept" in Path(ctrun.ok("audit", "path").strip()).read_text()


def test_a_person_at_the_terminal_can_approve(ctrun):
    ours, theirs = pty.openpty()
    with ModelServer(Say(calls=[shell("rm -rf x; echo gone$?")]), Say("Done.")) as server:
        words = ["setsid", "--ctty", "--wait", CTRUN, *server.command(), "Clean up"]
        with subprocess.Popen(words, stdin=theirs, env=ctrun.env) as agent:
            os.close(theirs)
            shown = b""
            while b"[y/N]" not in shown:
                shown += os.read(ours, 4096)
            os.write(ours, b"y\n")
    os.close(ours)
    assert agent.returncode == 0
    assert "gone0" in server.heard(1)


@pytest.mark.parametrize("by_flag", [True, False])
def test_runs_fenced_blocks_where_there_are_no_tools(ctrun, by_flag):
    refusal = [] if by_flag else [Fail(400, "big does not support tools")]
    answer = 'Here:\n```json\n{"n": 42}\n```'
    script = [
        *refusal,
        Say("```py\nprint(6 * 7)\n```\n```bash\necho $((5 * 11))\n```"),
        Say(answer),
    ]
    done, server = play(ctrun, script, *["--no-tools"] * by_flag)
    assert (done.returncode, done.stdout.decode()) == (0, answer + "\n"), done
    last = server.requests[-1].body
    assert "tools" not in last
    assert [m["role"] for m in last["messages"]] == ["system", "user", "assistant", "user"]
    assert "42" in server.heard(-1) and "55" in server.heard(-1)


def test_a_later_task_goes_on_from_the_step_limit(ctrun):
    busy = Say(calls=[python("print(6 * 7)")])
    done, server = play(
        ctrun, [busy] * 3, "-s", "../talk", "--max-steps", 2, "--json", task="First"
    )
    result = json.loads(done.stdout)
    assert (done.returncode, result["status"], result["steps"]) == (1, "step_limit", 2)
    assert (result["input_tokens"], result["cost"], result["answer"]) == (2000, None, None)
    assert len(server.requests) == 2
    saved = ctrun.state / "conversations" / f"{hashlib.sha256(b'../talk').hexdigest()}.json"
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600

    _, server = play(ctrun, [Say("Yes.")], "-s", "../talk", api="anthropic", task="Second")
    turns = server.requests[0].body["messages"]
    assert [turn["role"] for turn in turns] == ["user", "assistant"] * 2 + ["user"]
    assert [block["type"] for block in turns[-1]["content"]] == ["tool_result", "text"]

    future = saved.read_text().replace('"version":1', '"version":2')
    saved.write_text(future)
    done, _ = play(ctrun, [], "-s", "../talk")
    assert (done.returncode, saved.read_text()) == (125, future)
    assert b"--forget" in done.stderr
    _, server = play(ctrun, [Say("Yes.")], "-s", "../talk", "--forget", task="Third")
    assert "First" not in json.dumps(server.requests[0].body)

    ctrun.ok("session", "rm", "../talk")
    assert not saved.exists()
    _, server = play(ctrun, [Say("Yes.")], "-s", "../talk")
    assert "Third" not in json.dumps(server.requests[0].body)


def test_retries_and_then_falls_back(ctrun):
    script = [Fail(429, headers={"Retry-After": "1"}), Fail(529), Say("Hello.")]
    flags = ["--retries", 1, "--fallback-model", "small", "--price", "small=1,5", "--json"]
    done, server = play(ctrun, script, *flags)
    assert [r.body["model"] for r in server.requests] == ["big", "big", "small"]
    assert b"retrying in 1s" in done.stderr
    result = json.loads(done.stdout)
    assert (result["answer"], result["model"], result["cost"]) == ("Hello.", "small", 0.002)


@pytest.mark.parametrize(
    ("step", "flags", "words"),
    [
        (Fail(400, "too long"), [], "400: too long"),
        (Fail(429, headers={"Retry-After": "3600"}), [], "come back in 1h"),
        (Fail(307, headers={"Location": "/elsewhere"}), [], "redirects"),
        (Raw(b"<html>\x1b[2J"), [], "<html>\\x1b"),
        (Raw(b'{"choices": []}'), [], "check --api"),
        (Raw(b" " * 5_000_000), [], "over 4 MiB"),
        (Say(calls=[shell("ls")], cut=True), [], "--max-tokens"),
        (Say(), [], "empty"),
        (Hang(), ["--request-timeout", "500ms", "--retries", 0], "--request-timeout"),
    ],
    ids=range(9),
)
def test_a_hopeless_reply_ends_the_task_at_once(ctrun, step, flags, words):
    done, server = play(ctrun, [step], "-s", "faults", *flags)
    assert (done.returncode, done.stdout, len(server.requests)) == (125, b"", 1)
    assert words in done.stderr.decode()


@pytest.mark.parametrize("limit", [("--request-rate", "1/h"), ("--token-rate", "1500/h")])
def test_a_rate_holds_back_the_next_request(ctrun, limit):
    with ModelServer(Say(calls=[("list_files", {})]), Say("Done.")) as server:
        agent = ctrun.spawn(*server.command(), "-s", "faults", "--forget", *limit, "Look")
        assert any(b"waiting" in line and limit[0].encode() in line for line in agent.stderr)
        agent.send_signal(signal.SIGINT)
        agent.communicate()
    assert (agent.returncode, len(server.requests)) == (130, 1)


def test_ctrl_c_ends_a_request_and_removes_the_sandbox(ctrun):
    before = sessions(ctrun)
    with ModelServer(Hang()) as server:
        agent = ctrun.spawn(*server.command(), "--json", "Wait")
        wait_until(lambda: server.requests)
        agent.send_signal(signal.SIGINT)
        assert json.loads(agent.communicate()[0])["status"] == "cancelled"
    assert (agent.returncode, sessions(ctrun)) == (130, before)


def test_ctrl_c_in_a_run_leaves_a_conversation_that_can_go_on(ctrun):
    with ModelServer(Say(calls=[shell("touch began; sleep 25"), shell("touch next")])) as server:
        agent = ctrun.spawn(*server.command(), "-s", "paused", "Wait")
        wait_until(lambda: server.requests and "began" in ctrun.ok("run", "-s", "paused", "ls"))
        assert b"another agent" in play(ctrun, [], "-s", "paused")[0].stderr
        agent.send_signal(signal.SIGINT)
        agent.communicate()
    assert (agent.returncode, ctrun.ok("run", "-s", "paused", "ls")) == (130, "began\n")
    _, server = play(ctrun, [Say("Yes.")], "-s", "paused")
    roles = [message["role"] for message in server.requests[0].body["messages"]]
    assert roles == ["system", "user", "assistant", "tool", "tool", "user"]


def test_the_terminal_gets_only_text(ctrun):
    hostile = "a\x1b]0;x\x07\r\u202eb"
    script = [Say(hostile, [python("print('\\x1b[2J')"), (hostile, {})]), Say(hostile + "\n\tc")]
    done, _ = play(ctrun, script, "-s", "faults")
    assert done.stdout == rb"a\x1b]0;x\x07\x0d\xe2\x80\xaeb" + b"\n\tc\n"
    assert not set("\x1b\x07\r\u202e") & set(done.stderr.decode())


@APIS
def test_the_key_goes_into_one_header_and_nowhere_else(new_ctrun, tmp_path, api):
    ctrun = new_ctrun(**NO_ACCOUNT)
    env = {"OPENAI_API_KEY": KEY, "ANTHROPIC_API_KEY": KEY, "COPY": KEY, "CONTROL": "seen"}
    script = [Say(KEY, [shell(f"echo {KEY} | tee f; env")]), Fail(401, "x" * 385 + KEY)]
    with ModelServer(*script) as server, ModelServer() as proxy:
        env["http_proxy"], env["no_proxy"] = proxy.url("anthropic"), ""
        done = ctrun(*server.command(api), "-s", "s", "-o", tmp_path, f"Use {KEY}", env=env)
    assert (done.returncode, proxy.requests) == (125, [])
    assert (tmp_path / "f").exists()
    first, second = server.requests
    assert [value.split()[-1] for value in first.headers.values()].count(KEY) == 1
    assert "PATH=" in server.heard(1)

    broker = Path(f"/proc/{ctrun.json('status')['pid']}/environ").read_bytes()
    assert b"CONTROL=seen" in broker
    kept = [path.read_bytes() for path in ctrun.state.rglob("*") if path.is_file()]
    assert sum(b"echo ***" in content for content in kept) >= 2
    for place in [done.stdout, done.stderr, broker, json.dumps(second.body).encode(), *kept]:
        assert KEY[:12].encode() not in place


def test_the_key_is_not_let_in_by_a_flag(ctrun, tmp_path):
    (tmp_path / ".env").write_text("#" * (256 * 1024 - 5) + KEY)
    for flags in [("-f", f"{tmp_path}:in"), ("-p", ctrun.profile("leaky", f"env: {{K: {KEY}}}"))]:
        done, server = play(ctrun, [], *flags, env={"OPENAI_API_KEY": KEY})
        assert (done.returncode, server.requests) == (125, [])
        assert b"API key" in done.stderr and KEY.encode() not in done.stderr


def test_defaults_come_from_a_file(new_ctrun):
    ctrun = new_ctrun(**NO_ACCOUNT)
    ctrun.config.mkdir(exist_ok=True)
    file = ctrun.config / "agent.yaml"
    with ModelServer(Say("Hi.")) as s:
        text = f"\ufeffmodel: a\r\nbase_url: {s.url()}/\r\nprice: ['b=1,0']\r\n"
        file.write_text(text)
        result = ctrun.json("agent", "-m", "b", "-", input="From stdin")
        assert (result["model"], result["cost"]) == ("b", 0.001)
        assert s.requests[0].path == "/v1/chat/completions"
        assert "From stdin" in s.heard(0)
        file.write_text(text + "max_step: 3\n")
        assert b'agent.yaml:4: unknown key "max_step"; did you' in ctrun("agent", "x").stderr


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--api", "other"], "openai or anthropic"),
        (["--max-steps", "0"], "--max-steps"),
        (["--token-rate", "5"], "600/m"),
        (["-f", "/no/such"], "/no/such"),
        (["-p", "nope"], "nope"),
        (["-s", ""], "session"),
        (["two"], "one task"),
    ],
)
def test_bad_input_costs_no_request(ctrun, flags, words):
    done, server = play(ctrun, [], *flags)
    assert (done.returncode, server.requests, done.stderr.count(b"\n")) == (125, [], 1)
    assert words in done.stderr.decode()
