"""`ctrun mcp`: the protocol, the tools and the server's life."""

import base64
import json
import signal
import subprocess

import pytest
from harness import wait_until
from mcp_wire import STATELESS, Server, text_of

FIVE = ["run_code", "run_command", "read_file", "write_file", "list_files"]
PNG = base64.b64encode(b"\x89PNG\r\n\x1a\n" + bytes(range(40))).decode()


@pytest.fixture(scope="module")
def server(ctrun):
    with Server(ctrun) as running:
        yield running


def sessions(ctrun):
    return {row["name"] for row in ctrun.json("session ls")}


def test_listing_the_tools_starts_nothing(new_ctrun):
    ctrun = new_ctrun()
    with Server(ctrun, "-p", "data-science", "-p", "strict") as server:
        tools = server.tools()
    assert not (ctrun.home / "run").exists()
    assert list(tools) == FIVE
    for fact in ("python", "javascript", "pandas", "No network", "2 GiB", "10s a call"):
        assert fact in tools["run_code"]["description"]
    choices = tools["write_file"]["inputSchema"]["properties"]["profile"]["enum"]
    assert choices == ["data-science", "strict"]


@pytest.mark.parametrize(
    ("asked", "agreed"), [("2024-11-05", "2024-11-05"), ("2099-01-01", "2025-11-25")]
)
def test_the_handshake_agrees_on_a_version(ctrun, asked, agreed):
    with Server(ctrun, version=asked) as server:
        assert server.greeting["protocolVersion"] == agreed


def test_the_stateless_revision_needs_no_handshake(ctrun):
    with Server(ctrun, version=STATELESS) as server:
        assert STATELESS in server.request("server/discover")["result"]["supportedVersions"]
        assert server.request("tools/list")["result"]["resultType"] == "complete"
        server.meta["_meta"]["io.modelcontextprotocol/protocolVersion"] = "2099-01-01"
        refusal = server.request("tools/list")["error"]
        assert refusal["code"] == -32022
        assert STATELESS in refusal["data"]["supported"]


@pytest.mark.parametrize(
    ("line", "request_id", "code"),
    [
        (b"{", None, -32700),
        (b"[]", None, -32600),
        (b'{"id":{},"method":"ping"}', None, -32600),
        (b'{"id":"a","method":"ping","params":{"text":"\\u0000"}}', "a", -32700),
        (b'{"id":7,"method":"ping","params":{"text":"\xff"}}', 7, -32700),
        (b'{"id":9007199254740993,"method":"prompts/list"}', 9007199254740993, -32601),
        (b'{"id":1,"method":"tools/call","params":{"name":"nothing"}}', 1, -32602),
        (b'{"id":1,"method":"tools/call","params":{"name":"run_code","arguments":1}}', 1, -32602),
        pytest.param(b'"' + b"x" * (33 << 20) + b'"', None, -32700, id="huge"),
    ],
)
def test_a_bad_message_gets_an_error_and_the_server_goes_on(server, line, request_id, code):
    server.write(line)
    response = server.receive()
    assert (response["id"], response["error"]["code"]) == (request_id, code)
    assert server.request("ping")["result"] == {}


@pytest.mark.parametrize(
    ("tool", "arguments", "words"),
    [
        ("run_code", {}, 'needs the key "code"'),
        ("run_code", {"code": "1", "langage": "c"}, 'did you mean "language"'),
        ("run_code", {"code": "1", "language": "cobol"}, "not on offer"),
        ("run_code", {"code": "1", "profile": "coding"}, "not on offer"),
        ("run_code", {"code": "1", "image": "debian"}, 'unknown key "image"'),
        ("run_code", {"code": "1", "timeout": 3600}, "denied"),
        ("run_code", {"code": "1", "packages": ["requests"]}, "denied"),
        ("run_code", {"code": "1", "language": "shell", "repl": True}, "no REPL"),
        ("run_command", {"command": "true", "files": ["/etc/passwd"]}, "must be of the type"),
        ("write_file", {"path": "../x", "content": ""}, "not a plain path"),
        ("write_file", {"path": "/etc/x", "content": ""}, "/etc/x"),
        ("write_file", {"path": "x", "content": "!", "base64": True}, "base64"),
        ("read_file", {"path": "missing"}, "No such file"),
        ("read_file", {"path": "/work"}, "/work"),
    ],
)
def test_bad_arguments_are_explained_to_the_model(server, tool, arguments, words):
    assert words in server.refusal(tool, **arguments)


