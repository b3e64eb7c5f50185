"""`ctrun serve` as one tenant meets it: runs, streams, sessions and files."""

import base64
import json
import os
import subprocess
from pathlib import Path

import pytest
from harness import wait_until
from serve_client import Service

MIB = 2**20


@pytest.fixture(scope="module")
def service(ctrun):
    with Service(ctrun) as running:
        yield running


@pytest.fixture(scope="module")
def acme(service):
    return service.tenant("acme", "-p", "code-exec", "-p", "strict", "--rate", "10000/s")


def peak_memory(service):
    status = Path(f"/proc/{service.process.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024


def test_a_large_file_goes_both_ways_in_flat_memory(service, acme):
    content = os.urandom(50 * MIB)
    assert acme.put("large", "empty", b"").status == 204
    before = peak_memory(service)

    assert acme.put("large", "a/b c/ü.bin", content).status == 204
    assert acme.get("large", "/work/a/b c/ü.bin").body == content

    assert peak_memory(service) - before < 25 * MIB
    assert acme.get("large", "empty").body == b""
    assert acme.delete("large").status == 204


def test_curl_runs_a_job(service, acme):
    job = {"id": 7, "code": "print(input(), open('a').read()); exit(3)", "stdin": "x"}
    command = ["curl", "-sS", "--fail", "--noproxy", "*", "--oauth2-bearer", acme.token]
    body = json.dumps({**job, "files": {"a": "y"}})
    url = f"http://127.0.0.1:{service.port}/v1/exec"
    result = json.loads(subprocess.check_output([*command, "--json", body, url]))
    assert [result[key] for key in ("id", "status", "exit_code")] == [7, "exit", 3]
    assert result["stdout"] == "x y\n"


def test_large_stdin_and_arguments(acme):
    stdin = {"base64": base64.b64encode(bytes(50 * MIB)).decode()}
    assert acme.sh("wc -c", session="s", stdin=stdin) == f"{50 * MIB}\n"
    words = ["x" * 1024] * 1024
    assert acme.sh(["sh", "-c", "echo $#", "sh", *words], session="s") == "1024\n"


def test_a_repl_keeps_variables(acme):
    acme.exec(code="x = 6", session="s", repl=True)
    assert acme.exec(code="x * 7", session="s", repl=True).json["value"] == "42"


def test_a_stream_is_live_and_binary_safe(acme):
    code = """
import os, sys, time
os.write(1, bytes(range(256)))
while not os.path.exists("go"):
    time.sleep(0.01)
sys.exit("bye")
"""
    connection = acme.start(code=code, session="s", stream=True)
    response = connection.getresponse()
    first = json.loads(response.readline())
    assert (first["event"], base64.b64decode(first["base64"])) == ("stdout", bytes(range(256)))

    acme.put("s", "go", b"")
    *output, last = map(json.loads, response)
    connection.close()
    assert {event["event"] for event in output} == {"stderr"}
    assert b"".join(base64.b64decode(event["base64"]) for event in output) == b"bye\n"
    assert last["result"]["exit_code"] == 1


def test_each_case_gets_a_result(acme):
    reply = acme.exec(code="print(int(input()) * 2)", cases=[{"stdin": "1"}, {"stdin": "21"}])
    assert [event["result"]["stdout"] for event in reply.events] == ["2\n", "42\n"]


@pytest.mark.parametrize("stream", [False, True])
def test_hanging_up_cancels_the_run(acme, stream):
    def sleepers():
        return int(acme.sh("pgrep -cx sleep || true", session="s"))

    connection = acme.start(command=["sleep", "1000"], session="s", stream=stream)
    wait_until(sleepers)
    connection.close()
    wait_until(lambda: sleepers() == 0)
    wait_until(lambda: f'status="cancelled"}} {1 + stream}' in acme.metrics())


def test_a_pipelined_request_does_not_cancel_the_run(service, acme):
    body = json.dumps({"command": "touch up; until [ -e on ]; do sleep .01; done", "session": "s"})
    head = f"POST /v1/exec HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer {acme.token}\r\n"
    with service.connect(f"{head}Content-Length: {len(body)}\r\n\r\n{body}".encode()) as client:
        wait_until(lambda: acme.get("s", "up").status == 200)
        client.sendall(b"GET /v1/health HTTP/1.1\r\nHost: x\r\nConnection: close\r\n\r\n")
        acme.put("s", "on", b"")
        assert client.makefile("rb").read().count(b"HTTP/1.1 200") == 2


def test_any_text_names_a_session_and_a_file(acme):
    session, path = "../a/b?c=d&e#f %2F+ü\r\n", "x/%00 +&=?#ü\n\\.txt"
    assert acme.put(session, path, b"kept").status == 204
    assert acme.get(session, path).body == b"kept"
    listed = acme.call("GET", "/v1/files", session=session, recursive="true").json["entries"]
    assert [(row["path"], row["type"]) for row in listed] == [("x", "folder"), (path, "file")]
    assert session in acme.sessions()
    assert acme.delete(session).status == 204
    assert acme.delete(session).failure == (404, "not_found")


def test_errors_of_files_are_distinct(acme):
    acme.sh("mkdir -p folder; touch locked; chmod 0 locked", session="s")
    assert acme.get("s", "missing").failure == (404, "not_found")
    assert acme.get("missing", "x").failure == (404, "not_found")
    assert acme.get("s", "folder").failure == (409, "is_directory")
    assert acme.put("s", "folder", b"x").failure == (409, "is_directory")
    assert acme.get("s", "locked").failure == (403, "permission_denied")
    assert acme.put("s", "/etc/x", b"x").failure == (403, "permission_denied")
    assert acme.put("s", "../x", b"x").failure == (400, "usage")
    assert acme.get("s", "locked\0x").failure == (400, "usage")


def test_an_upload_that_is_cut_short_changes_nothing(service, acme):
    acme.put("s", "whole", b"old")
    head = f"PUT /v1/file?session=s&path=whole HTTP/1.1\r\nAuthorization: Bearer {acme.token}\r\n"
    with service.connect(f"{head}Host: x\r\nContent-Length: 9\r\n\r\nnew".encode()):
        wait_until(lambda: 'ctrun_active_runs{tenant="acme"} 1' in acme.metrics())
    wait_until(lambda: 'ctrun_active_runs{tenant="acme"} 0' in acme.metrics())
    assert acme.get("s", "whole").body == b"old"


@pytest.mark.parametrize(
    ("job", "failure"),
    [
        ({"file": "/etc/passwd"}, (400, "usage")),
        ({"code": "1", "files": ["/etc/passwd"]}, (400, "usage")),
        ({"code": "1", "image": "ctrun/node"}, (400, "usage")),
        ({"code": "1", "principal": "root"}, (400, "usage")),
        ({"code": "1", "session": 5}, (400, "usage")),
        ({"code": "1", "session": ""}, (400, "usage")),
        ({"code": "1", "lang": "cobol"}, (400, "language")),
        ({"code": "1", "memory": "64g"}, (403, "denied")),
        ({"code": "1", "profile": "coding"}, (403, "denied")),
        ({"code": "1", "cases": [{}] * 1001}, (413, "too_large")),
        ({"code": "1", "args": [""] * 250_000}, (413, "too_large")),
    ],
)
def test_a_bad_job_is_refused(acme, job, failure):
    assert acme.exec(**job).failure == failure


def test_a_session_keeps_its_profile(acme):
    acme.sh("true", session="tight", profile="strict")
    assert acme.exec(code="1", session="tight").json["profile"] == "strict"
    assert acme.exec(code="1", session="tight", profile="code-exec").failure == (409, "session")


def test_a_bad_request_is_refused(acme):
    assert acme.call("POST", "/v1/exec", "{").failure == (400, "usage")
    assert acme.call("POST", "/v1/exec", "[]").failure == (400, "usage")
    assert acme.call("GET", "/v1/files", sesion="s").failure == (400, "usage")
    assert acme.call("GET", "/v1/files?session=s&session=t").failure == (400, "usage")
    assert acme.call("DELETE", "/v1/sessions").failure == (400, "usage")
    assert acme.call("GET", "/v2").failure == (404, "unknown_path")
    assert acme.call("POST", "/v1/file").headers["Allow"] == "PUT, GET"
