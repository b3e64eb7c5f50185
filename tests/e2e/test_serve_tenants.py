"""Tokens, what keeps tenants apart, and how the service stops."""

import contextlib
import getpass
import json
import os
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from harness import wait_until
from serve_client import Service, Tenant, finish

KIB = 1024
AWAIT_GO = "touch up; until [ -e go ]; do sleep .01; done; echo done"


@pytest.fixture(scope="module")
def service(ctrun):
    with Service(ctrun, "--max-body", "2m") as running:
        yield running


def at_once(call, count):
    with ThreadPoolExecutor(count) as threads:
        return sorted(reply.status for reply in threads.map(call, range(count)))


def was_closed(connection):
    with connection, contextlib.suppress(ConnectionResetError):
        return connection.recv(1) == b""
    return True


def upload_head(tenant):
    return (
        "PUT /v1/file?session=s&path=p HTTP/1.1\r\nHost: x\r\n"
        f"Authorization: Bearer {tenant.token}\r\nContent-Length: 9\r\n\r\n"
    ).encode()


def test_only_health_needs_no_token(service):
    for token in ("", "ctrun_wrong"):
        stranger = Tenant(service.port, token)
        assert stranger.call("GET", "/v1/health").json == {"status": "ok"}
        assert stranger.exec(code="1").failure == (401, "unauthorized")
        assert stranger.call("GET", "/metrics").headers["WWW-Authenticate"] == "Bearer"


def test_tokens_are_hashed_and_change_without_a_restart(ctrun, service):
    old = service.tenant("rotating")
    file = ctrun.state / "tokens.json"
    stored = json.loads(file.read_text())
    assert (file.stat().st_mode & 0o777, stored["version"]) == (0o600, 1)
    assert old.token not in file.read_text()
    assert Tenant(service.port, stored["tokens"][-1]["sha256"]).exec(code="1").status == 401
    assert ctrun("serve", "token", "add", "rotating").returncode == 125
    assert old.put("s", "f", b"kept").status == 204

    ctrun.ok("serve", "token", "rm", "rotating")
    assert old.get("s", "f").status == 401
    assert b"sessions from an earlier token" in ctrun("serve", "token", "add", "rotating").stderr
    second = service.tenant("rotating", "--replace")
    assert second.get("s", "f").body == b"kept"
    new = service.tenant("rotating", "--replace", "-p", "strict")
    assert second.get("s", "f").status == 401
    assert new.get("s", "f").body == b"kept"
    assert new.exec(code="1", session="s").failure == (403, "denied")


def test_tokens_added_at_once_are_all_kept(new_ctrun):
    ctrun, names = new_ctrun(), [f"t{i}" for i in range(8)]
    with ThreadPoolExecutor(8) as threads:
        list(threads.map(lambda name: ctrun.ok("serve", "token", "add", name), names))
    assert sorted(row["name"] for row in ctrun.json("serve token ls")) == names


@pytest.mark.parametrize(
    "words", [['a"b'], ["a", "--rate", "5"], ["a", "--runs", "0"], ["a", "-p", "nothing"]]
)
def test_a_bad_token_is_not_made(new_ctrun, words):
    ctrun = new_ctrun()
    done = ctrun("serve", "token", "add", *words)
    assert (done.returncode, done.stdout, ctrun.json("serve token ls")) == (125, b"", [])


def test_a_damaged_file_lets_nobody_in_and_is_not_overwritten(new_ctrun):
    ctrun = new_ctrun()
    with Service(ctrun) as service:
        tenant, file = service.tenant("a"), ctrun.state / "tokens.json"
        good = file.read_text()
        for text in ("{", good.replace('"version":1', '"version":2')):
            file.write_text(text)
            assert tenant.call("GET", "/metrics").status == 500
            assert ctrun("serve", "token", "add", "b").returncode == 125
            assert file.read_text() == text
        file.write_text(good)
        assert tenant.call("GET", "/metrics").status == 200
    file.chmod(0o644)
    assert b"chmod 600" in ctrun("serve", "--listen", "127.0.0.1:0").stderr


def test_tenants_and_the_local_user_share_nothing(ctrun, service):
    namesake, other = service.tenant(getpass.getuser()), service.tenant("other-tenant")
    ctrun.ok("run", "-s", "same", "touch", "local")
    namesake.sh("touch mine", session="same")

    assert other.sessions() == {}
    assert other.get("same", "mine").status == other.delete("same").status == 404
    assert namesake.sh("ls", session="same") == "mine\n"
    assert ctrun.ok("run", "-s", "same", "ls") == "local\n"

    line = 'ctrun_http_requests_total{tenant="other-tenant",operation="getFile",code="404"} 1'
    assert line in other.metrics()
    assert "other-tenant" not in namesake.metrics()
    assert line in service.tenant("prometheus", "--all-metrics").metrics()


