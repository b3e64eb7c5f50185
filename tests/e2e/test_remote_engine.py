"""The machine's engine as a remote one, behind an sshd and a TLS front on loopback."""

import contextlib
import os
import shutil
import socket
import tempfile
from pathlib import Path

import private_engines
import pytest
from engine_fixtures import refusal
from harness import docker

pytest_plugins = ["engine_fixtures"]
pytestmark = pytest.mark.no_target

ONCE = ("--no-daemon", "--pull=never")


def served(start):
    # The path of ssh's shared socket must be short.
    with tempfile.TemporaryDirectory() as folder, start(Path(folder)) as variables:
        yield Path(folder), variables


@pytest.fixture(scope="module")
def ssh():
    yield from served(private_engines.ssh)


@pytest.fixture(scope="module")
def tls():
    yield from served(private_engines.tls)


@pytest.fixture
def recorded_ssh(tmp_path):
    """A PATH whose ssh only writes its arguments down, in the file that is returned with it."""
    (tmp_path / "ssh").write_text(f'#!/bin/sh\nprintf "%s\\n" "$@" > {tmp_path}/words\n')
    (tmp_path / "ssh").chmod(0o755)
    return f"{tmp_path}:{os.environ['PATH']}", tmp_path / "words"


@pytest.mark.parametrize("route", ["ssh", "tls"])
def test_bytes_cross_whole_both_ways(request, new_ctrun, route):
    ctrun = new_ctrun(**request.getfixturevalue(route)[1])
    data = os.urandom(8 << 20)
    done = ctrun("run", *ONCE, "cat", input=data)
    assert (done.returncode, done.stderr, done.stdout == data) == (0, b"", True)


def test_connections_are_kept_and_share_logins(ssh, new_ctrun):
    folder, variables = ssh
    ctrun = new_ctrun(**variables)
    profile = ctrun.profile("few", "pool: {size: 0}")
    ctrun.ok("run", "-p", profile, "-s", "first", "true")
    before = len((folder / "log").read_text())
    # More than sshd lets one login carry.
    for number in range(10):
        ctrun.ok("run", "-p", profile, "-s", number, "true")
    log = (folder / "log").read_text()[before:]
    assert "no more sessions" not in log
    assert log.count("Accepted publickey") <= 2
    # One for each sandbox's stream, though each takes several requests.
    assert 10 <= log.count("Starting session") < 15


def test_refused_login_is_told_in_the_words_of_ssh(ssh, new_ctrun):
    variables = ssh[1]
    stranger = "ssh://no-such-user@" + variables["DOCKER_HOST"].partition("@")[2]
    error = refusal(new_ctrun(**variables | {"DOCKER_HOST": stranger}), *ONCE)
    assert (error["code"], "Permission denied" in error["message"]) == ("engine_unavailable", True)


def test_parts_of_the_url_reach_ssh(recorded_ssh, new_ctrun):
    path, words = recorded_ssh
    refusal(new_ctrun(PATH=path, DOCKER_HOST="ssh://me@[::1]:2222/run/other.sock"), *ONCE)
    ending = "-l me -p 2222 -- ::1 docker --host=unix:///run/other.sock system dial-stdio"
    assert " ".join(words.read_text().split()).endswith(ending)


@pytest.mark.parametrize(
    "rest", ["-V", "%2DV", "-V@host", "a$(b)@host", "me:secret@host", "host/a;b", "host:x", ""]
)
def test_odd_destination_never_reaches_ssh(recorded_ssh, new_ctrun, rest):
    path, words = recorded_ssh
    message = refusal(new_ctrun(PATH=path, DOCKER_HOST=f"ssh://{rest}"), *ONCE)["message"]
    assert "ssh://[USER@]HOST" in message
    assert "secret" not in message
    assert not words.exists()


def test_certificates_of_a_context(tls, new_ctrun, tmp_path):
    folder, variables = tls
    files = f"ca={folder}/ca.pem,cert={folder}/cert.pem,key={folder}/key.pem"
    endpoint = f"host={variables['DOCKER_HOST']},{files}"
    docker("--config", tmp_path, "context", "create", "far", "--docker", endpoint)
    ctrun = new_ctrun(DOCKER_HOST="", DOCKER_CONFIG=str(tmp_path), DOCKER_CONTEXT="far")
    assert ctrun.ok("run", *ONCE, "echo", "hello") == "hello\n"


def test_server_of_another_authority_is_refused(tls, new_ctrun, tmp_path):
    folder, variables = tls
    private_engines.make_certificates(tmp_path)
    for name in ("cert.pem", "key.pem"):
        shutil.copy(folder / name, tmp_path)
    error = refusal(new_ctrun(**variables | {"DOCKER_CERT_PATH": str(tmp_path)}), *ONCE)
    assert "certificate" in error["message"]


def test_corrected_certificates_take_effect_at_once(tls, new_ctrun, tmp_path):
    folder, variables = tls
    ctrun = new_ctrun(**variables | {"DOCKER_CERT_PATH": str(tmp_path)})
    assert refusal(ctrun, "--pull=never")["code"] == "engine_unavailable"
    ctrun.ok("run", "true", env={"DOCKER_CERT_PATH": folder.name}, cwd=folder.parent)


def test_server_of_another_name_is_refused(tls, new_ctrun):
    url = tls[1]["DOCKER_HOST"].replace("127.0.0.1", "localhost")
    error = refusal(new_ctrun(**tls[1] | {"DOCKER_HOST": url}), *ONCE)
    assert "host name" in error["message"]


def test_plain_tcp_on_loopback(new_ctrun):
    with private_engines.tcp_front() as url:
        ctrun = new_ctrun(DOCKER_HOST=url, DOCKER_TLS_VERIFY="")
        assert ctrun.ok("run", *ONCE, "echo", "hello") == "hello\n"


def test_no_other_process_gets_through_the_brokers_door(tls, new_ctrun):
    ctrun = new_ctrun(**tls[1])
    ctrun.ok("run", "true")
    descriptors = Path(f"/proc/{ctrun.json('status')['pid']}/fd")
    [door] = [fd for fd in descriptors.iterdir() if ".door" in os.path.realpath(fd)]
    with (
        socket.socket(socket.AF_UNIX) as stranger,
        contextlib.suppress(BrokenPipeError, ConnectionResetError),
    ):
        stranger.connect(str(door))
        stranger.sendall(b"GET /_ping HTTP/1.0\r\n\r\n")
        assert stranger.recv(100) == b""


def test_host_folders_are_refused(tls, new_ctrun, tmp_path):
    ctrun = new_ctrun(**tls[1])
    profile = ctrun.profile("reader", f"files: {{read: [{tmp_path}]}}")
    error = refusal(ctrun, *ONCE, "-p", profile)
    assert (error["code"], "is remote" in error["message"]) == ("confinement", True)
