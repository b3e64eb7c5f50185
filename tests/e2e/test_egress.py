"""The allow-list and credential routes, from inside real sandboxes."""

import json
import socket

import pytest
from egress_mocks import BIG, Mock, make_certificate

KEY = "sk-test-0123456789abcdef"

# Each prints the body of every URL that it is given, or why it could not have it.
PYTHON = """
import sys, urllib.request
for url in sys.argv[1:]:
    try:
        print(urllib.request.urlopen(url).read().decode())
    except OSError as error:
        print(error)
"""
CURL = 'for url; do curl -sS --cacert mock.pem "$url" 2>&1 | awk 1; done'
FETCH = """
(async () => {
  for (const url of process.argv.slice(2))
    console.log(await fetch(url).then((reply) => reply.text(), (error) => error.cause.message));
})();
"""
NODE_GET = """
(async () => {
  for (const url of process.argv.slice(2))
    console.log(await new Promise((done) => require(url.split(":")[0])
      .get(url, (reply) => reply.on("data", (body) => done(`${body}`)))
      .on("error", (error) => done(error.message))));
})();
"""


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    return make_certificate(tmp_path_factory.mktemp("tls"))


@pytest.fixture
def web():
    with Mock() as server:
        yield server


@pytest.fixture
def other():
    with Mock("127.0.0.3") as server:
        yield server


@pytest.fixture
def secure(certificate):
    with Mock(certificate=certificate) as server:
        yield server


def get(ctrun, options, *urls, **settings):
    return ctrun.json("exec", *options, "-c", PYTHON, *urls, **settings)


@pytest.mark.parametrize(
    ("language", "code"),
    [("shell", CURL), ("python", PYTHON), ("javascript", FETCH), ("javascript", NODE_GET)],
    ids=["curl", "python", "fetch", "node-get"],
)
def test_a_client_reaches_allowed_hosts_and_is_told_of_the_other(
    ctrun, web, secure, other, certificate, language, code
):
    result = ctrun.json(
        "exec",
        *("--lang", language, "--allow-host", web.host, "--allow-host", secure.host),
        *("-f", certificate, "-e", "SSL_CERT_FILE=mock.pem", "-e", "NODE_EXTRA_CA_CERTS=mock.pem"),
        *("-c", code, f"{web.url}/hello", f"{secure.url}/hello", other.url),
    )
    plain, encrypted, denial = result["stdout"].splitlines()
    assert (plain, encrypted) == ("hello", "hello")
    assert f"--allow-host {other.host}" in denial
    assert result["blocked_hosts"] == [other.host]
    assert other.connections == 0


@pytest.mark.parametrize("options", [(), ("-s", "kept"), ("-p", "api-agent")], ids=str)
def test_a_flag_allows_a_host_for_one_run(ctrun, web, other, options):
    url = f"{web.url}/hello"
    assert get(ctrun, [*options, "--allow-host", web.host], url)["stdout"] == "hello\n"
    assert get(ctrun, [*options, "--allow-host", other.host], url)["blocked_hosts"] == [web.host]
    assert "hello" not in get(ctrun, options, url)["stdout"]
    assert web.connections == 1


@pytest.mark.parametrize(("own_grant", "rest"), [(True, b"data: second"), (False, b"")])
def test_a_connection_lasts_while_some_call_has_its_host(ctrun, web, other, own_grant, rest):
    def start(host, *command):
        call = ctrun.spawn("run", "-s", "lent", "--allow-host", host, *command)
        return call, call.stdout.readline()

    lender, _ = start(web.host, "sh", "-c", "echo; read -r go")
    reader, first = start(web.host if own_grant else other.host, "curl", "-sN", f"{web.url}/events")
    assert first == b"data: first\n"
    lender.communicate(b"\n")
    web.proceed.set()
    assert reader.communicate()[0].strip() == rest