def test_the_rate_limit_is_one_tenant_s(service):
    slow, other = service.tenant("slow", "--rate", "3/h"), service.tenant("unhurried")
    assert at_once(lambda _: slow.call("GET", "/v1/sessions"), 8) == [200] * 3 + [429] * 5
    refused = slow.put("s", "f", bytes(2048 * KIB))
    assert refused.failure == (429, "rate_limited")
    assert 1100 < int(refused.headers["Retry-After"]) <= 1200
    assert other.call("GET", "/v1/sessions").status == 200


def test_quotas_hold_under_concurrent_calls_and_across_restarts(new_ctrun):
    ctrun = new_ctrun()
    with Service(ctrun) as service:
        tenant = service.tenant("a", "--sessions", "2", "--stored", "1m")
        assert at_once(lambda i: tenant.put(f"s{i}", "f", b""), 6) == [204] * 2 + [403] * 4
        first, second = tenant.sessions()
        puts = at_once(lambda i: tenant.put(first, f"f{i}", b"x" * 400 * KIB), 6)
        assert puts.count(204) in (1, 2)
        tenant.sh("rm f*; yes | head -c 800k > big", session=first)

    with Service(ctrun) as service:
        tenant = Tenant(service.port, tenant.token)
        assert tenant.exec(code="1", session="third").failure == (403, "quota")
        assert tenant.put(second, "f", b"x" * 400 * KIB).failure == (403, "quota")
        assert tenant.exec(code="1", session=second, files={"f": "x" * 400 * KIB}).status == 403

        tenant.sh("yes | head -c 400k > f", session=second)
        assert tenant.exec(code="1", session=second).failure == (403, "quota")
        assert tenant.delete(first).status == 204
        assert tenant.sh("ls", session=second) == "f\n"


def test_what_a_program_writes_is_bounded_and_counted_at_the_latest_when_saved(new_ctrun):
    ctrun = new_ctrun()
    with Service(ctrun) as service:
        tenant = service.tenant(
            "a", "--stored", "1m", "-p", ctrun.profile("small", "limits: {disk: 2m}")
        )
        # It writes during a call whose end is never reported.
        tenant.sh("mkfifo /tmp/go; (cat /tmp/go; yes > big; touch /tmp/full) &", session="s")
        waiting = "echo > /tmp/go; until [ -e /tmp/full ]; do sleep .01; done; echo; sleep 99"
        call = tenant.start(command=waiting, session="s", stream=True)
        assert b"stdout" in call.getresponse().readline()
        assert tenant.sessions()["s"]["disk_bytes"] == 0
        os.kill(ctrun.json("status")["pid"], signal.SIGKILL)
        wait_until(lambda: ctrun.json("status") == {"running": False})

        wait_until(lambda: tenant.sessions()["s"]["state"] == "saved")
        assert tenant.sessions()["s"]["disk_bytes"] == 2048 * KIB
        assert tenant.exec(code="1", session="s").failure == (403, "quota")


def test_a_tenant_is_given_no_remedy_that_needs_the_command_line(new_ctrun):
    ctrun = new_ctrun()
    with Service(ctrun) as service:
        tenant = service.tenant("a", "-p", "code-exec", "-p", "multi-user")
        slow = tenant.exec(command="sleep 99", timeout="50ms").json
        assert slow["notices"] == ["timed out after 50ms"]
        for reply in (
            tenant.get("nowhere", "f"),
            tenant.exec(command="true", repl=True, session="s"),
            tenant.exec(code="1", profile="multi-user"),
            tenant.exec(code="#!/usr/bin/perl"),
        ):
            message = reply.json["error"]["message"]
            assert "--" not in message and "`" not in message


@pytest.mark.no_target
def test_the_operator_alone_is_told_how_to_mend_the_engine(new_ctrun, tmp_path):
    with Service(new_ctrun(DOCKER_HOST=f"unix://{tmp_path}/none")) as service:
        reply = service.tenant("a").exec(code="1")
        assert reply.failure == (503, "engine_unavailable")
        assert "DOCKER_HOST" not in reply.json["error"]["message"]
        service.process.terminate()
        assert b"point DOCKER_HOST" in service.process.stderr.read()


def test_busy_and_slow_clients_keep_nobody_else_out(service):
    busy, other = service.tenant("busy", "--runs", "2"), service.tenant("patient")
    uploads = [service.connect(upload_head(busy)) for _ in range(2)]
    wait_until(lambda: 'ctrun_active_runs{tenant="busy"} 2' in busy.metrics())
    strangers = [service.connect(b"GET /v1/he") for _ in range(300)]

    refused = busy.exec(code="1")
    assert (refused.failure, refused.headers["Retry-After"]) == ((429, "too_many_runs"), "1")
    assert other.sh("echo served") == "served\n"
    strangers[0].settimeout(5)
    assert was_closed(strangers[0])

    uploads[0].sendall(b"123456789")
    assert uploads[0].recv(12) == b"HTTP/1.1 204"
    assert busy.get("s", "p").body == b"123456789"
    for connection in uploads + strangers:
        connection.close()


