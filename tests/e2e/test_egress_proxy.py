"""ctrun-egress alone: these tests send it what a sandbox might."""

import hashlib
import http.client
import json
import socket
import ssl
import subprocess
import sys
from pathlib import Path

import pytest
from egress_driver import KEY, Proxy
from egress_mocks import BIG, Mock, make_certificate
from harness import wait_until

pytestmark = pytest.mark.no_target

MASKED = "Bearer " + "*" * len(KEY)


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("tls"))


@pytest.fixture(scope="module")
def proxy(certificate):
    with Proxy(SSL_CERT_FILE=certificate) as running:
        yield running


@pytest.fixture
def web():
    with Mock() as server:
        yield server


@pytest.fixture
def secure(certificate):
    with Mock("127.0.0.1", certificate) as server:
        server.name = f"localhost:{server.port}"
        yield server


def client_hello(name):
    outgoing = ssl.MemoryBIO()
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname = False
    with pytest.raises(ssl.SSLWantReadError):
        context.wrap_bio(ssl.MemoryBIO(), outgoing, server_hostname=name).do_handshake()
    return outgoing.read()


def in_records(hello, size):
    pieces = [hello[at : at + size] for at in range(5, len(hello), size)]
    return [hello[:3] + len(piece).to_bytes(2) + piece for piece in pieces]


def chunked(body, size):
    pieces = [body[at : at + size] for at in range(0, len(body), size)] + [b""]
    return b"".join(b"%x;note=1\r\n%s\r\n" % (len(piece), piece) for piece in pieces)


def test_a_request_arrives_as_sent_less_the_headers_for_the_proxy(proxy, web):
    headers = (f"Host: {web.host}", "X-Empty:", "X-A:  1 ", "Proxy-Authorization: Basic eA==")
    response = proxy.connect(web.host).ask(f"{web.url}/a/../b%2F?q=1", *headers, method="DELETE")
    assert response.headers["Connection"] == "close"
    seen = json.load(response)
    assert (seen["method"], seen["path"]) == ("DELETE", "/a/../b%2F?q=1")
    assert dict(seen["headers"]) == {
        "host": web.host,
        "connection": "close",
        "x-empty": "",
        "x-a": "1",
    }


def test_large_bodies_arrive_whole(proxy, web):
    response = proxy.connect(web.host).ask(f"{web.url}/big")
    assert (response.length, response.read()) == (len(BIG), BIG)
    for header, body in [
        (f"Content-Length: {len(BIG)}", BIG),
        ("Transfer-Encoding: chunked", chunked(BIG, 70_001)),
    ]:
        response = proxy.connect(web.host).ask(web.url, header, method="POST", body=body)
        assert json.load(response)["sha256"] == hashlib.sha256(BIG).hexdigest()


def test_head_gives_the_length_and_no_body(proxy, web):
    reply = proxy.connect(web.host).send(f"HEAD {web.url}/hello HTTP/1.1\r\n\r\n").rest()
    assert reply.endswith(b"Content-Length: 5\r\nConnection: close\r\n\r\n")


def test_a_client_that_waits_for_leave_to_send_gets_it(proxy, web):
    connection = proxy.connect(web.host)
    connection.send(f"PUT {web.url} HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 1\r\n\r\n")
    assert connection.stream.recv(100) == b"HTTP/1.1 100 Continue\r\n\r\n"
    assert connection.send("x").response().status == 200


def test_a_response_that_is_cut_short_shows_it(proxy, web):
    with pytest.raises(http.client.IncompleteRead):
        proxy.connect(web.host).ask(f"{web.url}/cut").read()


@pytest.mark.parametrize("method", ["GET", "CONNECT"])
def test_a_denial_names_the_host_and_the_remedy(proxy, web, method):
    connection = proxy.connect("127.0.0.2", f"127.0.0.3:{web.port}")
    response = connection.ask(web.url if method == "GET" else web.host, method=method)
    assert response.status == 403
    assert f"whoever runs ctrun can allow it, with --allow-host {web.host}" in response.reason
    assert connection.denials() == f"{web.host}\tnot on the allow-list\n"
    assert web.connections == 0


def test_a_denial_reaches_a_client_that_first_sends_a_large_body(proxy, web):
    response = proxy.connect().ask(web.url, f"Content-Length: {len(BIG)}", method="PUT", body=BIG)
    assert response.status == 403


@pytest.mark.parametrize("spelling", ["0x7f.2", "2130706434", "127.0.0.2."])
def test_other_spellings_of_an_address_mean_that_address(proxy, web, spelling):
    url = f"http://{spelling}:{web.port}/"
    assert proxy.connect(web.host).ask(url).status == 200
    denied = proxy.connect()
    assert denied.ask(url).status == 403
    assert denied.denials().startswith(f"{web.host}\t")