def test_the_tools_share_a_session_that_ends_with_the_server(ctrun):
    before = sessions(ctrun)
    with Server(ctrun) as server:
        server.ok("write_file", path="data/ü.txt", content="6")
        code = "open('out', 'w').write(str(7 * int(open('data/ü.txt').read())))"
        assert server.ok("run_code", code=code, stdin=None)["files"] == [{"path": "out", "size": 2}]
        assert server.ok("run_command", command="cat out - | wc -c", stdin="x")["stdout"] == "3\n"
        assert server.ok("read_file", path="/work/out")["content"] == "42"
        entries = server.ok("list_files", recursive=True)["entries"]
        assert {entry["path"] for entry in entries} == {"data", "data/ü.txt", "out"}
        assert len(sessions(ctrun) - before) == 1
    assert sessions(ctrun) == before


def test_each_image_has_its_own_files_and_cells(server):
    server.ok("write_file", path="n", content="6", language="js")
    server.ok("run_code", code="x = 'python'", repl=True)
    read = "const x = +require('fs').readFileSync('n')"
    server.ok("run_code", code=read, language="JavaScript", repl=True)
    assert server.ok("run_code", code="x * 7", language="node", repl=True)["value"] == "42"
    assert server.ok("run_code", code="x", repl=True)["value"] == "'python'"
    assert "No such file" in server.refusal("read_file", path="n")


def test_a_failed_run_keeps_its_output(server):
    result = server.call("run_command", command="echo a; echo b >&2; exit 9")
    assert result["isError"]
    assert text_of(result) == "a\n[stderr]\nb\n[exit code 9]"
    assert result["structuredContent"]["exit_code"] == 9
    late = server.refusal("run_command", command=["sleep", "60"], timeout=0.1)
    assert late == "[timed out after 100ms]\n[status: timeout]"


@pytest.mark.parametrize("streams", [["stdout"], ["stdout", "stderr"]])
def test_long_output_keeps_its_head_and_tail(server, streams):
    code = "import sys\n" + "".join(f"sys.{s}.write('<' + '€' * 99999 + '>')\n" for s in streams)
    result = server.call("run_code", code=code)
    assert 16000 < len(text_of(result).encode()) < 16600
    assert result["structuredContent"]["truncated"]
    for stream in streams:
        head, marker, tail = result["structuredContent"][stream].split("\n")
        assert (head.rstrip("€"), tail.lstrip("€")) == ("<", ">")
        assert marker == f"[{299999 - len((head + tail).encode())} bytes left out]"


def test_only_real_images_become_image_content(server):
    result = server.call("run_command", command=f"echo {PNG} | base64 -d >a.jpg; echo no >b.png")
    image = {"type": "image", "data": PNG, "mimeType": "image/png"}
    assert result["content"][1:] == [image]
    assert server.call("read_file", path="a.jpg")["content"][1:] == [image]


@pytest.mark.parametrize("data", [b"", ("a€" * 12000).encode(), bytes(range(256)) * 100], ids=len)
def test_a_file_is_read_whole_a_page_at_a_time(server, data):
    server.ok("write_file", path="paged", content=base64.b64encode(data).decode(), base64=True)
    offset, found = 0, b""
    while offset is not None:
        page = server.ok("read_file", path="paged", offset=offset)
        content, offset = page["content"].encode(), page["next_offset"]
        assert len(content) <= 16384
        found += base64.b64decode(content) if page["encoding"] == "base64" else content
    assert found == data


def test_huge_files_and_folders_are_bounded(server):
    make = "truncate -s 50M huge; mkdir many; cd many; seq 2000 | xargs touch"
    made = server.ok("run_command", command=make)
    assert len(made["files"]) < 50 < 2000 < made["files_total"]
    assert "larger than 16 MiB" in server.refusal("read_file", path="huge")
    listing = server.ok("list_files", path="many")
    assert listing["truncated"]
    assert 100 < len(listing["entries"]) < 500
    server.ok("run_command", command="rm -r huge many")


def test_calls_overlap(server):
    waiting = {"command": "until [ -e /tmp/go ]; do sleep 0.02; done; echo waited"}
    first = server.start("tools/call", name="run_command", arguments=waiting)
    second = server.start("tools/call", name="run_command", arguments={"command": ">/tmp/go"})
    responses = {r["id"]: text_of(r["result"]) for r in (server.receive(), server.receive())}
    assert responses == {first: "waited\n", second: "[no output]"}


def start_sleeper(server):
    number = server.start("tools/call", name="run_command", arguments={"command": ["sleep", "987"]})
    wait_until(lambda: is_sleeping(server))
    return number


def is_sleeping(server):
    return not server.call("run_command", command=["pgrep", "-x", "sleep"])["isError"]


def test_a_cancelled_call_stops_and_gets_no_answer(server):
    server.send(method="notifications/cancelled", params={"requestId": start_sleeper(server)})
    wait_until(lambda: not is_sleeping(server), seconds=15)
    assert server.request("ping")["result"] == {}