def test_a_tenant_has_only_so_many_connections(service):
    hoarder = service.tenant("hoarder", "--runs", "1")
    connections = []
    for _ in range(19):
        connections.append(hoarder.send("GET", "/metrics"))
        assert connections[-1].getresponse().read().startswith(b"# HELP")
    assert was_closed(connections[0].sock)
    connections[1].request("GET", "/v1/health")
    assert connections[1].getresponse().status == 200
    for connection in connections:
        connection.close()


def test_a_body_past_the_limit_is_refused(service):
    tenant = service.tenant("bulky")
    head = upload_head(tenant).replace(b"Length: 9", b"Length: 2097153")
    with service.connect(head) as connection:
        assert connection.recv(12) == b"HTTP/1.1 413"
    in_chunks = iter([bytes(1024 * KIB)] * 3)
    assert tenant.put("s", "p", in_chunks).failure == (413, "too_large")
    assert tenant.sessions() == {}


def test_a_tenant_holds_only_two_of_the_largest_bodies_in_memory(service):
    tenant, body = service.tenant("hungry", "--rate", "1000/s"), b" " * 1800 * KIB
    head = upload_head(tenant).replace(b"PUT /v1/file?session=s&path=p", b"POST /v1/exec")
    head = head.replace(b"Length: 9", b"Length: 2097152")
    connections = [service.connect(head) for _ in range(3)]
    wait_until(lambda: 'ctrun_active_runs{tenant="hungry"} 3' in tenant.metrics())
    for connection in connections:
        connection.sendall(body)
    wait_until(lambda: 'ctrun_active_runs{tenant="hungry"} 2' in tenant.metrics())
    for connection in connections:
        connection.sendall(b" " * 248 * KIB)
    statuses = sorted(connection.recv(12)[-3:] for connection in connections)
    assert statuses == [b"400", b"400", b"429"]
    for connection in connections:
        connection.close()


def test_a_stalled_client_is_cut_but_a_silent_run_is_not(ctrun):
    with Service(ctrun, "--transfer-timeout", "1500ms") as service:
        tenant = service.tenant("stalling")
        silent = tenant.start(command="sleep 3; echo late", stream=True)
        assert was_closed(service.connect(upload_head(tenant)))
        with contextlib.closing(tenant.start(command=["yes"], stream=True)):
            wait_until(lambda: 'status="cancelled"} 1' in tenant.metrics())
        assert finish(silent).events[-1]["result"]["status"] == "ok"


def test_sigterm_drains_and_saves_but_leaves_the_local_user_alone(new_ctrun):
    ctrun = new_ctrun()
    with Service(ctrun) as service:
        tenant = service.tenant("a")
        ctrun.ok("exec", "-s", "mine", "--repl", "-c", "x = 42")
        upload = service.connect(upload_head(tenant))
        tenant.put("s", "f", b"")
        run = tenant.start(command=AWAIT_GO.replace("-e go", "-e p"), session="s")
        wait_until(lambda: tenant.get("s", "up").status == 200)

        service.process.send_signal(signal.SIGTERM)
        assert any(b"stopping" in line for line in service.process.stderr)
        with pytest.raises(ConnectionRefusedError):
            service.connect()
        with upload:
            upload.sendall(b"123456789")
            assert finish(run).json["stdout"] == "done\n"
            service.wait()

    assert ctrun.json("exec", "-s", "mine", "--repl", "-c", "x")["value"] == "42"
    with Service(ctrun, "--drain", "100ms") as service:
        tenant = Tenant(service.port, tenant.token)
        assert tenant.sessions()["s"]["state"] == "saved"
        assert tenant.sh("cat p; rm up", session="s") == "123456789"
        run = tenant.start(command=AWAIT_GO, session="s")
        wait_until(lambda: tenant.get("s", "up").status == 200)
        service.stop()
        assert finish(run).failure == (503, "cancelled")


def test_a_session_does_not_outgrow_its_lowered_profile(ctrun, service):
    tenant = service.tenant("shrunk", "-p", ctrun.profile("shrinks", "limits: {memory: 512m}"))
    assert tenant.exec(command="touch a", session="s", memory="400m").json["status"] == "ok"
    for allowed, enforced in (450, 400), (300, 300):
        ctrun.profile("shrinks", f"limits: {{memory: {allowed}m}}")
        result = tenant.exec(command="ls", session="s").json
        assert (result["stdout"], result["enforced"]["memory"]) == ("a\n", enforced << 20)