def test_a_profile_lists_hosts_and_a_denial_is_audited(ctrun, web, other):
    profile = ctrun.profile("listed", f"network: {{allow: ['{web.host}']}}")
    result = get(ctrun, ["-p", profile], f"{web.url}/hello", other.url, other.url)
    assert result["stdout"].startswith("hello\n")
    assert result["blocked_hosts"] == [other.host]

    with open(ctrun.ok("audit", "path").strip()) as log:
        records = [record for record in map(json.loads, log) if other.host in str(record)]
    assert any(
        record["run_id"] == result["run_id"] and record.get("approved") is False
        for record in records
    )


@pytest.mark.parametrize("profile", ["code-exec", "api-agent"])
def test_not_even_an_allowed_host_is_reached_without_the_proxy(ctrun, web, profile):
    code = f"import socket; print(socket.socket().connect_ex({web.server_address}))"
    assert ctrun.ok("exec", "-p", profile, "--allow-host", web.host, "-c", code) == "111\n"
    with socket.socket() as unconfined:
        assert unconfined.connect_ex(web.server_address) == 0


def test_localhost_is_the_sandboxs_own(ctrun, web):
    code = """
import http.server, threading, urllib.request
server = http.server.HTTPServer(("127.0.0.1", 0), http.server.SimpleHTTPRequestHandler)
threading.Thread(target=server.serve_forever, daemon=True).start()
print(urllib.request.urlopen(f"http://localhost:{server.server_port}/").status)
"""
    assert ctrun.ok("exec", "--allow-host", web.host, "-c", code) == "200\n"


def test_many_connections_and_large_bodies_at_once(ctrun, secure, certificate):
    code = f"""
import concurrent.futures, urllib.request
def fetch(path):
    return len(urllib.request.urlopen("{secure.url}/" + path, data=bytes(1_000_000)).read())
print(sum(concurrent.futures.ThreadPoolExecutor(8).map(fetch, ["big"] * 2 + ["hello"] * 22)))
"""
    options = ("--allow-host", secure.host, "-f", certificate, "-e", "SSL_CERT_FILE=mock.pem")
    assert int(ctrun.ok("exec", *options, "-c", code)) == 2 * len(BIG) + 22 * len("hello")


def test_abandoned_downloads_do_not_use_up_the_connections(ctrun, web):
    code = f"""
import urllib.request
for _ in range(80):
    urllib.request.urlopen("{web.url}/endless").close()
"""
    ctrun.ok("exec", "--allow-host", web.host, "-c", code)
    assert len(web.requests) == 80


def test_a_node_repl_that_started_without_a_network_can_be_given_one(ctrun, web):
    cell = ("exec", "--lang", "javascript", "-s", "node", "--repl")
    ctrun.ok(*cell, "-c", f"const url = '{web.url}/hello'")
    fetched = ctrun.ok(*cell, "--allow-host", web.host, "-c", "await (await fetch(url)).text()")
    assert "hello" in fetched


def test_a_route_adds_a_key_that_the_sandbox_never_sees(new_ctrun, secure, other, certificate):
    ctrun = new_ctrun(SSL_CERT_FILE=str(certificate), https_proxy=other.url)
    route = f"{{name: api, url: '{secure.url}/v1', key_env: API_KEY, url_env: API_URL}}"
    profile = ctrun.profile("routed", f"network: {{routes: [{route}]}}")
    code = f'curl -sS "$API_URL/whoami"; env; curl -sS {secure.url}/v1/'
    result = ctrun.json("exec", "-p", profile, "--lang", "shell", "-c", code, env={"API_KEY": KEY})

    [seen] = secure.requests
    assert seen["path"] == "/v1/whoami"
    assert ["authorization", f"Bearer {KEY}"] in seen["headers"]
    assert "Bearer ***" in result["stdout"]
    assert result["blocked_hosts"] == [secure.host]
    assert KEY not in json.dumps(result)
    assert not any(KEY.encode() in path.read_bytes() for path in ctrun.state.rglob("*.jsonl"))