def test_a_name_leads_to_loopback_only_if_that_address_is_listed(proxy):
    with Mock("127.0.0.1") as web:
        name = f"localhost:{web.port}"
        denied = proxy.connect(name)
        assert denied.ask(f"http://{name}/").status == 403
        assert "a loopback address" in denied.denials()
        assert web.connections == 0
        assert proxy.connect(name, web.host).ask(f"http://LocalHost.:{web.port}/").status == 200


def test_only_allowed_names_are_resolved_and_each_just_once(tmp_path):
    world = Path(__file__).with_name("egress_dns_world.py")
    command = ["unshare", "--map-root-user", "--net", "--mount", sys.executable, world, tmp_path]
    assert json.loads(subprocess.check_output(command, timeout=60)) == {
        "statuses": [200, 403, 200, 403],
        "asked": ["changing", "changing", "mixed"],
    }


def test_a_server_that_is_down_is_no_denial(proxy):
    with socket.socket() as unheard:
        unheard.bind(("127.0.0.2", 0))
        host = f"127.0.0.2:{unheard.getsockname()[1]}"
        connection = proxy.connect(host)
        response = connection.ask(host, method="CONNECT")
    assert (response.status, connection.denials()) == (502, "")
    assert "Connection refused" in response.reason


@pytest.mark.parametrize("tunnelled", [False, True])
def test_the_host_header_cannot_name_another_host(proxy, web, tunnelled):
    def ask(host):
        connection = proxy.connect(web.host)
        if tunnelled:
            connection.tunnel(web.host)
        response = connection.ask("/" if tunnelled else web.url, f"Host: {host}")
        return response.status, connection.denials().split("\t")[0]

    assert ask("other.test") == (403, f"other.test:{web.port}")
    assert web.requests == []
    assert ask(web.host) == (200, "")


@pytest.mark.parametrize(
    "rest", ["\r\n", "Content-Length: 1\r\n\r\nx", "Transfer-Encoding: chunked\r\n\r\n0\r\n\r\n"]
)
def test_a_second_request_cannot_ride_on_the_first(proxy, web, rest):
    second = "GET /second HTTP/1.1\r\nHost: other.test\r\n\r\n"
    reply = proxy.connect(web.host).send(f"POST {web.url}/first HTTP/1.1\r\n{rest}{second}").rest()
    assert reply.count(b"HTTP/1.1 200") == 1
    assert [seen["path"] for seen in web.requests] == ["/first"]


@pytest.mark.parametrize(
    ("rest", "status"),
    [
        ("Content-Length: 1\r\nTransfer-Encoding: chunked\r\n\r\n", 400),
        ("Transfer-Encoding: chunked\r\n\r\n1\r\nxx\r\n0\r\n\r\n", 400),
        ("Transfer-Encoding: chunked\r\n\r\n1\nx\r\n0\r\n\r\n", 400),
        ("Transfer-Encoding: chunked\r\n\r\n0x1\r\nx\r\n0\r\n\r\n", 400),
        ("Transfer-Encoding: chunked\r\n\r\n10000000000000001\r\nx\r\n0\r\n\r\n", 400),
        ("X: " + "x" * 70_000, 431),
        ("X: x\r\n" * 201 + "\r\n", 431),
    ],
    ids=lambda value: repr(value)[-40:],
)
def test_a_faulty_request_is_refused(proxy, web, rest, status):
    connection = proxy.connect(web.host).send(f"POST {web.url} HTTP/1.1\r\n{rest}")
    assert connection.response().status == status
    assert web.requests == []


def test_tls_runs_through_a_tunnel(proxy, secure, certificate):
    connection = proxy.connect(secure.name, secure.host).tunnel(secure.name)
    context = ssl.create_default_context(cafile=certificate)
    connection.stream = context.wrap_socket(connection.stream, server_hostname="localhost")
    response = connection.ask("/", f"Content-Length: {len(BIG)}", method="PUT", body=BIG)
    assert json.load(response)["sha256"] == hashlib.sha256(BIG).hexdigest()
    assert connection.ask("/big").read() == BIG