@pytest.mark.parametrize("by_signal", [False, True])
def test_leaving_in_mid_call_removes_the_session(ctrun, by_signal):
    before = sessions(ctrun)
    with Server(ctrun) as server:
        start_sleeper(server)
        if by_signal:
            server.process.send_signal(signal.SIGTERM)
            server.process.wait(15)
    assert sessions(ctrun) == before
    assert server.lines.empty()


def test_a_named_session_is_kept(ctrun):
    with Server(ctrun, "--session", "kept") as server:
        assert server.ok("list_files")["entries"] == []
        server.ok("write_file", path="note", content="mine")
    assert ctrun.ok("run", "-s", "kept", "cat", "note") == "mine"


def test_a_session_of_another_profile_is_refused(ctrun):
    ctrun.ok("run", "-s", "wider", "-p", ctrun.profile("wider", "limits: {memory: 1g}"), "true")
    with Server(ctrun, "--session", "wider") as server:
        assert "has the profile wider" in server.refusal("run_command", command="true")
    with Server(ctrun, "--session", "wider", "-p", "wider") as server:
        server.ok("run_command", command="true")


@pytest.mark.host_folders
def test_a_session_has_the_folders_that_its_server_is_given_today(ctrun, tmp_path):
    tmp_path.chmod(0o755)
    look = f"cat note; test -d {tmp_path} && echo there || echo gone"
    with Server(ctrun, "--session", "reader", "--read", tmp_path) as server:
        server.ok("write_file", path="note", content="kept ")
        assert server.ok("run_command", command=look)["stdout"] == "kept there\n"
    with Server(ctrun, "--session", "reader") as server:
        result = server.ok("run_command", command=look)
    assert result["stdout"] == "kept gone\n"
    assert "no longer allows" in result["notes"][0]
    with Server(ctrun, "--session", "reader", "--read", tmp_path) as server:
        assert server.ok("run_command", command=look)["stdout"] == "kept there\n"


def test_fresh_keeps_nothing_between_calls(ctrun):
    with Server(ctrun, "--fresh") as server:
        assert list(server.tools()) == FIVE[:2]
        assert server.ok("run_command", command="cat a", files={"a": "given"})["stdout"] == "given"
        assert "No such file" in server.refusal("run_command", command="cat a")


@pytest.mark.host_folders
def test_the_operators_folders(ctrun, tmp_path):
    data, out = tmp_path / "data", tmp_path / "out"
    data.mkdir()
    data.chmod(0o777)
    (data / "in").write_text("input")
    (data / "in").chmod(0o666)
    with Server(ctrun, "--read", data, "--out", out) as server:
        assert str(data) in server.tools()["run_code"]["description"]
        server.ok("write_file", path="/work/a/put", content="put")
        made = server.ok("run_command", command=f"cp {data}/in copy; ln -s /etc/passwd link")
        assert made["notes"][0].startswith("not copied to the user: link")
        assert server.ok("write_file", path=".git/config", content="")["notes"]
        assert "Read-only" in server.refusal("write_file", path=f"{data}/new", content="")
        assert "Read-only" in server.refusal("run_command", command=f"echo >{data}/in")
    arrived = {str(p.relative_to(out)): p.read_text() for p in out.rglob("*") if not p.is_dir()}
    assert arrived == {"a/put": "put", "copy": "input"}


def test_the_printed_block_works_from_anywhere(ctrun, tmp_path):
    (tmp_path / "own.yaml").write_text("version: 1\nlimits: {timeout: 17s}\n")
    words = ["mcp", "--print-config", "-p", "own.yaml", "--out", "out"]
    block = json.loads(ctrun.ok(*words, cwd=tmp_path))["mcpServers"]["ctrun"]
    assert block["env"]["CTRUN_HOME"] == str(ctrun.home)
    listing = subprocess.check_output(
        [block["command"], *block["args"]],
        input=b'{"jsonrpc":"2.0","id":1,"method":"tools/list"}',
        env=block["env"],
        cwd="/",
    ).decode()
    assert "17s a call" in listing
    assert str(tmp_path / "out") in listing


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["-p", "strikt"], "strict"),
        (["-p", "strict", "-p", "strict"], "give each once"),
        (["--read", "/no/such/folder"], "/no/such/folder"),
        (["--fresh", "-s", "a"], "no session"),
        (["--fresh", "-p", "multi-user"], "needs a session"),
        (["--skills-only", "-p", "coding"], "no other option"),
    ],
)
def test_bad_options_stop_the_server_at_once(ctrun, words, message):
    done = ctrun("mcp", *words)
    assert (done.returncode, done.stdout) == (125, b"")
    assert message in done.stderr.decode()