@pytest.mark.parametrize("record_size", [7, 4096])
@pytest.mark.parametrize(
    ("name", "denied"), [("LOCALHOST", None), ("other.test", "other.test"), (None, "localhost")]
)
def test_the_tls_name_must_be_the_tunnels_host(proxy, record_size, name, denied):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        connection = proxy.connect(f"localhost:{port}", f"127.0.0.1:{port}")
        connection.tunnel(f"localhost:{port}")
        sent = b"".join(in_records(client_hello(name), record_size))
        for at in range(0, len(sent), 5):
            connection.send(sent[at : at + 5])
        connection.stream.shutdown(socket.SHUT_WR)

        with listener.accept()[0] as server:
            assert server.makefile("rb").read() == (b"" if denied else sent)
            if not denied:
                server.sendall(b"after the half-close")
    if denied:
        assert connection.rest() == bytes([21, 3, 3, 0, 2, 2, 49])
        assert connection.denials().startswith(f"{denied}:{port}\t")
    else:
        assert connection.rest() == b"after the half-close"


@pytest.mark.parametrize("start", [b"SSH-2.0-client\r\n", b"\r\nGET / HTTP/1.1\r\n\r\n", b"\x80."])
def test_a_tunnel_carries_no_other_protocol(proxy, web, start):
    connection = proxy.connect(web.host).tunnel(web.host).send(start)
    assert connection.response().status == 403
    assert "neither TLS nor HTTP" in connection.denials()
    assert web.requests == []


@pytest.mark.parametrize("way", ["direct", "absolute", "tunnel"])
def test_a_route_puts_its_key_in_place_of_the_codes(proxy, secure, way):
    connection = proxy.connect(route=f"https://{secure.name}/v1/")
    if way == "tunnel":
        connection.tunnel("127.0.0.1:3128")
    target = ("http://127.0.0.1:3128" if way == "absolute" else "") + "/api/chat?n=1"
    headers = ("authorization: mine", "Host: other.test", "Range: bytes=0-9", "Content-Length: 2")
    echoed = json.load(connection.ask(target, *headers, method="POST", body=b"{}"))

    [seen] = secure.requests
    assert (seen["path"], seen["sha256"]) == ("/v1/chat?n=1", hashlib.sha256(b"{}").hexdigest())
    assert sorted(seen["headers"]) == [
        ["accept-encoding", "identity"],
        ["authorization", f"Bearer {KEY}"],
        ["connection", "close"],
        ["content-length", "2"],
        ["host", secure.name],
    ]
    assert dict(echoed["headers"])["authorization"] == MASKED


def test_an_echoed_key_is_masked(proxy, web):
    def ask(path):
        return proxy.connect(route=web.url).ask(f"/api/{path}")

    assert ask("echo-header").headers["X-Echo"] == MASKED
    assert ask("echo-slowly").read().decode() == MASKED
    assert ask("echo-gzip").read().decode() == MASKED
    assert ask("echo-escaped").read().decode().rstrip("*") == "Bearer "


def test_a_route_passes_on_each_event_as_it_comes(proxy, web):
    response = proxy.connect(route=web.url).ask("/api/events")
    assert response.read(13) == b"data: first\n\n"
    web.proceed.set()
    assert response.read() == b"data: second\n\n"


def test_a_route_follows_no_redirect(proxy, web):
    assert proxy.connect(route=web.url).ask("/api/redirect").status == 302
    assert len(web.requests) == 1


def test_a_route_leads_nowhere_else(proxy, web):
    def status(*request, **options):
        return proxy.connect(route=f"{web.url}/v1").ask(*request, **options).status

    assert status("/api/../admin") == status("/api/%2e%2e/admin") == 403
    assert status("/api/", "X-Original-URL: /admin") == status("/api/", method="TRACE") == 403
    assert status("/api2/") == status("/") == 404
    assert status(f"{web.url}/v1") == 403
    assert web.connections == 0
    assert status("/api") == 200


def test_a_route_verifies_the_certificate(proxy, secure):
    wrong_name = proxy.connect(route=secure.url).ask("/api/")
    with Proxy() as untrusting:
        unknown_issuer = untrusting.connect(route=f"https://{secure.name}").ask("/api/")
    for response in wrong_name, unknown_issuer:
        assert response.status == 502
        assert "certificate" in response.reason
    assert secure.requests == []


def test_a_worker_is_confined_and_ends_with_its_connection(web):
    with Proxy() as proxy:
        connection = proxy.connect(web.host).send(f"GET {web.url}/events HTTP/1.1\r\n\r\n")
        assert connection.stream.recv(1) == b"H"
        [worker] = proxy.workers()
        status = Path(f"/proc/{worker}/status").read_text()
        assert "Seccomp:\t2" in status
        assert "CapEff:\t0000000000000000" in status
        connection.close()
        wait_until(lambda: not proxy.workers())


def test_workers_end_with_the_broker(web):
    with Proxy() as proxy:
        connection = proxy.connect(web.host).send(f"GET {web.url}/events HTTP/1.1\r\n\r\n")
        assert connection.stream.recv(1) == b"H"
        proxy.control.close()
        assert b"second" not in connection.rest()
